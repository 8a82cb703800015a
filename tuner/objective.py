"""What makes one point better than another. It only ever sees validation metrics."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from typing import Literal

from analysis.metrics import CELLS, HEADLINE, LOWER_IS_BETTER
from search_spaces import System
from search_spaces.errors import unknown

Direction = Literal["minimize", "maximize"]


class Objective:
    def __init__(self, system: System, name: str | None) -> None:
        layout = system.layout
        conditions = layout.conditions or [str(label).lower() for label in layout.classes]
        metrics = [*(HEADLINE if set(conditions) == set(CELLS) else ["accuracy"])]
        known = [*system.objectives, *metrics, *(f"accuracy_{condition}" for condition in conditions)]
        self.name = name or known[0]
        if self.name not in known:
            raise unknown("objective", self.name, known)
        self.direction: Direction = "minimize" if self.name in LOWER_IS_BETTER else "maximize"
        self._function = system.objectives.get(self.name, lambda metrics: metrics[self.name])

    def value(self, seeds: Sequence[Mapping[str, float] | None]) -> float | None:
        """The mean over a point's seeds, or None unless all of them finished."""
        return fmean(self._function(metrics) for metrics in seeds if metrics) if all(seeds) else None

    def merit(self, metrics: Mapping[str, float]) -> float:
        return self._function(metrics) * (-1 if self.direction == "minimize" else 1)
