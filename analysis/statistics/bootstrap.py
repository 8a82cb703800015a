"""Measures any metric's uncertainty, by redrawing an evaluation set's rows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import get_args

import numpy as np
import pandas as pd

from analysis.metrics import Counts, Metric
from analysis.metrics.counts import Predicted, Tally, Trait
from analysis.statistics.differences import Difference

DRAWS, FEWEST_DRAWS, MOST_WEIGHTS = 500, 200, 50_000_000
MIXTURES = 1_000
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
        self._shares: dict[tuple[Trait, ...], list[float]] = {}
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

    def unseen_share(self, metric: Metric) -> float:
        """Of the metric's range: what the few units that may differ by chance can move it by."""
        whole = self._unseen_shares(())[0]
        if not metric.parts:
            return whole
        shares = self._unseen_shares(metric.parts.traits)
        return max(whole, max(shares) / (len(shares) if metric.parts.are_averaged else 1))

    def _unseen_shares(self, traits: tuple[Trait, ...]) -> list[float]:
        """For each part of the rows."""
        if traits not in self._shares:
            keys = [trait for trait in traits if trait in self._rows]
            parts = [part for _, part in self._rows.groupby(keys, sort=False)] if keys else [self._rows]
            self._shares[traits] = list(map(_unseen_share, parts))
        return self._shares[traits]


def _unseen_share(rows: pd.DataFrame) -> float:
    """Of the rows: that of `ROWS_UNSEEN` units or, if it is more, of as many of the most copied texts."""
    copies = rows["text"].value_counts().to_numpy()
    counted = np.clip(ROWS_UNSEEN - np.arange(len(copies)), 0, 1)
    return max(ROWS_UNSEEN / rows["unit"].nunique(), float(copies @ counted) / len(rows))


@dataclass(frozen=True)
class Scores:
    """A metric's values for one variant's seeds."""

    # [1 + draws, seeds]
    redrawn: np.ndarray
    # Of seeds made up from each fold's runs in any combination. Without folds, of the seeds themselves.
    mixed: np.ndarray
    folds: int


class Measured:
    """One variant's predictions on one set, as [seeds][folds].

    With `pooled`, the folds' runs each saw a part of the rows, and a seed's figure is of all together.
    Otherwise it is their mean. Either way a row has one weight in a redraw, so it counts once.
    """

    def __init__(self, bootstrap: Bootstrap, runs: Sequence[Sequence[Predicted]], pooled: bool) -> None:
        counts = bootstrap.tally.count([run for seed in runs for run in seed], bootstrap.weights)
        self.cells, self.pooled, self.folds = counts.cells, pooled, len(runs[0])
        self.values = counts.values.reshape(len(counts.values), len(runs), self.folds, -1)

    def scores(self, metric: Metric, seeds: int | None = None) -> Scores | None:
        """Of the first `seeds` seeds, or None if the set cannot have this metric."""
        values = self.values[:, :seeds]
        redrawn = self._over_folds(metric, values)
        if redrawn is None:
            return None
        mixed = self._over_folds(
            metric, values[0][_mixtures(values.shape[1], self.folds), np.arange(self.folds)]
        )
        return None if mixed is None else Scores(redrawn, mixed, self.folds)

    def _over_folds(self, metric: Metric, values: np.ndarray) -> np.ndarray | None:
        if self.pooled:
            return metric.measure(Counts(self.cells, values.sum(axis=-2)))
        each = metric.measure(Counts(self.cells, values))
        return None if each is None else each.mean(axis=-1)


def contrast(
    terms: Sequence[tuple[float, Scores]], metric: Metric, bootstrap: Bootstrap
) -> Difference | None:
    """A weighted sum of variants, paired by seed, fold and row. It needs two seeds or more."""
    gaps = np.sum([weight * scores.redrawn for weight, scores in terms], axis=0)
    mixed = np.sum([weight * scores.mixed for weight, scores in terms], axis=0)
    # A redraw may leave a small group with no rows.
    observed, redrawn = gaps[0], gaps[1:][np.isfinite(gaps[1:]).all(axis=1)]
    if len(redrawn) < len(gaps) / 2 or not np.isfinite([*observed, *mixed]).all():
        return None
    seeds, redrawn = len(observed), redrawn - redrawn.mean(axis=0)
    interaction = float(redrawn.var(axis=1, ddof=1).mean())
    unseen = (metric.limits[1] - metric.limits[0]) * bootstrap.unseen_share(metric) / 1.96
    return Difference(
        value=float(observed.mean()),
        seeds=seeds,
        folds=_effective_folds(mixed, seeds, terms[0][1].folds),
        seed_variance=float(mixed.var()) * seeds / (seeds - 1),
        interaction=interaction,
        row_variance=max(float(redrawn.mean(axis=1).var(ddof=1)) - interaction / seeds, unseen**2),
    )


def _effective_folds(mixed: np.ndarray, seeds: int, folds: int) -> float:
    """Satterthwaite's rule, over what the choice of each fold's seed adds to the variance."""
    shares = np.array([np.bincount(column, mixed).var() for column in _mixtures(seeds, folds).T])
    return float(shares.sum() ** 2 / (shares**2).sum()) if shares.sum() > 1e-12 else folds


@lru_cache(maxsize=64)
def _mixtures(seeds: int, folds: int) -> np.ndarray:
    """[mixtures, folds]: the seed whose run each fold takes. Every seed occurs equally often."""
    if folds == 1:
        return np.arange(seeds)[:, None]
    tiled = np.tile(np.arange(seeds)[:, None], (math.ceil(MIXTURES / seeds), folds))
    return np.random.default_rng(0).permuted(tiled, axis=0)
