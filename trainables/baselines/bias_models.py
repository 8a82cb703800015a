"""The frozen model b of `poe` and `bias_reweight`, and what a first stage adds to the training rows."""

from typing import Any

import numpy as np

from search_spaces.baselines import baseline_of
from trainables.baselines.columns import EARLIER, SLICE
from trainables.baselines.method import Method
from trainables.data.tokens import Columns
from trainables.recipe import Recipe


class Shallow(Method):
    """A run on a few rows (Utama et al. 2020), which learns the easiest cues first."""

    @classmethod
    def draw(cls, config: Any, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(shallow_rows(config.shallow_rows, len(columns["label"]), seed))


def shallow_rows(wanted: int, rows: int, seed: int) -> np.ndarray:
    """At most half of the rows, so that on a small set it is not a whole run."""
    return np.random.default_rng([seed, 0, 1]).permutation(rows)[: min(wanted, max(rows // 2, 1))]


def label_frequencies(slices: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """[rows, classes]: each label's share of the row's slice, with one row added to each count."""
    counts = np.ones((slices.max() + 1, classes))
    np.add.at(counts, (slices, labels), 1)
    return (counts / counts.sum(1, keepdims=True))[slices]


def with_first_stage(recipe: Recipe, columns: Columns, probabilities: np.ndarray | None) -> Columns:
    """`probabilities` are the first stage's on the training rows, where the run has one that gives them."""
    config, classes = baseline_of(recipe.config), len(recipe.layout.classes)
    bias_model = config.bias_model_for(recipe.layout) if config else None
    if bias_model == "category":
        probabilities = label_frequencies(columns[SLICE], columns["label"], classes)
    if probabilities is None:
        return columns
    return {**columns, EARLIER: probabilities}
