"""The verdicts that a user sees who looks at a study's runs as they come."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations
from typing import Any, Literal

from analysis.metrics import Metric
from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.differences import Difference
from analysis.statistics.estimation import readings_of
from analysis.statistics.judging import OPEN, judge
from analysis.statistics.scores import Measured, Scores

# With "fixed", the reference is one run, of a system with no seed.
Pairing = Literal["paired", "unpaired", "fixed"]


@dataclass
class Runs:
    # The first variant is the reference. Each is its runs and, if it was tuned, its cross-fitted runs.
    variants: Sequence[Sequence[Measured]]
    bootstrap: Bootstrap
    pairing: Pairing = "paired"
    all_pairs: bool = False

    def __post_init__(self) -> None:
        self._scores = cache(self._scores_of)
        pairs = combinations(range(len(self.variants)), 2)
        self._pairs = [pair for pair in pairs if self.all_pairs or pair[0] == 0]

    def seen(
        self, metric: Metric, looks: Iterable[int], is_planned: bool = False, margin: float | None = None
    ) -> set[str]:
        """Every verdict that is given at any of these numbers of seeds."""
        found: set[str] = set()
        for seeds in looks:
            # Further readings and Holm's correction only make a verdict harder, and take most of the time.
            plain = (self.difference(pair, metric, seeds, is_planned, True) for pair in self._pairs)
            if any(_settles(each, margin) for each in plain):
                found |= set(self.verdicts(metric, seeds, is_planned, margin))
                if found - {OPEN} and not margin:
                    break
        return found

    def verdicts(self, metric: Metric, seeds: int, is_planned: bool, margin: float | None) -> list[str]:
        family = {pair: self.difference(pair, metric, seeds, is_planned, False) for pair in self._pairs}
        return [judgement.verdict for judgement in judge(family, metric, margin).values()]

    def difference(
        self, pair: tuple[int, int], metric: Metric, seeds: int, is_planned: bool, is_plain: bool = False
    ) -> Difference:
        readings: tuple[Any, ...] = ()
        for reading in range(1 if is_plain else max(len(self.variants[side]) for side in pair)):
            counts = (1 if self.pairing == "fixed" else seeds), seeds
            terms = [
                (weight, self._scores(side, -reading, metric, count, is_plain))
                for weight, side, count in zip((-1, 1), pair, counts, strict=True)
            ]
            blocks = [terms] if self.pairing == "paired" else [[term] for term in terms]
            read_as = replace(metric, takes_worst=False) if is_plain and metric.takes_worst else metric
            readings += readings_of(blocks, read_as, self.bootstrap)
        return Difference(readings, is_planned)

    def _scores_of(
        self, variant: int, reading: int, metric: Metric, seeds: int | None, is_plain: bool
    ) -> Any:
        measured = self.variants[variant][reading]
        if not (is_plain and seeds and measured.folds == 1):
            return measured.scores(metric, seeds, at_best=not is_plain)
        whole = self._scores(variant, reading, metric, None, True)
        return Scores(whole.redrawn[:, :seeds], whole.mixed[:seeds], 1)


def _settles(difference: Difference, margin: float | None) -> bool:
    low, high = difference.interval()
    return max(-low, high) <= margin if margin else low > 0 or high < 0
