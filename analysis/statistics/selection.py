"""Chooses tuned values and epochs by their validation figures."""

from collections.abc import Sequence

import numpy as np

from analysis.metrics import ACCURACY, Metric
from analysis.metrics.counts import Predicted, Tally


def best_of(merits: np.ndarray) -> int:
    """Of [values, seeds], by the mean, and the first of equals. One with a failed seed, NaN, cannot win."""
    # Rounded, so that equal counts tie whatever the order of their sum.
    return int(np.nan_to_num(merits.mean(axis=1).round(9), nan=-np.inf).argmax())


def best_without_each_seed(merits: np.ndarray) -> list[int]:
    """A lucky run is good on every set, so choosing by a seed flatters it even on other rows."""
    whole = np.where(np.isnan(merits).any(axis=1, keepdims=True), np.nan, merits)
    return [best_of(np.delete(whole, seed, axis=1)) for seed in range(merits.shape[1])]


def epochs_for_halves(
    epochs: Sequence[Predicted], second: np.ndarray, tally: Tally, metric: Metric
) -> tuple[int, int]:
    """For the first half of a run's validation rows and for the second, the epoch that the other chooses.

    Epochs count from 0, and `second` is true for the rows of the second half.
    """

    def chosen_by(half: np.ndarray) -> int:
        # A half may lack the rows that the metric needs, or have none.
        for each in (metric, ACCURACY) if half.any() else ():
            counts = tally.count([epoch.part(half) for epoch in epochs], by_row=each.reads_probabilities)
            if (figures := each.measure(counts)) is not None:
                return best_of(each.merit(1.0) * figures[:, None])
        return len(epochs) - 1

    return chosen_by(second), chosen_by(~second)


def by_halves(epochs: Sequence[Predicted], second: np.ndarray, chosen: Sequence[int]) -> Predicted:
    """Each half's predictions at its own epoch, in the rows' order."""
    joined = Predicted.together([epochs[chosen[0]], epochs[chosen[1]]])
    return joined.part(np.arange(len(second)) + len(second) * second)
