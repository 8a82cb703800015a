"""The difference between two variants, with the uncertainty of both seeds and evaluation rows.

Seeds and rows are crossed random effects. The spread between seeds and the spread between rows each
include their interaction, so it is counted once, and Satterthwaite's rule gives the degrees of freedom.
"""

import math
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import special

from analysis.metrics import headline

LEVEL = 0.05
DRAWS = 1_000
MOST_SEEDS = 1_000
# The interaction is measured on many rows, so it costs fewer degrees of freedom than the seeds' own
# spread; the floor keeps seeds that agree by luck from counting as certain. Both were set by simulation.
KNOWN, FLOOR = 0.5, 0.7
NORMAL = 1e6


@dataclass(frozen=True)
class Difference:
    value: float
    seeds: int
    # The variance seen between seeds, and what their chance disagreement on single rows explains of it.
    seed_variance: float
    interaction: float
    # The part that no number of seeds removes.
    row_variance: float

    def error(self, seeds: int) -> tuple[float, float]:
        """The standard error, and its degrees of freedom, with that many seeds."""
        total = max(self.seed_variance, self.interaction) / seeds + self.row_variance
        uncertain = max(self.seed_variance - KNOWN * self.interaction, FLOOR * self.interaction) / seeds
        freedom = min((seeds - 1) * (total / uncertain) ** 2, NORMAL) if uncertain > 1e-12 else NORMAL
        return math.sqrt(total), freedom

    def margin(self, seeds: int, level: float = LEVEL) -> float:
        error, freedom = self.error(seeds)
        return error * float(special.stdtrit(freedom, 1 - level / 2))

    @property
    def interval(self) -> tuple[float, float]:
        return self.value - self.margin(self.seeds), self.value + self.margin(self.seeds)

    @property
    def p_value(self) -> float:
        error, freedom = self.error(self.seeds)
        if error < 1e-9:
            return float(abs(self.value) < 1e-9)
        return 2 * float(special.stdtr(freedom, -abs(self.value) / error))

    def seeds_to_settle(self, level: float) -> int | None:
        """How many seeds would show a difference of this size, or None if the rows are too few."""
        if self.margin(MOST_SEEDS, level) >= abs(self.value):
            return None
        more = range(self.seeds + 1, MOST_SEEDS)
        return next((seeds for seeds in more if self.margin(seeds, level) < abs(self.value)), MOST_SEEDS)


def compare(variant: np.ndarray, reference: np.ndarray, conditions: np.ndarray) -> dict[str, Difference]:
    """Both are [seeds, rows] of right or wrong, paired on both axes. Needs two seeds or more."""
    seeds = len(variant)
    runs = 100.0 * np.concatenate([variant, reference])
    names = list(dict.fromkeys(conditions))
    noise = _unit_noise(len(names), len(runs))
    # Row 0 is the evaluation set as it is; the others are redraws of it, condition by condition.
    cells, accuracy = {}, np.zeros(1)
    for name, draws in zip(names, noise, strict=True):
        cell = runs[:, conditions == name]
        size = cell.shape[1]
        values, vectors = np.linalg.eigh(np.cov(cell, ddof=min(1, size - 1)) / size)
        cells[name] = cell.mean(axis=1) + draws @ (vectors * np.sqrt(values.clip(0))).T
        accuracy = accuracy + cells[name] * size / len(conditions)
    differences = {}
    for metric, figures in headline(accuracy, cells).items():
        gaps = figures[:, :seeds] - figures[:, seeds:]
        observed, redrawn = gaps[0], gaps[1:] - gaps[1:].mean(axis=0)
        interaction = float(redrawn.var(axis=1, ddof=1).mean())
        differences[metric] = Difference(
            value=float(observed.mean()),
            seeds=seeds,
            seed_variance=float(observed.var(ddof=1)),
            interaction=interaction,
            row_variance=max(float(redrawn.mean(axis=1).var()) - interaction / seeds, 0.0),
        )
    return differences


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[np.argsort(order)].tolist()


@lru_cache(maxsize=8)
def _unit_noise(conditions: int, runs: int) -> np.ndarray:
    """[conditions, 1 + draws, runs], exactly uncorrelated, so accuracy's variance has no simulation error."""
    width = conditions * runs
    count = max(DRAWS, 2 * width)
    normal = np.random.default_rng(0).standard_normal((count, width))
    white = np.linalg.qr(normal - normal.mean(axis=0))[0] * math.sqrt(count)
    return np.vstack([np.zeros(width), white]).reshape(-1, conditions, runs).swapaxes(0, 1)
