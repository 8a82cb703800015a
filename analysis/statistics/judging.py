"""Judges a family of differences in one metric, allowing for their number and for the looks."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from analysis.metrics import Metric
from analysis.statistics.differences import LEVEL, Difference
from analysis.statistics.looks import Looks, Name

BETTER, WORSE, EQUIVALENT, OPEN = "better", "worse", "equivalent", "not distinguishable"
# More seeds are given up only if even this end of where they may lead, one in ten, settles nothing.
HOPEFUL_LEVEL = 0.2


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
    family: Mapping[Name, Difference], metric: Metric, looks: Looks, margin: float | None = None
) -> dict[Name, Judgement]:
    differences = list(family.values())
    differing = holm([looks.overall(d.seeds, _p_of_no_difference(d)) for d in differences])
    # Two one-sided tests, of which only the nearer margin's can err.
    alike = holm(
        [looks.overall(d.seeds, _p_at_the_margin(d, margin)) / 2 if margin else 1 for d in differences]
    )
    at_the_end = looks.level(max(looks.seeds, default=0), LEVEL / max(sum(p >= LEVEL for p in differing), 1))
    judged = {}
    for name, difference, p, p_alike in zip(family, differences, differing, alike, strict=True):
        level = looks.level(difference.seeds)
        low = min(each.value - each.half_width(level) for each in difference.readings)
        high = max(each.value + each.half_width(level) for each in difference.readings)
        if margin and p_alike < LEVEL and -margin <= low <= high <= margin:
            judged[name] = Judgement(low, high, p, EQUIVALENT)
        elif p < LEVEL:
            judged[name] = Judgement(low, high, p, BETTER if metric.merit(difference.value) > 0 else WORSE)
        else:
            judged[name] = Judgement(low, high, p, OPEN, *_prospects(difference, at_the_end, margin or 0.0))
    return judged


def holm(p_values: list[float]) -> list[float]:
    order = np.argsort(p_values)
    adjusted = np.maximum.accumulate(np.array(p_values)[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)[np.argsort(order)].tolist()


def _p_of_no_difference(difference: Difference) -> float:
    return max(each.level_at(each.value * np.sign(difference.value)) for each in difference.readings)


def _p_at_the_margin(difference: Difference, margin: float) -> float:
    return max(each.level_at(margin - abs(each.value)) for each in difference.readings)


def _prospects(difference: Difference, level: float, margin: float) -> tuple[bool, int | None]:
    size, reach = abs(difference.value), difference.seeds_part(HOPEFUL_LEVEL)
    hopeful = max(size + reach, margin - max(size - reach, 0))
    return hopeful > difference.rows_part(level), difference.seeds_to_reach(max(size, margin - size), level)
