"""The metrics that papers on debiasing report, for any classes and groups."""

import numpy as np

from analysis.metrics.counts import GROUP, NO_CLASS, NO_GROUP, Counts
from analysis.metrics.metric import Metric, Parts

# At this size, a group's accuracy is known to about ±18 points.
SMALL_GROUP = 30


def macro_f1(counts: Counts) -> np.ndarray:
    """Over the classes that are some row's label or prediction. An answer that is no class is only wrong."""
    right, gold, predicted = _by_class(counts, without=NO_CLASS)
    occurring = gold + predicted > 0
    return 100 * np.where(occurring, 2 * right / (gold + predicted), 0).sum(-1) / occurring.sum(-1)


def balanced_accuracy(counts: Counts) -> np.ndarray:
    recalls = counts.accuracies("label")
    return np.nansum(recalls, axis=-1) / np.isfinite(recalls).sum(-1)


def mcc(counts: Counts) -> np.ndarray:
    """Gorodkin's, for any number of classes. It is 0 where the labels or the predictions are all alike."""
    _, gold, predicted = _by_class(counts)
    rows = counts.total
    covariance = counts.right * rows - (gold * predicted).sum(-1)
    spread = (rows**2 - (gold**2).sum(-1)) * (rows**2 - (predicted**2).sum(-1))
    return np.where(spread > 0, 100 * covariance / np.sqrt(spread), 0.0)


def group_accuracies(counts: Counts) -> np.ndarray:
    """[groups, ...], without the rows that have no group."""
    counts = counts.in_each_group
    is_group = np.array([category != NO_GROUP for _, category in counts.kinds(*GROUP)])
    return np.moveaxis(counts.accuracies(*GROUP), -1, 0)[is_group | ~is_group.any()]


def _by_class(counts: Counts, without: str | None = None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """[..., classes]: the rows that are right, that have the label, and that have the prediction."""
    as_predicted = Counts({"label": counts.cells["prediction"]}, counts.values)
    classes = Counts(
        {"label": np.concatenate([counts.cells["label"], counts.cells["prediction"]])}, np.empty(0)
    )
    right, gold, predicted = (
        part.totals("label", like=classes) for part in (counts.correct, counts, as_predicted)
    )
    kept = [name != without for (name,) in classes.kinds("label")]
    return (
        (right, gold, predicted) if all(kept) else (right[..., kept], gold[..., kept], predicted[..., kept])
    )


EACH_CLASS = Parts(("label",), are_averaged=True)
MACRO_F1 = Metric("macro_f1", macro_f1, in_brief=False, parts=EACH_CLASS)
BALANCED_ACCURACY = Metric("balanced_accuracy", balanced_accuracy, in_brief=False, parts=EACH_CLASS)
MCC = Metric("mcc", mcc, limits=(-100.0, 100.0), in_brief=False)
WORST_GROUP_ACCURACY = Metric("worst_group_accuracy", group_accuracies, takes_worst=True, parts=Parts(GROUP))
