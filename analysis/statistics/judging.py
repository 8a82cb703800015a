"""Judges a family of differences in one metric, allowing for their number."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from analysis.metrics import Metric
from analysis.statistics.differences import HIGH, LEVEL, LOW, Difference

Name = TypeVar("Name", bound=Hashable)

BETTER, WORSE, EQUIVALENT, OPEN = "better", "worse", "equivalent", "not distinguishable"
# More seeds are given up only if even this end of where they may lead, one in ten, settles nothing.
HOPEFUL_LEVEL = 0.2
MOST_SEEDS = 1_000


@dataclass(frozen=True)
class Judgement:
    low: float
    high: float
    p_holm: float
    verdict: str
    # Of an open verdict: whether the rows allow seeds to settle it, and about how many would.
    seeds_can_help: bool = False
    seeds_needed: int | None = None


def judge(
    family: Mapping[Name, Difference], metric: Metric, margin: float | None = None
) -> dict[Name, Judgement]:
    differences = list(family.values())
    differing = holm([each.level_at(LOW if each.value > 0 else HIGH, 0) for each in differences])
    # Two one-sided tests, of which only the nearer margin's can err.
    alike = holm(
        [max(d.level_at(end, end * margin) for end in (LOW, HIGH)) / 2 if margin else 1 for d in differences]
    )
    level_of_the_open = LEVEL / max(sum(p >= LEVEL for p in differing), 1)
    judged = {}
    for name, difference, p, p_alike in zip(family, differences, differing, alike, strict=True):
        low, high = difference.interval()
        if margin and p_alike < LEVEL and -margin <= low <= high <= margin:
            judged[name] = Judgement(low, high, p, EQUIVALENT)
        elif p < LEVEL:
            judged[name] = Judgement(low, high, p, BETTER if metric.merit(difference.value) > 0 else WORSE)
        else:
            prospects = _prospects(difference, level_of_the_open, margin or 0.0)
            judged[name] = Judgement(low, high, p, OPEN, *prospects)
    return judged


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[np.argsort(order)].tolist()


def _prospects(difference: Difference, level: float, margin: float) -> tuple[bool, int | None]:
    plain = difference.readings[0]

    def is_settled(seeds: int, shift: float = 0.0) -> bool:
        """If the difference may yet move by `shift`, either way."""
        low, high = difference.with_seeds(seeds).interval(level)
        fits = high - low <= 2 * margin and max(-low, high) - shift <= margin
        return low + shift > 0 or high - shift < 0 or fits

    if not plain.of_seeds or not is_settled(MOST_SEEDS, plain.seeds_part(HOPEFUL_LEVEL, is_planned=True)):
        return False, None
    if not is_settled(MOST_SEEDS):
        return True, None
    more = range(min(each.seeds for each in plain.of_seeds) + 1, MOST_SEEDS)
    return True, more.start + bisect_left(more, True, key=is_settled)
