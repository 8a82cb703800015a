"""Reads the worst of several figures, such as the worst group's accuracy, at its best.

Noise makes the worst of several look worse than it is, and most where they tie. One figure that is fixed
beforehand has no such bias, and is never truly worse than the worst. So a variant beats another if its own
worst beats one figure of the other. Picking that figure costs a Bonferroni factor.
"""

import warnings

import numpy as np

from analysis.metrics import Metric

# In standard errors of each. Figures that are further apart are not taken for ties.
REACH = 2.0


class WorstFigure:
    def __init__(self, redrawn: np.ndarray, metric: Metric) -> None:
        """`redrawn` is [figures, 1 + draws, ...runs]."""
        self._sign = metric.merit(1.0)
        observed = self._sign * redrawn[:, 0].reshape(len(redrawn), -1)
        # A group may have no rows in a fold or a redraw.
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            variances = np.nanvar(redrawn[:, 1:], axis=1).reshape(observed.shape)
            self._reach = REACH * np.sqrt(np.nan_to_num(np.nanmean(variances, axis=1)))
        is_near, usual = self._near_the_worst(observed)
        hopes = np.where(is_near, observed, usual).mean(axis=1) + self._reach
        contends = is_near.any(axis=1)
        self._picked, self.tried = np.where(contends, hopes, np.inf).argmin(), max(int(contends.sum()), 1)

    def of(self, figures: np.ndarray) -> np.ndarray:
        """The picked figure. A run that is plainly worse in others, as a collapsed one is, takes theirs."""
        merits = self._sign * figures
        is_near, usual = self._near_the_worst(merits)
        return self._sign * np.where(is_near[self._picked], merits[self._picked], usual)

    def _near_the_worst(self, merits: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which figures may be each run's worst, and their mean."""
        reach = self._reach.reshape(-1, *[1] * (merits.ndim - 1))
        is_near = merits - reach <= np.fmin.reduce(merits + reach)
        with np.errstate(invalid="ignore"):
            return is_near, np.where(is_near, merits, 0).sum(axis=0) / is_near.sum(axis=0)
