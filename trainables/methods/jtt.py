"""Just Train Twice (Liu et al. 2021): the rows that a short run gets wrong occur λ times in a fresh one."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from search_spaces import Layout, Range
from trainables.methods.columns import EARLIER
from trainables.methods.method import FirstStage, Method, TrainingData

if TYPE_CHECKING:
    from trainables.data.tokens import Columns

PAPER = """
@inproceedings{liu2021just,
  author = {Liu, Evan Z. and Haghgoo, Behzad and Chen, Annie S. and Raghunathan, Aditi and Koh, Pang Wei
    and Sagawa, Shiori and Liang, Percy and Finn, Chelsea},
  title = {Just Train Twice: Improving Group Robustness without Training Group Information},
  booktitle = {Proceedings of the 38th International Conference on Machine Learning},
  series = {PMLR},
  volume = {139},
  pages = {6781--6792},
  year = {2021}
}
"""


class Jtt(Method):
    name = "jtt"

    class Fields(Method.Fields):
        jtt_epochs: int = Field(1, ge=1, le=10_000)
        jtt_repeats: int = Field(3, ge=2, le=1_000)

    usual: ClassVar = {"jtt_repeats": 7}
    ranges: ClassVar = {"jtt_epochs": (1, 2), "jtt_repeats": Range(2, 20, log=True)}

    def first_stages(self, layout: Layout) -> list[FirstStage]:
        config = self.config
        return [
            self.stage("short erm", method=config.erm_method, epochs=config.jtt_epochs, report_epoch="last")
        ]

    def sentence(self, data: TrainingData) -> str:
        return "the training rows that a short erm run got wrong were repeated in a fresh run"

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]

    def draw(self, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        wrong = columns[EARLIER].argmax(-1) != columns["label"]
        return rng.permutation(np.repeat(np.arange(len(wrong)), np.where(wrong, self.config.jtt_repeats, 1)))
