"""Scores each half of a run's validation rows at the epoch that the other half chose."""

import numpy as np

from analysis.metrics import BUILT_IN, Metric, classes_read
from analysis.metrics.counts import Predicted, Tally
from analysis.results import Results, figures_name
from analysis.statistics.selection import by_halves, epochs_for_halves
from trainables.data.groups import strata_of
from trainables.data.splitting import halves
from trainables.worker.epoch_file import read_epochs
from tuner.store.records import RunRecord
from tuner.store.store import Store

# Every run has the same halves, so that runs stay paired by row.
SEED_OF_THE_HALVES = 0


def epoch_chosen_by(record: RunRecord, store: Store) -> str:
    """Which run's epoch validation chose: "run", "first stage" or ""."""
    if any(first.chose_its_epoch for each in record.first_stages if (first := store.record(each.key))):
        return "first stage"
    return "run" if record.chose_its_epoch else ""


def cross_fitted(store: Store, results: Results, record: RunRecord, evaluation: str) -> Predicted | None:
    """None where these rows chose no epoch, or the run has not stored what this takes."""
    if not (record.chose_its_epoch and results.study.data.is_validation(evaluation)):
        return None
    if not (file := store.epochs_file(record.key)):
        return None
    rows = results.predictions(record.key, evaluation).rows
    epochs = read_epochs(file, rows, classes_read(results.metrics))
    second = results.once(("halves", evaluation, record.fold), lambda: _halves(results, evaluation, rows))
    chooser, name = (
        _chooser(results, record),
        figures_name(record.key, results.rows_name(evaluation), "epochs"),
    )
    if not chooser.function:
        stored = results.own_figures.get(name)
        return by_halves(epochs, second, stored["epochs"]) if stored else None
    tally = results.once(("tally", evaluation), lambda: Tally(results.rows[evaluation]))
    chosen = epochs_for_halves(epochs, second, tally, chooser)
    if any(own.name == chooser.name for own in results.study.question.own_metrics):
        results.own_figures[name] = {"epochs": list(chosen)}
    return by_halves(epochs, second, chosen)


def _halves(results: Results, evaluation: str, rows: np.ndarray) -> np.ndarray:
    table = results.rows[evaluation].iloc[rows]
    units = results.units(evaluation)[rows]
    return halves(table["label"].factorize()[0], strata_of(table), units, SEED_OF_THE_HALVES)


def _chooser(results: Results, record: RunRecord) -> Metric:
    usual = [metric.name for metric in reversed(BUILT_IN) if metric.chooses_epoch]
    names = (record.decided_by.epoch_metric, results.study.question.epoch_metric, *usual)
    metrics = {metric.name: metric for metric in results.metrics if metric.name in record.history[0]}
    return next(metrics[name] for name in names if name in metrics)
