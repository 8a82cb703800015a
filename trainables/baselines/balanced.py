"""Group-balanced draws (Idrissi et al. 2022, "RWG"): each group is equally likely, in as many steps."""

from typing import Any

import numpy as np

from trainables.baselines.columns import GROUP
from trainables.baselines.method import Method
from trainables.data.tokens import Columns


class Balanced(Method):
    @classmethod
    def draw(cls, config: Any, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        groups = columns[GROUP]
        return rng.choice(len(groups), len(groups), p=equal_shares(groups))


def equal_shares(groups: np.ndarray) -> np.ndarray:
    """Each row's share, if the groups share equally and so do the rows within each."""
    shares = 1 / np.bincount(groups)[groups]
    return shares / shares.sum()
