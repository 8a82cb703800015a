"""The metrics that read each row's probabilities."""

import numpy as np

from analysis.metrics.counts import Counts
from analysis.metrics.metric import Metric, Parts

BINS = 10


def auroc(counts: Counts) -> np.ndarray:
    """Each class against the rest, averaged over the classes that some row has."""
    labels, probabilities = _in_lower_case(counts.cells["label"]), _by_class(counts)
    classes = [name for name in probabilities if (labels == name).any()]
    # Both of two classes have the same area.
    areas = [
        _area(counts, probabilities[c], labels == c) for c in classes[-1 if len(probabilities) == 2 else 0 :]
    ]
    return np.mean(areas, axis=0) if areas else counts.undefined


def calibration_error(counts: Counts) -> np.ndarray:
    """Over equal bins of the predicted class's probability, the mean gap between it and the accuracy."""
    predictions, probabilities = _in_lower_case(counts.cells["prediction"]), _by_class(counts)
    if not {*predictions, *_in_lower_case(counts.cells["label"])} <= probabilities.keys():
        # A label that covers several classes has no probability of its own, even if a run never predicts it.
        return counts.undefined
    confidence = np.zeros(len(predictions))
    for name in set(predictions):
        confidence[predictions == name] = probabilities[name][predictions == name]
    bins = np.searchsorted(np.linspace(0, 1, BINS + 1)[1:-1], confidence)
    gaps = counts.sums(bins, BINS, confidence - (counts.cells["label"] == counts.cells["prediction"]))
    return 100 * np.abs(gaps).sum(axis=-1) / counts.total


def _area(counts: Counts, scores: np.ndarray, is_positive: np.ndarray) -> np.ndarray:
    """The chance that a positive row outranks a negative one, where a tie counts half."""
    if 2 * is_positive.sum() > len(scores):
        scores, is_positive = -scores, ~is_positive
    steps = np.unique(scores[is_positive])
    below, up_to = (np.searchsorted(steps, scores, side) for side in ("left", "right"))
    # Three parts for each step: the negatives just below it, the negatives at it, and its positives.
    parts = counts.sums(3 * below + (up_to - below) + is_positive, 3 * len(steps) + 1)
    lower, tied, positive = parts[..., :-1:3], parts[..., 1::3], parts[..., 2::3]
    outranked = (lower + tied).cumsum(axis=-1) - tied / 2
    negatives = (lower + tied).sum(axis=-1) + parts[..., -1]
    return 100 * (positive * outranked).sum(axis=-1) / (positive.sum(axis=-1) * negatives)


def _by_class(counts: Counts) -> dict[str, np.ndarray]:
    return {name.lower(): values for name, values in counts.probabilities.items()}


def _in_lower_case(labels: np.ndarray) -> np.ndarray:
    names = {label: str(label).lower() for label in set(labels.tolist())}
    return np.array([names[label] for label in labels.tolist()])


AUROC = Metric(
    "auroc",
    auroc,
    reads_probabilities=True,
    most_classes=30,
    in_brief=False,
    parts=Parts(("label",), are_averaged=True),
)
CALIBRATION_ERROR = Metric(
    "calibration_error",
    calibration_error,
    lower_is_better=True,
    reads_probabilities=True,
    most_classes=200,
    in_brief=False,
)
