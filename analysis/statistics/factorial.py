"""A factorial's main effects and two-way interactions."""

from collections.abc import Mapping
from itertools import combinations
from math import prod


def terms_of(cells: Mapping[str, Mapping[str, bool]]) -> dict[str, dict[str, float]]:
    """For each term that the cells allow, such as `a` or `a:b`, the weight of each cell."""
    toggles = list(next(iter(cells.values()), ()))
    terms = [term for size in (1, 2) for term in combinations(toggles, size)]
    return {":".join(term): weights for term in terms if (weights := _weights(cells, term))}


def _weights(cells: Mapping[str, Mapping[str, bool]], term: tuple[str, ...]) -> dict[str, float]:
    """Averages over those settings of the other toggles at which every cell that the term needs exists."""
    blocks: dict[tuple[bool, ...], list[str]] = {}
    for variant, switches in cells.items():
        blocks.setdefault(tuple(on for name, on in switches.items() if name not in term), []).append(variant)
    whole = [block for block in blocks.values() if len(block) == 2 ** len(term)]
    return {
        variant: prod(1 if cells[variant][name] else -1 for name in term) / len(whole)
        for block in whole
        for variant in block
    }
