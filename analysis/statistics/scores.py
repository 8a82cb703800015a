"""A metric's values for one variant's seeds, on the rows as they are and on each redraw of them."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import groupby

import numpy as np

from analysis.metrics import Counts, Metric
from analysis.metrics.counts import Predicted
from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.worst_figure import WorstFigure

MIXTURES = 1_000
# The most counts that are held at once.
MOST_COUNTS = 4_000_000
# Over all of a variant's seeds.
MOST_ROWS_MIXED = 50_000


@dataclass(frozen=True)
class Scores:
    # [1 + draws, seeds]
    redrawn: np.ndarray
    # Of seeds made up from each fold's runs in any combination. Without folds, of the seeds themselves.
    mixed: np.ndarray
    folds: int
    # For a metric that takes the worst of several figures: scores that noise does not make look worse.
    at_best: "Scores | None" = None
    # Of `at_best`: the number of figures that it was picked from.
    tried: int = 1

    @property
    def of_whole_seeds(self) -> "Scores":
        """For a comparison with a side that has other folds."""
        at_best = self.at_best and self.at_best.of_whole_seeds
        return replace(self, mixed=self.redrawn[0], folds=1, at_best=at_best)


class Measured:
    """One variant's predictions on one set, as [seeds][folds].

    With `pooled`, the folds' runs each saw a part of the rows, and a seed's figure is of all together.
    Otherwise it is their mean. Either way a row has one weight in a redraw, so it counts once.
    """

    def __init__(
        self,
        bootstrap: Bootstrap,
        runs: Sequence[Sequence[Predicted]],
        pooled: bool,
        metrics: Sequence[Metric],
    ) -> None:
        self.tally, self.runs, self.folds = bootstrap.tally, runs, len(runs[0])
        self.pooled = pooled and self.folds > 1
        scored = list(map(Predicted.together, runs)) if self.pooled else self._single_runs
        # By metric: [figures, 1 + draws, seeds, the figures that a seed's is the mean of].
        self._figures: dict[str, np.ndarray] = {}
        for by_row, alike in groupby(metrics, lambda metric: metric.reads_probabilities):
            found: list[tuple[Metric, list[np.ndarray | None]]] = [(metric, []) for metric in alike]
            # Runs that are counted by row share no cell, so they go one at a time.
            of_a_run = (
                MOST_COUNTS if by_row else bootstrap.weights.shape[1] * self.tally.most_cells(len(scored))
            )
            for part in _chunks(len(scored), of_a_run):
                counts = self.tally.count(scored[part], bootstrap.weights, by_row)
                for metric, parts in found:
                    parts.append(metric.figures(counts))
            for metric, parts in found:
                if (figures := _joined(parts)) is not None:
                    self._figures[metric.name] = figures.reshape(*figures.shape[:2], len(runs), -1)

    def scores(self, metric: Metric, seeds: int | None = None, at_best: bool = True) -> Scores | None:
        """Of the first `seeds` seeds, or None if the set cannot have this metric."""
        if metric.name not in self._figures:
            return None
        redrawn = self._figures[metric.name][:, :, :seeds]
        cells = sum(len(run.rows) for run in self._single_runs) if metric.reads_probabilities else 0
        # Whole seeds leave fewer degrees of freedom, but mixing so many rows would take minutes.
        folds = 1 if self.pooled and cells > MOST_ROWS_MIXED else self.folds
        if (mixed := redrawn[:, 0] if folds == 1 else self._mixed(metric, redrawn[:, 0])) is None:
            return None

        def scores_by(one_figure: Callable[[np.ndarray], np.ndarray]) -> Scores:
            return Scores(one_figure(redrawn).mean(axis=-1), one_figure(mixed).mean(axis=-1), folds)

        if not (metric.takes_worst and at_best):
            return scores_by(metric.worst)
        worst = WorstFigure(redrawn, metric)
        return replace(scores_by(metric.worst), at_best=replace(scores_by(worst.of), tried=worst.tried))

    def _mixed(self, metric: Metric, observed: np.ndarray) -> np.ndarray | None:
        """[figures, mixtures, the figures that a mixture's is the mean of]"""
        seeds, folds = mixtures(observed.shape[1], self.folds), np.arange(self.folds)
        if not self.pooled:
            return observed[:, seeds, folds]
        counts = self._counts_by_row if metric.reads_probabilities else self._counts
        runs = seeds * self.folds + folds
        mixed = _joined(
            [
                metric.figures(Counts(counts.cells, counts.values[runs[part].T].sum(axis=0)))
                for part in _chunks(len(runs), self.folds * counts.values.shape[1])
            ]
        )
        return None if mixed is None else mixed[..., None]

    @property
    def _single_runs(self) -> list[Predicted]:
        return [run for seed in self.runs for run in seed]

    @cached_property
    def _counts(self) -> Counts:
        return self.tally.count(self._single_runs)

    @cached_property
    def _counts_by_row(self) -> Counts:
        return self.tally.count(self._single_runs, by_row=True)


@lru_cache(maxsize=64)
def mixtures(seeds: int, folds: int) -> np.ndarray:
    """[mixtures, folds]: the seed whose run each fold takes. Every seed occurs equally often."""
    if folds == 1:
        return np.arange(seeds)[:, None]
    tiled = np.tile(np.arange(seeds)[:, None], (math.ceil(MIXTURES / seeds), folds))
    return np.random.default_rng(0).permuted(tiled, axis=0)


def _chunks(entries: int, counts_of_one: int) -> Iterator[slice]:
    size = max(MOST_COUNTS // counts_of_one, 1)
    return (slice(start, start + size) for start in range(0, entries, size))


def _joined(parts: Sequence[np.ndarray | None]) -> np.ndarray | None:
    found = [part for part in parts if part is not None]
    return np.concatenate(found, axis=-1) if len(found) == len(parts) else None
