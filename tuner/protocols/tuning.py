"""Each variant takes its own best values on validation, by the mean over seeds, within each fold."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from analysis.statistics.selection import best_of
from tuner.planning.plan import Plan
from tuner.planning.runs import Point, Run
from tuner.planning.tuning import candidates
from tuner.protocols.progress import Progress
from tuner.protocols.protocol import Protocol, Wanted


class Tuning:
    def __init__(self, inner: Protocol, plan: Plan) -> None:
        self.inner, self.metric = inner, plan.primary
        self.candidates = cache(lambda point: candidates(plan.grid, point))

    def ask(self, points: Sequence[Point], progress: Progress) -> Wanted:
        runs = self.inner.ask([each for point in points for each in self.candidates(point)], progress).runs
        contests: dict[object, dict[Point, list[Run]]] = {}
        for run in runs:
            contests.setdefault((run.point.row, run.fold), {}).setdefault(run.point, []).append(run)
        winners = {name: self._winner(contest, progress) for name, contest in contests.items()}
        return Wanted(
            [replace(run, chosen=winners[run.point.row, run.fold] in (None, run.point)) for run in runs]
        )

    def _winner(self, contest: dict[Point, list[Run]], progress: Progress) -> Point | None:
        """None until every run has ended."""
        if not all(map(progress.have_ended, contest.values())):
            return None
        scored = [[progress.validation(run) for run in runs] for runs in contest.values()]
        merits = [
            [self.metric.merit(run[self.metric.name]) if run else np.nan for run in runs] for runs in scored
        ]
        return list(contest)[best_of(np.array(merits))]
