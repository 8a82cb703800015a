"""Deals units into parts, so that each part has its share of every class and every group."""

import numpy as np

# Where groups are this few, or are few beside the smallest part, every part gets some of each.
FEW_GROUPS = 20


def deal(
    units: np.ndarray, conditions: np.ndarray, groups: np.ndarray, shares: list[float], seed: int
) -> np.ndarray:
    """The part of each row. Units, conditions and groups are each numbered from 0.

    Each unit goes to the part that is furthest behind in the unit's strata, which are its rows' conditions
    and groups. Rare strata and large units go first, so that the common and the small can even things out.
    """
    first_group, count = conditions.max() + 1, conditions.max() + groups.max() + 2
    cells, sizes = np.unique(
        np.append(conditions, first_group + groups) + np.tile(units * count, 2), return_counts=True
    )
    owners, strata = np.divmod(cells, count)
    units_left = np.bincount(strata)
    rarest_first = np.lexsort([units_left[strata], owners])
    strata, sizes = strata[rarest_first], sizes[rarest_first]
    starts = np.searchsorted(owners, np.arange(units.max() + 2))
    chance = np.random.RandomState(seed).permutation(len(starts) - 1)
    order = np.lexsort([chance, -np.bincount(units), units_left[strata[starts[:-1]]]])
    has_room = groups.max() < max(FEW_GROUPS, min(shares) * len(units) / 2)
    dealer = _Dealer(shares, units_left.tolist(), count if has_room else first_group)
    of_units, bounds, contents = np.empty(len(order), int), starts.tolist(), (strata.tolist(), sizes.tolist())
    for unit in order.tolist():
        span = slice(bounds[unit], bounds[unit + 1])
        of_units[unit] = dealer.place(contents[0][span], contents[1][span])
    return of_units[units]


class _Dealer:
    def __init__(self, shares: list[float], units_left: list[int], in_every_part: int) -> None:
        """The strata below `in_every_part` reach every part, as far as their units allow."""
        self.shares, self.parts = shares, range(len(shares))
        self.units_left, self.in_every_part = units_left, in_every_part
        self.rows = [[0] * len(shares) for _ in units_left]
        self.totals = [0] * len(shares)

    def place(self, strata: list[int], sizes: list[int]) -> int:
        behind = [0.0] * len(self.shares)
        for stratum, size in zip(strata, sizes, strict=True):
            rows = self.rows[stratum]
            total = sum(rows) + size
            for part in self.parts:
                behind[part] += size * (self.shares[part] * total - rows[part])
        if waiting := self._last_chance_for(strata):
            chosen = max(waiting, key=lambda part: (self.shares[part], behind[part], -self.totals[part]))
        else:
            chosen = max(self.parts, key=lambda part: (behind[part], -self.totals[part]))
        for stratum, size in zip(strata, sizes, strict=True):
            self.rows[stratum][chosen] += size
            self.units_left[stratum] -= 1
            self.totals[chosen] += size
        return chosen

    def _last_chance_for(self, strata: list[int]) -> list[int]:
        """The parts that lack a stratum of this unit, which has no units to spare."""
        for stratum in strata:
            if stratum < self.in_every_part and self.units_left[stratum] <= self.rows[stratum].count(0):
                return [part for part in self.parts if not self.rows[stratum][part]]
        return []
