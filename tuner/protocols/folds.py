"""Cross-validation: each run once for each fold."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from tuner.planning.runs import Point
from tuner.protocols.progress import Progress
from tuner.protocols.protocol import Protocol, Wanted


@dataclass(frozen=True)
class Folds:
    inner: Protocol
    count: int

    def ask(self, points: Sequence[Point], progress: Progress) -> Wanted:
        runs = self.inner.ask(points, progress).runs
        return Wanted([replace(run, fold=fold) for run in runs for fold in range(self.count)])
