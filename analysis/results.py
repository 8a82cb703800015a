"""One study's results, as data frames."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from analysis.metrics import HEADLINE, degenerate


@dataclass(frozen=True)
class Results:
    # The study's own file: its name, command, data, reference, tables and so on.
    study: Mapping[str, Any]
    # One row a planned run: key, variant, model, seed, origin, status, steps, …
    runs: pd.DataFrame
    # One row for each finished run and evaluation set: key, evaluation, and the metrics.
    metrics: pd.DataFrame
    # One row for each finished run and epoch.
    epochs: pd.DataFrame
    # Each evaluation set's rows, and a run's predictions for them in the same order.
    rows: Mapping[str, pd.DataFrame]
    predictions: Callable[[str, str], np.ndarray]
    # What is wrong with the whole study, to be said under every table.
    warnings: Sequence[str] = field(default_factory=tuple)

    @property
    def model(self) -> str:
        return ", ".join(self.runs["model"].unique())

    @property
    def context(self) -> str:
        return f"model {self.model} · profile {self.study['profile']} · data {self.study['data']}"

    def by_model(self) -> Iterator["Results"]:
        """Runs of different models are never averaged together."""
        for _, runs in self.runs.groupby("model", sort=False):
            yield replace(self, runs=runs)

    def scored(self, evaluation: str = "validation") -> pd.DataFrame:
        """The finished runs, with their metrics on one set."""
        metrics = self.metrics[self.metrics["evaluation"] == evaluation].dropna(axis=1, how="all")
        done = self.runs[self.runs["status"] == "done"]
        return done.merge(metrics, on="key") if len(metrics) else done

    def headline_metrics(self, evaluation: str = "validation") -> list[str]:
        return [name for name in HEADLINE if name in self.scored(evaluation)]

    def correct(self, runs: pd.DataFrame, evaluation: str) -> np.ndarray:
        """[runs, rows]: whether each prediction is right."""
        labels = self.rows[evaluation]["label"].to_numpy()
        return np.array([self.predictions(key, evaluation) == labels for key in runs["key"]], dtype=bool)

    def flag(self, key: str, evaluation: str) -> str:
        return degenerate(self.rows[evaluation]["label"], self.predictions(key, evaluation))
