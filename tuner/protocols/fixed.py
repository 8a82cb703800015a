"""Each point at each seed."""

from collections.abc import Sequence
from dataclasses import dataclass

from tuner.planning.runs import Point, Run
from tuner.protocols.progress import Progress
from tuner.protocols.protocol import Wanted


@dataclass(frozen=True)
class FixedSeeds:
    seeds: Sequence[int]

    def ask(self, points: Sequence[Point], progress: Progress) -> Wanted:
        return Wanted([Run(point, seed) for point in points for seed in self.seeds])
