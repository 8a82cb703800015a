"""A metric is a function of counts by condition, category, gold label and prediction. All are in percent."""

import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from analysis.metrics.counts import GROUP, PROBABILITIES, Counts, Predicted, Tally
from analysis.metrics.metric import ACCURACY, Metric

if TYPE_CHECKING:
    import pandas as pd

__all__ = [
    "ACCURACY",
    "BUILT_IN",
    "Counts",
    "Metric",
    "choosing_epochs_by",
    "epoch_merit",
    "evaluate",
    "with_own",
]

# The metrics of every system, in the order of a table's columns. The first is primary by default.
REGISTERED = (
    "analysis.metrics.metric:ACCURACY",
    "analysis.metrics.mlaci:CONTENT_EFFECT",
    "analysis.metrics.mlaci:SCORE",
    "analysis.metrics.standard:WORST_GROUP_ACCURACY",
    "analysis.metrics.standard:MACRO_F1",
    "analysis.metrics.standard:BALANCED_ACCURACY",
    "analysis.metrics.standard:MCC",
    "analysis.metrics.fairness:FPR_GAP",
    "analysis.metrics.fairness:TPR_GAP",
    "analysis.metrics.probabilities:AUROC",
    "analysis.metrics.probabilities:CALIBRATION_ERROR",
)
BUILT_IN: tuple[Metric, ...] = tuple(map(pkgutil.resolve_name, REGISTERED))
CATEGORY_PREFIX, GROUP_PREFIX = "accuracy_category_", "accuracy_group_"


def evaluate(rows: "pd.DataFrame", metrics: Sequence[Metric] = BUILT_IN) -> dict[str, float]:
    """The metrics that these rows allow, then accuracy by condition, by category and by group.

    `rows` has `label`, `prediction`, `condition`, and perhaps `category` and `probabilities_CLASS`.
    """
    probabilities = {
        name.removeprefix(PROBABILITIES): rows[name].to_numpy(float)
        for name in map(str, rows)
        if name.startswith(PROBABILITIES)
    }
    tally, run = Tally(rows), Predicted(np.arange(len(rows)), rows["prediction"].to_numpy(), probabilities)
    counts = tally.count([run])
    of_rows = tally.count([run], by_row=True) if 0 < len(probabilities) <= classes_read(metrics) else counts
    figures = {
        metric.name: values
        for metric in metrics
        if (values := metric.measure(of_rows if metric.reads_probabilities else counts)) is not None
    }
    by_condition = counts.by("condition")
    for condition in in_order(list(by_condition), metrics):
        figures[f"accuracy_{condition}"] = by_condition[condition].accuracy
    if "category" in rows:
        counts = counts.in_each_group
        figures |= {f"{CATEGORY_PREFIX}{name}": part.accuracy for name, part in counts.by("category").items()}
        groups = zip(counts.kinds(*GROUP), counts.accuracies(*GROUP).T, strict=True)
        figures |= {
            f"{GROUP_PREFIX}{category}__{condition}": found for (condition, category), found in groups
        }
    return {name: float(values[0]) for name, values in figures.items()}


def classes_read(metrics: Sequence[Metric]) -> float:
    """The most classes whose probabilities any of them reads."""
    return max((metric.most_classes for metric in metrics if metric.reads_probabilities), default=0)


def with_own(own: Sequence[Metric]) -> tuple[Metric, ...]:
    """A system's own replaces a built-in one of its name, so that a new built-in breaks no system."""
    return tuple({metric.name: metric for metric in (*BUILT_IN, *own)}.values())


def in_order(conditions: Sequence[str], metrics: Sequence[Metric]) -> list[str]:
    """As a metric of just these conditions lists them, or else sorted."""
    listed = (list(metric.conditions) for metric in metrics if set(metric.conditions) == set(conditions))
    return next(listed, sorted(set(conditions)))


def epoch_merit(figures: Mapping[str, float], metrics: Sequence[Metric]) -> float:
    """What `report_epoch=best` maximises: the last metric that chooses epochs and that validation has."""
    chooser = next(metric for metric in reversed(metrics) if metric.chooses_epoch and metric.name in figures)
    return chooser.merit(figures[chooser.name])


def choosing_epochs_by(name: str | None, metrics: Sequence[Metric]) -> Sequence[Metric]:
    return [replace(metric, chooses_epoch=metric.name == name) for metric in metrics] if name else metrics


def with_first(name: str, metrics: Sequence[Metric]) -> list[Metric]:
    return sorted(metrics, key=lambda metric: metric.name != name)
