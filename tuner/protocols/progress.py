"""What a protocol may know: which runs have ended, and how."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from analysis.metrics.fairness import is_a_gap
from analysis.results import Results
from analysis.study.names import VALIDATION
from trainables.files import read_json_lines
from trainables.lines import figures_of
from tuner.planning.describing import describe
from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.planning.work import lacks_epochs
from tuner.store.outcome import Outcome
from tuner.store.results import Predictions, results_of


class Progress:
    def __init__(self, plan: Plan, capacity: Callable[[], int] | None = None) -> None:
        self.plan = plan
        # How many runs can train at once. A dry run has none, and so gets no new proposals.
        self.capacity = capacity
        # Those that this command has tried. One that failed in an earlier command is tried once more.
        self.attempted: set[str] = set()
        self._validation: dict[str, Mapping[str, float]] = {}
        self._predictions: Predictions | None = None

    def have_ended(self, runs: Iterable[Run]) -> bool:
        return all(self.plan.keys.of_run(run) in self.attempted or self.is_done(run) for run in runs)

    def is_done(self, run: Run) -> bool:
        store, key, sets = self.plan.store, self.plan.keys.of_run(run), self.plan.sets_of(run)
        is_scored = store.record(key) and all(store.metrics(key, rows) for rows in sets.values())
        return bool(is_scored) and not lacks_epochs(self.plan, run)

    def validation(self, run: Run) -> Mapping[str, float] | None:
        store, key = self.plan.store, self.plan.keys.of_run(run)
        if key not in self._validation:
            rows_hash = self.plan.inputs.data.of(run.fold).evaluations[VALIDATION]
            stored = store.metrics(key, rows_hash) if store.record(key) else None
            if stored is None:
                return None
            self._validation[key] = self._with_newer_metrics(stored, key, rows_hash)
        return self._validation[key]

    def results(self, runs: Sequence[Run]) -> Results:
        """As if the study were just these runs."""
        study = describe(self.plan, runs, self.validation).model_copy(update={"ended": False})
        self._predictions = self._predictions or Predictions(
            self.plan.store, study, lambda name: self.plan.inputs.dataset.sets[name].units
        )
        return results_of(Outcome(self.plan.store, study), self.plan.metrics, self._predictions)

    def forget(self, key: str) -> None:
        """For a run that has been trained again."""
        if self._validation.pop(key, None):
            self._predictions = None

    def _with_newer_metrics(
        self, stored: Mapping[str, float], key: str, rows_hash: str
    ) -> Mapping[str, float]:
        plan = self.plan
        is_stored = not plan.system.metrics and plan.objective.name in (*stored, *plan.system.objectives)
        asked = (metric for metric in plan.metrics if metric.name in (plan.primary.name, plan.objective.name))
        is_stored = is_stored and plan.primary.name in stored and not any(map(is_a_gap, asked))
        rows = None if is_stored else plan.store.rows(rows_hash)
        if rows is None:
            return stored
        return figures_of(read_json_lines(plan.store.predictions_file(key, rows_hash)), rows, plan.metrics)
