"""Weights down the rows that a shortcut gets right, and judges that by a metric of its own.

cd examples && debias-tune ablate --system weighting:SYSTEM
"""

from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import sentiment
import torch

from analysis import Counts, Metric
from search_spaces import TrainingConfig
from trainables.classifier import Batch, Classifier, Output
from trainables.recipe import Recipe


class Config(TrainingConfig):
    weighting: bool = True


def topics(rows: pd.DataFrame) -> pd.Series:
    return rows["text"].str.contains("film").map({True: "film", False: "meal"})


class WeightingRecipe(Recipe[Config]):
    sources: ClassVar = sentiment.SentimentRecipe.sources

    def fit(self, rows: pd.DataFrame) -> dict[str, Any]:
        """The shortcut: how often each topic is praised, in a half of the rows that the seed draws."""
        half = rows.sample(frac=0.5, random_state=self.seed)
        praised = half["label"].eq("positive").groupby(topics(half))
        return ((praised.sum() + 1) / (praised.size() + 2)).to_dict()

    def columns(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> dict[str, np.ndarray]:
        columns = super().columns(rows, fitted)
        praised = topics(rows).map(fitted).fillna(0.5).to_numpy()
        shortcut_is_wrong = np.where(columns["label"] == 1, 1 - praised, praised)
        return columns | {"weight": shortcut_is_wrong if self.config.weighting else np.ones(len(rows))}


class WeightedClassifier(Classifier[Config]):
    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        losses = torch.nn.functional.cross_entropy(output.logits, batch.columns["label"], reduction="none")
        return (batch.columns["weight"] * losses).mean()


def shortcut_gap(counts: Counts) -> np.ndarray:
    return abs(counts.where(category="usual").accuracy - counts.where(category="unusual").accuracy)


SYSTEM = replace(
    sentiment.SYSTEM,
    name="weighting",
    config=Config,
    recipe=WeightingRecipe,
    classifier=WeightedClassifier,
    toggles={"weighting": False},
    ranges={},
    metrics=(Metric("shortcut_gap", shortcut_gap, lower_is_better=True),),
)
