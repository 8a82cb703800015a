"""A study's outcome with its results, which are read when first needed."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from analysis.metrics import Metric
from analysis.results import Results
from tuner.store.outcome import Outcome
from tuner.store.results import Predictions, results_of


@dataclass(frozen=True)
class Finished:
    outcome: Outcome
    # With the functions of the system's own, where its code is at hand.
    metrics: Sequence[Metric] = ()
    # Those that its verdicts have read already.
    predictions: Predictions | None = None

    @cached_property
    def results(self) -> Results:
        return results_of(self.outcome, self.metrics, self.predictions)
