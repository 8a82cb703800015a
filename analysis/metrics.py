"""Accuracy by condition, and the content effect and score of SemEval-2026 Task 11. All in percent."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

CELLS = ("pv", "pi", "iv", "ii")
CONTRASTS = (("pv", "iv"), ("pi", "ii"), ("pv", "pi"), ("iv", "ii"))
HEADLINE = ("accuracy", "content_effect", "score")
LOWER_IS_BETTER = ("content_effect",)
CATEGORY_PREFIX = "accuracy_category_"


def headline(accuracy: Any, by_condition: Mapping[str, Any]) -> dict[str, Any]:
    """Takes numbers or arrays. Only the task's four conditions have a content effect and a score."""
    if set(by_condition) != set(CELLS):
        return {"accuracy": accuracy}
    effect = sum(abs(by_condition[one] - by_condition[other]) for one, other in CONTRASTS) / len(CONTRASTS)
    return {"accuracy": accuracy, "content_effect": effect, "score": accuracy / (1 + np.log1p(effect))}


def evaluate(rows: pd.DataFrame) -> dict[str, float]:
    """`rows` has `label`, `prediction`, `condition` and perhaps `category`."""
    right = 100.0 * (rows["label"] == rows["prediction"])
    by_condition = right.groupby(rows["condition"]).mean().to_dict()
    order = CELLS if set(by_condition) == set(CELLS) else by_condition
    metrics = headline(right.mean(), by_condition) | {
        f"accuracy_{name}": by_condition[name] for name in order
    }
    if "category" in rows:
        metrics |= {
            f"{CATEGORY_PREFIX}{name}": mean for name, mean in right.groupby(rows["category"]).mean().items()
        }
    return {name: float(value) for name, value in metrics.items()}


def chance_content_effect(accuracy: float, cell_sizes: Mapping[Any, int]) -> float:
    """The mean content effect of a model with no bias at all, by the normal approximation."""
    variance = accuracy * (100 - accuracy)
    spreads = [math.sqrt(variance * (1 / cell_sizes[a] + 1 / cell_sizes[b])) for a, b in CONTRASTS]
    return math.sqrt(2 / math.pi) * sum(spreads) / len(spreads)


def degenerate(labels: pd.Series, predictions: np.ndarray) -> str:
    """Says why a run's figures mean little, or gives ""."""
    shares = labels.value_counts(normalize=True)
    if len(shares) > 1 and len(set(predictions)) == 1:
        return "predicts one class"
    chance = 1 / max(len(shares), 2)
    margin = 2 * math.sqrt(chance * (1 - chance) / len(labels))
    return "near chance" if abs(np.mean(predictions == labels.to_numpy()) - chance) <= margin else ""
