"""What makes one point better than another. It only ever sees validation metrics."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from analysis.metrics import Metric
from search_spaces import InputError, System
from search_spaces.errors import unknown

Direction = Literal["minimize", "maximize"]


def possible_metrics(system: System, metrics: Sequence[Metric]) -> dict[str, Metric]:
    """Those that the system's validation rows can have."""
    conditions = set(system.layout.training_conditions)
    return {m.name: m for m in metrics if not m.conditions or set(m.conditions) == conditions}


class Objective:
    def __init__(self, system: System, metrics: Sequence[Metric], name: str | None) -> None:
        possible, conditions = possible_metrics(system, metrics), system.layout.training_conditions
        known = [*system.objectives, *possible, *(f"accuracy_{condition}" for condition in conditions)]
        self.name = name or known[0]
        if self.name not in known:
            raise unknown("objective", self.name, known)
        lower_is_better = self.name in possible and possible[self.name].lower_is_better
        self.direction: Direction = "minimize" if lower_is_better else "maximize"
        self._function = system.objectives.get(self.name, self._itself)

    def value(self, runs: Sequence[Mapping[str, float] | None]) -> float | None:
        """The mean over a point's runs, or None unless all of them finished."""
        return fmean(self._function(metrics) for metrics in runs if metrics) if runs and all(runs) else None

    def merit(self, metrics: Mapping[str, float]) -> float:
        return -self._function(metrics) if self.direction == "minimize" else self._function(metrics)

    def _itself(self, metrics: Mapping[str, float]) -> float:
        if self.name not in metrics:
            raise InputError(
                f"The validation rows do not have the metric {self.name}. Give --objective another."
            )
        return metrics[self.name]
