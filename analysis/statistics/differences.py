"""A difference between variants, with the uncertainty of both seeds and evaluation rows.

Seeds and rows are crossed random effects. The seeds' part is known from a few seeds, so it takes Student's t;
the rows' part is known from many rows, so it takes the normal. The two half-widths are added in squares.
That holds its level whatever their ratio, which an estimate of joint degrees of freedom does not.
"""

import math
from bisect import bisect_left
from dataclasses import dataclass

from scipy import optimize, special

LEVEL = 0.05
MOST_SEEDS = 1_000
LEAST_P = 1e-12


@dataclass(frozen=True)
class Difference:
    value: float
    seeds: int
    # Each fold's run has its own random streams, so each adds degrees of freedom. Where a few folds make
    # most of the variance, this is less than their number.
    folds: float
    # The variance seen between seeds, and what their chance disagreement on single rows explains of it.
    seed_variance: float
    interaction: float
    # The part that no number of seeds removes.
    row_variance: float
    # Under tuning: the same, with each seed at the values that the other seeds chose.
    cross_fitted: "Difference | None" = None

    @property
    def readings(self) -> tuple["Difference", ...]:
        """A verdict must hold in each."""
        return (self, self.cross_fitted) if self.cross_fitted else (self,)

    def half_width(self, level: float = LEVEL, seeds: int | None = None) -> float:
        return math.hypot(self.seeds_part(level, seeds), self.rows_part(level))

    def seeds_part(self, level: float, seeds: int | None = None) -> float:
        seeds = seeds or self.seeds
        t = -float(special.stdtrit(self.folds * (seeds - 1), level / 2))
        # Seeds that agree by luck are no more certain than their disagreement on single rows allows.
        return math.sqrt(max(t**2 * self.seed_variance, _normal(level) ** 2 * self.interaction) / seeds)

    def rows_part(self, level: float) -> float:
        return _normal(level) * math.sqrt(self.row_variance)

    def level_at(self, distance: float) -> float:
        """The level at which the interval reaches just that far: for `abs(value)`, the p-value."""
        if distance <= 1e-9:
            return 1.0
        if self.half_width(LEAST_P) <= distance:
            return LEAST_P
        return math.exp(
            optimize.brentq(
                lambda log: self.half_width(math.exp(log)) - distance, math.log(LEAST_P), 0, xtol=1e-6
            )
        )

    def seeds_to_reach(self, distance: float, level: float) -> int | None:
        """How many seeds would make the interval that narrow, or None if the rows are too few."""
        if self.half_width(level, MOST_SEEDS) >= distance:
            return None
        more = range(self.seeds + 1, MOST_SEEDS)
        return more.start + bisect_left(
            more, True, key=lambda seeds: self.half_width(level, seeds) < distance
        )


def _normal(level: float) -> float:
    return -float(special.ndtri(level / 2))
