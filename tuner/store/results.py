"""Reads a study's results from the store, for `analysis`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd

from analysis.metrics import Metric, classes_read, with_first
from analysis.metrics.counts import Predicted
from analysis.metrics.fairness import is_a_gap, with_positive
from analysis.results import Results, positive_of
from analysis.statistics.stored import basis_of
from analysis.statistics.verdicts import all_effects, all_verdicts
from analysis.study.verdicts import Verdicts
from search_spaces.errors import InputError
from trainables.data.units import find_units
from trainables.files import read_json_lines
from trainables.lines import predicted_by
from tuner.store.epochs import cross_fitted, epoch_chosen_by
from tuner.store.outcome import Outcome, RunState
from tuner.store.records import FirstStageCost, RunRecord, StudyRecord
from tuner.store.store import Store

OTHER_RUNS = (
    "Out of date: some runs have changed since this study chose its settings or its seeds, or computed its "
    "system's own metrics."
)


class Predictions:
    """Runs' predictions, each read once and placed among its set's rows."""

    def __init__(
        self, store: Store, study: StudyRecord, units: Callable[[str], np.ndarray] | None = None
    ) -> None:
        """`units` gives a set's, where the store may not have them yet."""
        self.store, self.study, self._unstored_units = store, study, units
        self.rows = {name: self._rows(rows_hash) for name, rows_hash in study.data.evaluations.items()}
        self._positions: dict[tuple[str, int | None], np.ndarray] = {}
        self._read: dict[tuple[str, str, float], Predicted] = {}

    def of(self, key: str, fold: int | None, evaluation: str, most_classes: float = 0) -> Predicted:
        if (name := (key, evaluation, most_classes)) not in self._read:
            rows_hash = self.study.data.sets_of(fold)[evaluation]
            lines = read_json_lines(self.store.predictions_file(key, rows_hash))
            if (evaluation, fold) not in self._positions:
                ids = pd.Index([line["id"] for line in lines])
                self._positions[evaluation, fold] = pd.Index(self.rows[evaluation]["id"]).get_indexer(ids)
            predicted = predicted_by(lines, most_classes)
            self._read[name] = replace(predicted, rows=self._positions[evaluation, fold])
        return self._read[name]

    def units(self, evaluation: str) -> np.ndarray:
        rows, units_hash = self.rows[evaluation], self.study.data.units.get(evaluation)
        if units_hash is None:
            return (
                rows["unit"].to_numpy()
                if "unit" in rows and self.study.data.fold_by
                else find_units(rows[self.study.data.texts])
            )
        if units_hash and self._unstored_units and self.store.rows(units_hash) is None:
            return self._unstored_units(evaluation)
        return self._rows(units_hash)["unit"].to_numpy() if units_hash else np.arange(len(rows))

    def _rows(self, rows_hash: str) -> pd.DataFrame:
        rows = self.store.rows(rows_hash)
        if rows is None:
            raise InputError(
                f"The rows of {self.study.name} are damaged. To mend them, run: {self.study.question.command}"
            )
        return rows


def results_of(outcome: Outcome, metrics: Sequence[Metric] = (), known: Predictions | None = None) -> Results:
    """Without `metrics`, the system's own have only the figures that the study has stored."""
    study, predictions = outcome.study, known or Predictions(outcome.store, outcome.study)
    done = {run.slot.key: run for run in outcome.runs if run.record}
    records, counts = {key: run.record for key, run in done.items() if run.record}, outcome.counts()
    gaps = f"Incomplete: of {counts.total()} runs, {counts['failed']} failed, {counts['missing']} missing."
    runs = pd.DataFrame(_described(run, study) | _in_the_store(run, outcome.store) for run in outcome.runs)
    warnings = [gaps] if counts["done"] < counts.total() else []
    if outcome.has_other_runs_now:
        runs["validation_merit"] = None
        warnings += (
            [OTHER_RUNS]
            if study.question.own_metrics or study.chose_settings or study.question.max_seeds
            else []
        )
    epochs = [{"key": key, **epoch} for key, record in records.items() for epoch in record.history]
    metrics = with_positive(metrics or study.metrics, positive_of(study, predictions.rows))
    results: Results = Results(
        study.asking(command=study.command_for(outcome.store.root)),
        with_first(study.question.metric, metrics),
        runs,
        pd.DataFrame({"key": [], "evaluation": []}),
        pd.DataFrame(epochs) if epochs else pd.DataFrame(columns=["key", "epoch", "accuracy"]),
        predictions.rows,
        lambda key, name: predictions.of(key, done[key].slot.fold, name, classes_read(metrics)),
        warnings,
        {} if outcome.has_other_runs_now else dict(study.verdicts.own_figures),
        _machines(list(records.values()), outcome.store),
        units_of=predictions.units,
        predictions_digest=outcome.predictions_digest,
        cross_fitted=cache(lambda key, name: cross_fitted(outcome.store, results, records[key], name)),
    )
    figures = [
        {"key": key, "evaluation": name, **_completed(stored, results, key, name)}
        for key, run in done.items()
        for name, stored in run.metrics.items()
    ]
    return replace(results, figures=pd.DataFrame(figures)) if figures else results


def verdicts_of(outcome: Outcome, metrics: Sequence[Metric], known: Predictions | None = None) -> Verdicts:
    """With what the system's own metrics gave, for a report that has none of their code."""
    results = results_of(outcome, metrics, known)
    return Verdicts(
        figures_digest=outcome.figures_digest,
        basis=basis_of(results),
        of_variants=all_verdicts(results),
        effects=all_effects(results),
        own_figures=results.own_figures,
    )


def _completed(
    stored: Mapping[str, float], results: Results, key: str, evaluation: str
) -> Mapping[str, float]:
    """A run gains a metric newer than it.

    A system's own may have been edited, and a gap may be about another class, so those are computed anew.
    """
    conditions = results.once(("conditions", evaluation), lambda: set(results.rows[evaluation]["condition"]))
    possible = [
        metric
        for metric in results.metrics
        if (not metric.conditions or set(metric.conditions) == conditions)
        and (not is_a_gap(metric) or "category" in results.rows[evaluation])
    ]
    if not results.study.question.own_metrics and all(m.name in stored and not is_a_gap(m) for m in possible):
        return stored
    fresh = results.evaluate([key], evaluation)
    # A study that was stopped has not stored its own metrics yet, but each of its runs has.
    without_code = [metric.name for metric in results.metrics if metric.function is None]
    return {**fresh, **{name: stored[name] for name in without_code if name in stored and name not in fresh}}


def _machines(records: Sequence[RunRecord], store: Store) -> pd.DataFrame:
    stages = {stage.key for record in records for stage in record.first_stages} - {r.key for r in records}
    return pd.DataFrame(
        record.environment.model_dump()
        | {
            "compute_type": (record.environment.compute_type or "").removeprefix("torch.") or None,
            "steps": record.steps,
            "frozen_share": record.frozen_share,
            "key": record.key,
            "model": record.decided_by.model,
            "seconds": record.train_seconds,
            "truncated_share": record.truncated_share or 0.0,
        }
        for record in [*records, *filter(None, map(store.record, stages))]
        if record.environment
    )


def _described(run: RunState, study: StudyRecord) -> dict[str, object]:
    point, config = run.point, run.point.config
    diagnostics = run.record.diagnostics if run.record else {}
    return {
        **run.slot.model_dump(),
        **point.model_dump(
            include={"variant", "origin", "base", "objective", "tuned", "leaves_a_model", "seeding"}
        ),
        **run.figures,
        **_with_first_stage(run),
        "status": run.status,
        "model": point.row[0],
        "report_epoch": config["report_epoch"] if point.leaves_a_model else "last",
        "truncated_shares": {name: each.truncated_share for name, each in run.evaluations.items()},
        "value": config[study.question.field] if study.question.field else None,
        **{f"diagnostic_{name}": value for name, value in diagnostics.items()},
    }


def _with_first_stage(run: RunState) -> dict[str, float]:
    """A table gives all that a method cost."""
    if not run.record:
        return {}
    parts: list[RunRecord | FirstStageCost] = [run.record, *run.record.first_stages]
    return {name: sum(getattr(part, name) for part in parts) for name in ("steps", "train_seconds")}


def _in_the_store(run: RunState, store: Store) -> dict[str, object]:
    folder = store.model(run.slot.key) if run.record else None
    return {
        "kept_model": str(store.shown / folder.relative_to(store.root)) if folder else "",
        "epoch_chosen_by": epoch_chosen_by(run.record, store) if run.record else "",
    }
