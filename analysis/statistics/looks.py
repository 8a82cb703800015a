"""When a growing study is judged, and how its error rate is spent over those looks (Lan and DeMets 1983)."""

from collections.abc import Callable, Collection, Hashable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import pairwise
from typing import TypeVar

import numpy as np
from scipy import optimize, special

from analysis.statistics.differences import LEVEL

Name = TypeVar("Name", bound=Hashable)

SEEDS_BETWEEN_LOOKS = 3
# Holm's correction needs the plan at other levels too. Those between are interpolated.
OVERALL_LEVELS = LEVEL * 2.0 ** np.arange(-9, 5)
GRID_POINTS = 300


@dataclass(frozen=True)
class Looks:
    # The number of seeds at each. With one look or none, the level is not divided.
    seeds: tuple[int, ...] = ()

    @classmethod
    def planned(cls, first: int, most: int) -> "Looks":
        """Every three seeds up to twelve, and then each time they have grown by a third."""
        seeds = [first if first > 1 else min(SEEDS_BETWEEN_LOOKS, most)]
        while seeds[-1] < most:
            seeds.append(min(seeds[-1] + max(SEEDS_BETWEEN_LOOKS, seeds[-1] // 3), most))
        return cls(tuple(seeds))

    def level(self, seeds: int, overall: float = LEVEL) -> float:
        """The level to test at with that many seeds, for that error rate over all the looks."""
        return overall * float(np.interp(np.log(overall), np.log(OVERALL_LEVELS), self._shares(seeds)))

    def overall(self, seeds: int, level: float) -> float:
        """The inverse: a p-value of one look, as one that allows for them all."""
        shares = self._shares(seeds)
        return min(level / float(np.interp(np.log(level), np.log(OVERALL_LEVELS * shares), shares)), 1.0)

    def grow(
        self, names: Iterable[Name], still_open: Callable[[dict[Name, int]], Collection[Name]]
    ) -> dict[Name, int]:
        """Each name's seeds. At each look, those that are still open go on; one that has stopped stays so."""
        seeds = dict.fromkeys(names, self.seeds[0])
        for now, following in pairwise(self.seeds):
            going_on = [name for name in still_open(seeds) if seeds[name] == now]
            if not going_on:
                break
            seeds |= dict.fromkeys(going_on, following)
        return seeds

    def _shares(self, seeds: int) -> np.ndarray:
        if len(self.seeds) < 2:
            return np.ones(len(OVERALL_LEVELS))
        look = max(int(np.searchsorted(self.seeds, seeds, side="right")) - 1, 0)
        return _levels(self.seeds)[:, look] / OVERALL_LEVELS


@cache
def _levels(seeds: tuple[int, ...]) -> np.ndarray:
    return np.array([_levels_for(seeds, overall) for overall in OVERALL_LEVELS])


def _levels_for(seeds: tuple[int, ...], overall: float) -> list[float]:
    """By look k of K, (k / K)² of the error rate is spent. The sum over seeds is a random walk."""
    spent = overall * (np.arange(len(seeds) + 1) / len(seeds)) ** 2
    sums, chances, levels = np.zeros(1), np.ones(1), []
    for before, now, to_spend in zip((0, *seeds), seeds, np.diff(spent), strict=False):
        step = np.sqrt(now - before)
        bound = _bound(sums, chances, step, to_spend)
        levels.append(2 * float(special.ndtr(-bound / np.sqrt(now))))
        edges = np.linspace(-bound, bound, GRID_POINTS + 1)
        chances = chances @ np.diff(special.ndtr((edges - sums[:, None]) / step))
        sums = (edges[1:] + edges[:-1]) / 2
    return levels


def _bound(sums: np.ndarray, chances: np.ndarray, step: float, to_spend: float) -> float:
    """The distance from 0 that walks now at `sums` pass in one more step with just that chance."""

    def excess(bound: float) -> float:
        return 2 * float(chances @ special.ndtr((sums - bound) / step)) - to_spend

    return float(optimize.brentq(excess, 0, sums.max() + 10 * step))
