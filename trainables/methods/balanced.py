"""Group-balanced draws (Idrissi et al. 2022, "RWG"): each group is equally likely, in as many steps."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np

from search_spaces import Layout
from trainables.methods.columns import GROUP
from trainables.methods.method import Method, TrainingData

if TYPE_CHECKING:
    from trainables.data.tokens import Columns

PAPER = """
@inproceedings{idrissi2022simple,
  author = {Idrissi, Badr Youbi and Arjovsky, Martin and Pezeshki, Mohammad and Lopez-Paz, David},
  title = {Simple Data Balancing Achieves Competitive Worst-Group-Accuracy},
  booktitle = {Proceedings of the First Conference on Causal Learning and Reasoning},
  series = {PMLR},
  volume = {177},
  pages = {336--351},
  year = {2022}
}
"""


class Balanced(Method):
    name = "balanced"
    groups_read: Literal["training"] | None = "training"
    # The column that numbers the rows' groups from 0.
    group_column = GROUP

    def sentence(self, data: TrainingData) -> str:
        return "rows were drawn so that each group was equally likely"

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]

    def draw(self, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        groups = columns[self.group_column]
        return rng.choice(len(groups), len(groups), p=equal_shares(groups))


def equal_shares(groups: np.ndarray) -> np.ndarray:
    """Each row's share, if the groups share equally and so do the rows within each."""
    shares = 1 / np.bincount(groups)[groups]
    return shares / shares.sum()
