"""The content effect and the score of SemEval-2026 Task 11."""

import math
from collections.abc import Mapping

import numpy as np

from analysis.metrics.counts import Counts
from analysis.metrics.metric import Metric

CELLS = ("pv", "pi", "iv", "ii")
CONTRASTS = (("pv", "iv"), ("pi", "ii"), ("pv", "pi"), ("iv", "ii"))


def content_effect(counts: Counts) -> np.ndarray:
    accuracy = {name: cell.accuracy for name, cell in counts.by("condition").items()}
    return np.sum([abs(accuracy[one] - accuracy[other]) for one, other in CONTRASTS], axis=0) / len(CONTRASTS)


def score(counts: Counts) -> np.ndarray:
    return counts.accuracy / (1 + np.log1p(content_effect(counts)))


def chance_content_effect(accuracy: float, cell_sizes: Mapping[str, int]) -> float:
    """By the normal approximation."""
    variance = accuracy * (100 - accuracy)
    spreads = [math.sqrt(variance * (1 / cell_sizes[a] + 1 / cell_sizes[b])) for a, b in CONTRASTS]
    return math.sqrt(2 / math.pi) * sum(spreads) / len(spreads)


CONTENT_EFFECT = Metric(
    "content_effect",
    content_effect,
    lower_is_better=True,
    conditions=CELLS,
    legend="Plausible or Implausible, then Valid or Invalid.",
    by_chance=chance_content_effect,
)
SCORE = Metric("score", score, conditions=CELLS, chooses_epoch=True)
