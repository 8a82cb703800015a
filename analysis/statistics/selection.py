"""Chooses among tuned values by their validation figures, given as [values, seeds]."""

import numpy as np


def best_of(merits: np.ndarray) -> int:
    """By the mean over seeds, and the first of equals. A value with a failed seed, NaN, cannot win."""
    # Rounded, so that equal counts tie whatever the order of their sum.
    return int(np.nan_to_num(merits.mean(axis=1).round(9), nan=-np.inf).argmax())


def best_without_each_seed(merits: np.ndarray) -> list[int]:
    """A lucky run is good on every set, so choosing by a seed flatters it even on other rows."""
    whole = np.where(np.isnan(merits).any(axis=1, keepdims=True), np.nan, merits)
    return [best_of(np.delete(whole, seed, axis=1)) for seed in range(merits.shape[1])]
