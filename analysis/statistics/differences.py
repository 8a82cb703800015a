"""A difference between variants, with the uncertainty of both seeds and evaluation rows.

Seeds and rows are crossed random effects. Each part takes Student's t with its own degrees of freedom, and
the half-widths are added in squares. That holds its level whatever their ratio, which an estimate of joint
degrees of freedom does not.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Self

from scipy import optimize, special

LEVEL = 0.05
LEAST_P = 1e-12
LOW, HIGH = -1, 1
# So that a verdict holds however often it is looked at, n seeds take the level over max(8, n), and the rows
# take it over 4. New seeds change the rows' estimate too, so its errors add up as well.
FEWEST_SHARES_FOR_SEEDS, SHARES_FOR_ROWS = 8, 4


@dataclass(frozen=True)
class SeedNoise:
    """Of variants whose seeds are paired."""

    seeds: int
    # Each fold's run has its own random streams, so each adds degrees of freedom. Where a few folds make
    # most of the variance, this is less than their number.
    folds: float
    # The variance seen between seeds, and what their chance disagreement on single rows explains of it.
    variance: float
    interaction: float

    def half_width(self, level: float, tried: int) -> float:
        seen = _quantile(level, self.folds * (self.seeds - 1)) ** 2 * self.variance
        # Seeds that agree by luck are no more certain than their disagreement on single rows allows.
        least = float(special.ndtri(level / tried / 2)) ** 2 * self.interaction
        return math.sqrt(max(seen, least) / self.seeds)


@dataclass(frozen=True)
class Reading:
    """One estimate of a difference."""

    value: float
    # One for each side if their seeds are not paired, and none for systems with no seed.
    of_seeds: tuple[SeedNoise, ...]
    # The part that no number of seeds removes.
    row_variance: float
    row_freedom: float = 1e9
    # The ends of the interval that it bounds.
    ends: tuple[int, ...] = (LOW, HIGH)
    # The number of estimates that it was picked from, by their noise on these rows.
    tried: int = 1

    def half_width(self, level: float, is_planned: bool) -> float:
        shares = 1 if is_planned or not self.of_seeds else SHARES_FOR_ROWS
        rows = _quantile(level / shares / self.tried, self.row_freedom) * math.sqrt(self.row_variance)
        return math.hypot(self.seeds_part(level, is_planned), rows)

    def seeds_part(self, level: float, is_planned: bool) -> float:
        shares = 1 if is_planned else max([FEWEST_SHARES_FOR_SEEDS, *(each.seeds for each in self.of_seeds)])
        return math.hypot(*(each.half_width(level / shares, self.tried) for each in self.of_seeds))


@dataclass(frozen=True)
class Difference:
    # The first is the plain one. The interval covers them all, so a verdict must hold in each.
    readings: tuple[Reading, ...]
    # Its seeds were fixed beforehand, so the one look at it has the whole level.
    is_planned: bool = False

    @property
    def value(self) -> float:
        return self.readings[0].value

    def interval(self, level: float = LEVEL) -> tuple[float, float]:
        return min(self._ends(LOW, level)), max(self._ends(HIGH, level))

    def level_at(self, end: int, value: float) -> float:
        """The level at which that end of the interval just reaches `value`: for 0, the p-value."""

        def excess(log_level: float) -> float:
            return max(end * (each - value) for each in self._ends(end, math.exp(log_level)))

        if excess(0) >= -1e-9:
            return 1.0
        if excess(math.log(LEAST_P)) <= 0:
            return LEAST_P
        return math.exp(optimize.brentq(excess, math.log(LEAST_P), 0, xtol=1e-6))

    def with_seeds(self, seeds: int) -> Self:
        """As it would be if further seeds were like those seen."""

        def grown(reading: Reading) -> Reading:
            noises = (replace(each, seeds=max(seeds, each.seeds)) for each in reading.of_seeds)
            return replace(reading, of_seeds=tuple(noises))

        return replace(self, readings=tuple(map(grown, self.readings)))

    def _ends(self, end: int, level: float) -> Iterator[float]:
        bounding = (each for each in self.readings if end in each.ends)
        return (each.value + end * each.half_width(level, self.is_planned) for each in bounding)


def _quantile(level: float, freedom: float) -> float:
    return -float(special.stdtrit(freedom, level / 2))
