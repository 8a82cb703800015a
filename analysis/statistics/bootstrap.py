"""Measures any metric's uncertainty, by redrawing an evaluation set's rows."""

import math
from typing import get_args

import numpy as np
import pandas as pd

from analysis.groups import memberships
from analysis.metrics import Metric
from analysis.metrics.counts import Tally, Trait, are_the_class
from analysis.metrics.metric import Parts

DRAWS, FEWEST_DRAWS, MOST_WEIGHTS = 500, 200, 50_000_000
# Where no row differs, this many still might, at 95%. It is the rule of three, on both sides.
ROWS_UNSEEN = -math.log(0.025)


class Bootstrap:
    """A bootstrap within each condition. Rows of one unit, such as a premise, are drawn together."""

    def __init__(
        self, rows: pd.DataFrame, units: np.ndarray | None = None, copies: np.ndarray | None = None
    ) -> None:
        """`copies` numbers the rows by their texts."""
        self.tally = Tally(rows)
        units = np.arange(len(rows)) if units is None else pd.factorize(units)[0]
        self._rows = rows.filter(get_args(Trait)).assign(
            unit=units, text=np.arange(len(rows)) if copies is None else copies
        )
        self._shares: dict[Parts, list[float]] = {}
        strata = pd.factorize(rows["condition"])[0][np.unique(units, return_index=True)[1]]
        draws, rng = int(np.clip(MOST_WEIGHTS // len(rows), FEWEST_DRAWS, DRAWS)), np.random.default_rng(0)
        # [units, 1 + draws]. The first is the set as it is.
        weights = np.ones((len(strata), 1 + draws), np.float32)
        for stratum in range(strata.max() + 1):
            members = np.flatnonzero(strata == stratum)
            if (size := len(members)) > 1:
                # Drawing one fewer makes the variance unbiased.
                weights[members, 1:] = (
                    rng.multinomial(size - 1, np.full(size, 1 / size), draws).T * size / (size - 1)
                )
        self.weights = weights[units]
        # Few units, or a few large ones, leave the rows' variance uncertain. This is Kish's effective number.
        effective = len(rows) ** 2 / float((np.bincount(units) ** 2).sum())
        self.freedom = max(effective * (1 - len(set(strata)) / len(strata)), 1.0)

    def unseen_share(self, metric: Metric) -> float:
        """Of the metric's range: what the few units that may differ by chance can move it by."""
        whole = self._unseen_shares(Parts(()))[0]
        if not metric.parts:
            return whole
        shares = self._unseen_shares(metric.parts)
        return max(whole, max(shares) / (len(shares) if metric.parts.are_averaged else 1))

    def _unseen_shares(self, parts: Parts) -> list[float]:
        """For each part of the rows."""
        if parts not in self._shares:
            rows, keys = self._rows, [trait for trait in parts.traits if trait in self._rows]
            if parts.among:
                rows = rows[are_the_class(rows["label"].to_numpy(), parts.among[0]) == parts.among[1]]
            if "category" in keys:
                members = memberships(rows)
                rows = rows.iloc[members.index].assign(category=members["category"].to_numpy())
            each = [part for _, part in rows.groupby(keys, sort=False)] if keys else [rows]
            self._shares[parts] = list(map(_unseen_share, each))
        return self._shares[parts]


def _unseen_share(rows: pd.DataFrame) -> float:
    """Of the rows: that of `ROWS_UNSEEN` units or, if it is more, of as many of the most copied texts."""
    copies = rows["text"].value_counts().to_numpy()
    counted = np.clip(ROWS_UNSEEN - np.arange(len(copies)), 0, 1)
    return max(ROWS_UNSEEN / rows["unit"].nunique(), float(copies @ counted) / len(rows))
