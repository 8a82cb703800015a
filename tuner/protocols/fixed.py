"""Each point at each seed, on each split."""

from collections.abc import Sequence
from dataclasses import dataclass

from analysis.study.data_facts import folds_of
from tuner.planning.runs import Point, Run
from tuner.protocols.progress import Progress
from tuner.protocols.protocol import Wanted


@dataclass(frozen=True)
class FixedSeeds:
    seeds: Sequence[int]
    splits: int

    def ask(self, points: Sequence[Point], progress: Progress) -> Wanted:
        return Wanted(
            [
                Run(point, seed, fold)
                for point in points
                for seed in point.seeds(self.seeds)
                for fold in folds_of(self.splits)
            ]
        )
