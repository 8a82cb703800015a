"""Estimates a weighted sum of variants, and its variance from seeds and from rows."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.metrics import Metric
from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.differences import HIGH, LOW, Reading, SeedNoise
from analysis.statistics.scores import Scores, mixtures

# Weighted variants whose seeds are paired. One with a single column is of systems with no seed.
Block = Sequence[tuple[float, Scores]]

# A redraw doubles the noise's variance. A bias that grows with its deviation then grows by √2 − 1 of itself.
BIAS_PER_BIAS_SEEN = 1 / (math.sqrt(2) - 1)
# In standard errors of the mean over redraws. A smaller bias is the redraws' own chance.
LEAST_BIAS = 4


def readings_of(blocks: Sequence[Block], metric: Metric, bootstrap: Bootstrap) -> tuple[Reading, ...]:
    """The blocks' seeds are independent, and all share the rows. It is empty where the rows are too few."""
    if not (found := _read(blocks, metric, bootstrap)):
        return ()
    plain, bias = found
    if not metric.takes_worst:
        return (plain, replace(plain, value=plain.value - BIAS_PER_BIAS_SEEN * bias)) if bias else (plain,)
    readings = [plain]
    for end in (LOW, HIGH):
        # Each variant is read in the way that moves the sum towards this end.
        hopeful = [
            [(w, each.at_best if each.at_best and metric.merit(w * end) > 0 else each) for w, each in block]
            for block in blocks
        ]
        if not (found := _read(hopeful, metric, bootstrap)):
            return ()
        tried = math.prod(each.tried for block in hopeful for _, each in block)
        readings.append(replace(found[0], ends=(end,), tried=tried))
    return tuple(readings)


def _read(blocks: Sequence[Block], metric: Metric, bootstrap: Bootstrap) -> tuple[Reading, float] | None:
    """Also gives the bias that the redraws show, or 0."""
    sums = [np.sum([weight * each.redrawn for weight, each in block], axis=0) for block in blocks]
    means = np.sum([gaps.mean(axis=1) for gaps in sums], axis=0)
    # A redraw may leave a small group with no rows.
    usable = 1 + np.flatnonzero(np.isfinite(means[1:]))
    if len(usable) < len(means) / 2 or not np.isfinite(means[0]):
        return None
    noises = tuple(
        _seed_noise(block, gaps[usable])
        for block, gaps in zip(blocks, sums, strict=True)
        if gaps.shape[1] > 1
    )
    if not all(math.isfinite(each.variance) for each in noises):
        return None
    variance, bias = float(means[usable].var(ddof=1)), float(means[usable].mean() - means[0])
    unseen = (metric.limits[1] - metric.limits[0]) * bootstrap.unseen_share(metric) / 1.96
    of_rows = max(variance - sum(each.interaction / each.seeds for each in noises), unseen**2)
    is_biased = bias**2 > LEAST_BIAS**2 * variance / len(usable) + 1e-9
    return Reading(float(means[0]), noises, of_rows, bootstrap.freedom), bias if is_biased else 0.0


def _seed_noise(block: Block, redrawn: np.ndarray) -> SeedNoise:
    if len({each.folds for _, each in block}) > 1:
        block = [(weight, each.of_whole_seeds) for weight, each in block]
    seeds, mixed = redrawn.shape[1], np.sum([weight * each.mixed for weight, each in block], axis=0)
    return SeedNoise(
        seeds=seeds,
        folds=_effective_folds(mixed, seeds, block[0][1].folds),
        variance=float(mixed.var()) * seeds / (seeds - 1),
        interaction=float((redrawn - redrawn.mean(axis=0)).var(axis=1, ddof=1).mean()),
    )


def _effective_folds(mixed: np.ndarray, seeds: int, folds: int) -> float:
    """Satterthwaite's rule, over what the choice of each fold's seed adds to the variance."""
    if folds == 1:
        return 1
    shares = np.array([np.bincount(column, mixed).var() for column in mixtures(seeds, folds).T])
    return float(shares.sum() ** 2 / (shares**2).sum()) if shares.sum() > 1e-12 else folds
