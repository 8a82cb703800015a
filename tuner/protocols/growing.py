"""Adds seeds at planned looks, to the variants whose verdict is open and to their references."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from analysis.statistics.effects import effects_by
from analysis.statistics.verdicts import verdicts_by
from analysis.study.verdicts import Finding
from tuner.planning.continuation import seeds_reached
from tuner.planning.plan import Plan
from tuner.planning.runs import Point, Run
from tuner.protocols.progress import Progress
from tuner.protocols.protocol import Protocol, Wanted

# A model and a variant.
Row = tuple[str, str]


class GrowingSeeds:
    def __init__(self, inner: Protocol, plan: Plan) -> None:
        self.inner, self.plan, self.looks, self.first = inner, plan, plan.looks, plan.options.seeds
        self.added = range(max(self.first) + 1, max(self.first) + 1 + self.looks.seeds[-1] - len(self.first))
        # A named study keeps the seeds that it has reached, even if a new margin or set would stop it sooner.
        self._reached = seeds_reached(plan)
        # By the runs' keys, so that no look is worked out twice.
        self._open: dict[tuple[str, ...], set[Row]] = {}

    def ask(self, points: Sequence[Point], progress: Progress) -> Wanted:
        start = self.inner.ask(points, progress)
        is_undecided = self.plan.options.tune and not progress.have_ended(start.runs)
        if start.possible or is_undecided:
            # Tuned values and Optuna's points are fixed before the first look.
            known = [*start.runs, *start.possible]
            every_row = dict.fromkeys((run.point.row for run in known), self.looks.seeds[-1])
            return replace(start, possible=start.possible + self._further(known, every_row))

        def still_open(seeds: dict[Row, int]) -> set[Row]:
            runs = start.runs + self._further(start.runs, seeds)
            behind = {
                row for row, count in seeds.items() if count < self._reached.get(row[0], {}).get(row[1], 0)
            }
            return behind | (self._open_among(runs, progress) if progress.have_ended(runs) else set())

        seeds = self.looks.grow(dict.fromkeys(run.point.row for run in start.runs), still_open)
        further, most = self._further(start.runs, seeds), max(seeds.values())
        if progress.have_ended(start.runs + further):
            return replace(start, runs=start.runs + further)
        # Beside rows that kept their seeds, one with fewer may not have been judged yet.
        growing = {
            row: self.looks.seeds[-1] for row, count in seeds.items() if count == most or self._reached
        }
        wanted, news = set(further), list(start.news)
        gaining = {run.point.row for run in further if not progress.have_ended([run])}
        for count in sorted({seeds[row] for row in gaining} - {self.looks.seeds[0]}):
            names = dict.fromkeys(row[1] for row in seeds if row in gaining and seeds[row] == count)
            news.append(f"Growing to {count} seeds: {', '.join(names)}")
        possible = [run for run in self._further(start.runs, growing) if run not in wanted]
        return replace(start, runs=start.runs + further, possible=possible, news=news)

    def _further(self, runs: Sequence[Run], seeds: dict[Row, int]) -> list[Run]:
        """The first seed's chosen runs again, at each seed that their row has gained."""
        return [
            replace(run, seed=seed)
            for number, seed in enumerate(self.added, start=len(self.first) + 1)
            for run in runs
            if run.seed == self.first[0] and run.chosen and number <= seeds.get(run.point.row, 0)
        ]

    def _open_among(self, runs: list[Run], progress: Progress) -> set[Row]:
        name = tuple(self.plan.keys.of_run(run) for run in runs if run.chosen)
        if name not in self._open:
            self._open[name] = self._with_twins(self._judge(runs, progress), runs)
        return self._open[name]

    def _judge(self, runs: list[Run], progress: Progress) -> set[Row]:
        """A comparison with a failed run stops there, until a later command has trained that run."""
        failed = {run.point.row for run in runs if run.chosen and not progress.is_done(run)}
        results, metrics = progress.results(runs), [self.plan.primary]
        latest = len({run.seed for run in runs})
        rows: set[Row] = set()
        for part in results.by_model:
            compared: list[tuple[Finding, Iterable[str]]] = [
                (verdict, (verdict.variant, verdict.reference))
                for verdict in verdicts_by(part, results.headline, metrics)
            ]
            # A factorial's main effect needs all its cells.
            effects = effects_by(part, results.headline, metrics)
            compared += [
                (effect, results.study.question.factorial) for effect in effects if ":" not in effect.term
            ]
            for finding, variants in compared:
                sides = {(part.model, variant) for variant in variants}
                if finding.max_seeds and finding.seeds == latest and not sides & failed:
                    rows |= sides
        return rows

    def _with_twins(self, rows: set[Row], runs: list[Run]) -> set[Row]:
        """A variant that is the same run as a growing one gains its seeds at no cost."""
        keys: dict[Row, set[str]] = {}
        for run in runs:
            if run.chosen and run.seed == self.first[0]:
                keys.setdefault(run.point.row, set()).add(self.plan.keys.of_run(run))
        return {row for row in keys if any(keys[row] == keys[growing] for growing in rows)}
