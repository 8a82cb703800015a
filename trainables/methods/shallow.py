"""A bias model: a run on a few rows (Utama et al. 2020), which learns the easiest cues first."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from pydantic import Field

from search_spaces import Layout
from trainables.methods.method import Method

if TYPE_CHECKING:
    from trainables.data.tokens import Columns

PAPER = """
@inproceedings{utama2020towards,
  author = {Utama, Prasetya Ajie and Moosavi, Nafise Sadat and Gurevych, Iryna},
  title = {Towards Debiasing {NLU} Models from Unknown Biases},
  booktitle = {Proceedings of the 2020 Conference on Empirical Methods in Natural Language Processing},
  pages = {7597--7610},
  year = {2020}
}
"""
USUAL_ROWS = 2_000
ROWS_FIELD = Field(USUAL_ROWS, ge=1)


class Shallow(Method):
    name = "shallow"

    class Fields(Method.Fields):
        shallow_rows: int = ROWS_FIELD

    is_a_variant = False

    @property
    def most_rows_read(self) -> int:
        return 2 * self.config.shallow_rows

    def rows_of(self, training_rows: int) -> int:
        """At most half of them, so that on a small set it is not a whole run."""
        return min(self.config.shallow_rows, max(training_rows // 2, 1))

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]

    def draw(self, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        rows = len(columns["label"])
        return rng.permutation(np.random.default_rng([seed, 0, 1]).permutation(rows)[: self.rows_of(rows)])
