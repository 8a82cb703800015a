"""Deletes the temporary models of a study's runs once no study wants them."""

from collections.abc import Callable, Mapping, Sequence
from statistics import fmean

from analysis.metrics import ACCURACY
from analysis.results import Results
from analysis.statistics.best_runs import ranked_runs
from analysis.study.points import Row
from tuner.planning.plan import Plan
from tuner.planning.runs import Point, Run
from tuner.planning.work import Work

# The merit on validation, and the accuracy that breaks ties.
Score = tuple[float, float]


class KeptModels:
    def __init__(self, plan: Plan, results_of: Callable[[Sequence[Run]], Results]) -> None:
        self._results_of = results_of
        self.plan, self.store, earlier = plan, plan.store, plan.store.study(plan.name)
        others = (study for study in self.store.studies() if study.name != plan.name)
        self._wanted_by_others = {key for study in others for key in study.models_wanted}
        # Its earlier best stay until they are beaten.
        self._unbeaten = set(earlier.models_kept if earlier else ())
        self._seen = set(earlier.models_needed if earlier else ())
        self.needed: set[str] = set()
        self._rows: dict[Row, dict[str, Point]] = {}
        self._scores: dict[str, Score] = {}
        self._runs: dict[str, Run] = {}
        self._means: dict[tuple[tuple[str, Score], ...], Score] = {}
        self._with_a_model: set[str] = set()
        self._has_ended = False

    @property
    def best(self) -> list[str]:
        """For each encoder, the best run of the best variant, and of each point that may yet become that."""
        options, kept = self.plan.options, set(self._unbeaten)
        leaders: dict[str, list[tuple[object, ...]]] = {}
        for place, (row, points) in enumerate(self._rows.items()):
            scored = [key for key in points if key in self._scores]
            ranked = sorted(self._with_a_model.intersection(scored), key=lambda key: (self._scores[key], key))
            is_whole = len(scored) >= len(options.seeds) * (options.folds or 1)
            if not self._has_ended and (not is_whole or options.max_seeds or options.tune):
                kept |= set({points[key]: key for key in ranked}.values())
            elif ranked:
                leaders.setdefault(row[0], []).append((is_whole, *self._mean_of(scored), -place, ranked[-1]))
        return sorted(kept | {str(max(each)[-1]) for each in leaders.values()})

    def _mean_of(self, keys: list[str]) -> Score:
        """As the report ranks variants, where no row is scored at an epoch that it chose."""
        runs, scores = [self._runs[key] for key in keys], tuple((key, self._scores[key]) for key in keys)
        if scores not in self._means:
            is_chosen = any(run.config.chooses_its_epoch for run in runs)
            if is_chosen and len(ranked := ranked_runs(self._results_of(runs))):
                merit, accuracy = ranked.iloc[0][["variant_merit", "variant_accuracy"]]
            else:
                merit, accuracy = (round(fmean(score[part] for _, score in scores), 9) for part in (0, 1))
            self._means[scores] = merit, accuracy
        return self._means[scores]

    def expect(self, runs: Sequence[Run], work: Sequence[Work], has_ended: bool) -> None:
        """A model stays until it has been scored, or a second stage has started from it."""
        self.needed = {each.key for each in work if not each.train or each.gives_model}
        self.needed |= {each.starts_from for each in work if each.starts_from}
        self._seen |= self.needed
        self._rows, self._has_ended = {}, has_ended
        for run in runs if self.plan.keep_models == "best" else ():
            if run.chosen:
                self._rows.setdefault(run.point.row, {})[self.plan.keys.of_run(run)] = run.point

    def consider(self, run: Run, validation: Mapping[str, float] | None) -> None:
        plan, key = self.plan, self.plan.keys.of_run(run)
        if plan.keep_models == "best" and validation:
            self._unbeaten.discard(key)
            self._runs[key] = run
            self._scores[key] = plan.ranking.merit(validation), validation[ACCURACY.name]
        if self.store.model(key):
            self._seen.add(key)
            self._with_a_model.add(key)
            if plan.keep_models == "all":
                self.store.keep_for_good(key)

    def delete_unwanted(self) -> None:
        unwanted = self._seen - self._wanted_by_others - self.needed - set(self.best)
        for key in filter(self.store.is_temporary, unwanted):
            self.store.remove_model(key)
            self._with_a_model.discard(key)
        self._seen -= unwanted
