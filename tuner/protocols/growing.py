"""Adds seeds to both sides of each open comparison, as long as seeds may settle it."""

from collections.abc import Sequence
from dataclasses import replace

from analysis.statistics.batches import after
from analysis.statistics.verdicts import findings_by
from analysis.study.points import Row
from analysis.study.verdicts import Verdict
from tuner.planning.continuation import seeds_reached
from tuner.planning.plan import Plan
from tuner.planning.runs import Point, Run
from tuner.protocols.progress import Progress
from tuner.protocols.protocol import Protocol, Wanted

Seeds = dict[Row, int]


class GrowingSeeds:
    def __init__(self, inner: Protocol, plan: Plan, most: int) -> None:
        self.inner, self.plan, self.most, self.first = inner, plan, most, plan.options.seeds
        self.added = range(max(self.first) + 1, max(self.first) + 1 + most - len(self.first))
        # A named study keeps the seeds that it has reached, even if a new margin or set would stop it sooner.
        self._reached = seeds_reached(plan)
        # By the runs' keys, so that no look is worked out twice.
        self._next: dict[tuple[str, ...], Seeds] = {}

    def ask(self, points: Sequence[Point], progress: Progress) -> Wanted:
        start = self.inner.ask(points, progress)
        known = [run for run in (*start.runs, *start.possible) if run.point.seeding == "shared"]
        every = self._further(known, dict.fromkeys((run.point.row for run in known), self.most))
        if start.possible or (self.plan.options.tune and not progress.have_ended(start.runs)):
            # Tuned values and Optuna's points are fixed before seeds are added.
            return replace(start, possible=start.possible + every)
        # One seed gives no verdict to go by.
        least = len(self.first) if len(self.first) > 1 else after(1, self.most)
        seeds = {
            (model, variant): max(least, self._reached.get(model, {}).get(variant, 0))
            for model, variant in (run.point.row for run in start.runs if run.point.seeding == "shared")
        }
        while progress.have_ended(runs := start.runs + self._further(start.runs, seeds)):
            if (grown := self._grown(seeds, runs, progress)) == seeds:
                return replace(start, runs=runs)
            seeds = grown
        wanted, news = set(runs), list(start.news)
        gaining = {run.point.row for run in runs if not progress.have_ended([run])} & seeds.keys()
        for count in sorted({seeds[row] for row in gaining} - {least}):
            names = dict.fromkeys(row[1] for row in seeds if row in gaining and seeds[row] == count)
            news.append(f"Growing to {count} seeds: {', '.join(names)}")
        return replace(start, runs=runs, possible=[run for run in every if run not in wanted], news=news)

    def _further(self, runs: Sequence[Run], seeds: Seeds) -> list[Run]:
        """The first seed's chosen runs again, at each seed that their row has gained."""
        return [
            replace(run, seed=seed)
            for number, seed in enumerate(self.added, start=len(self.first) + 1)
            for run in runs
            if run.seed == self.first[0] and run.chosen and number <= seeds.get(run.point.row, 0)
        ]

    def _grown(self, seeds: Seeds, runs: list[Run], progress: Progress) -> Seeds:
        name = tuple(self.plan.keys.of_run(run) for run in runs if run.chosen)
        if name not in self._next:
            grown = dict(seeds)
            # A variant with seeds of its own, or with none, cannot grow.
            for sides in filter(None, (sides & seeds.keys() for sides in self._open(runs, progress))):
                count = after(min(seeds[row] for row in sides), self.most)
                grown |= {row: max(grown[row], count) for row in sides}
            self._next[name] = self._with_twins(grown, runs)
        return self._next[name]

    def _open(self, runs: list[Run], progress: Progress) -> list[set[Row]]:
        """A comparison with a failed run stops there, until a later command has trained that run."""
        failed = {run.point.row for run in runs if run.chosen and not progress.is_done(run)}
        results, compared = progress.results(runs), []
        for finding in findings_by(results, results.headline, results.metrics[:1]):
            if finding.max_seeds and isinstance(finding, Verdict):
                compared.append(set(finding.sides))
            elif finding.max_seeds and not isinstance(finding, Verdict) and ":" not in finding.term:
                # A factorial's main effect needs all its cells.
                compared.append({(finding.model, cell) for cell in results.study.question.factorial})
        return [sides for sides in compared if not sides & failed]

    def _with_twins(self, seeds: Seeds, runs: list[Run]) -> Seeds:
        """A variant that is the same run as a growing one gains its seeds at no cost."""
        keys: dict[Row, set[str]] = {}
        for run in runs:
            if run.chosen and run.seed == self.first[0] and run.point.row in seeds:
                keys.setdefault(run.point.row, set()).add(self.plan.keys.of_run(run))
        return {row: max(seeds[twin] for twin in keys if keys[twin] == keys[row]) for row in keys}
