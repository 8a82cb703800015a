"""Just Train Twice (Liu et al. 2021): the rows that a short run gets wrong occur λ times in a fresh one."""

from typing import Any

import numpy as np

from trainables.baselines.columns import EARLIER
from trainables.baselines.method import Method
from trainables.data.tokens import Columns


class Jtt(Method):
    @classmethod
    def draw(cls, config: Any, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        wrong = columns[EARLIER].argmax(-1) != columns["label"]
        return rng.permutation(np.repeat(np.arange(len(wrong)), np.where(wrong, config.jtt_repeats, 1)))
