"""One variant's own figure on some of a set's rows, with an interval over seeds and rows."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from analysis.metrics import Metric
from analysis.metrics.counts import Predicted
from analysis.results import Results
from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.differences import Difference
from analysis.statistics.estimation import readings_of
from analysis.statistics.scores import Measured


@dataclass(frozen=True)
class Level:
    value: float
    low: float
    high: float


class Slice:
    """Some rows of a set, under conditions of the caller's own. A row with no condition is left out."""

    def __init__(self, results: Results, evaluation: str, conditions: pd.Series) -> None:
        self.results, self.evaluation = results, evaluation
        chosen = conditions.notna().to_numpy()
        self._places = np.where(chosen, np.cumsum(chosen) - 1, -1)
        rows = results.rows[evaluation][["label"]].assign(condition=conditions)[chosen]
        units, copies = results.units(evaluation)[chosen], results.copies(evaluation)[chosen]
        self._bootstrap = Bootstrap(rows, units, copies) if chosen.any() else None

    def level(self, seeds: pd.DataFrame, metric: Metric) -> Level | None:
        """`seeds` are one variant's rows of `Results.scored`. It is None where the rows are too few."""
        runs = [[self._within(key) for key in keys] for keys in seeds["keys"]]
        is_pooled = self.results.study.data.is_pooled(self.evaluation)
        if not self._bootstrap or not (is_pooled or all(len(run.rows) for seed in runs for run in seed)):
            return None
        scores = Measured(self._bootstrap, runs, is_pooled, [metric]).scores(metric)
        if not scores or not (readings := readings_of([[(1, scores)]], metric, self._bootstrap)):
            return None
        found = Difference(readings, is_planned=True)
        return Level(found.value, *np.clip(found.interval(), *metric.limits).tolist())

    def _within(self, key: str) -> Predicted:
        run = self.results.predictions(key, self.evaluation)
        part = Predicted(run.rows, run.labels).part(self._places[run.rows] >= 0)
        return replace(part, rows=self._places[part.rows])
