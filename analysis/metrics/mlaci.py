"""The content effect and the score of SemEval-2026 Task 11."""

import math
from collections.abc import Mapping

import numpy as np

from analysis.metrics.counts import Counts
from analysis.metrics.metric import Metric

CELLS = ("pv", "pi", "iv", "ii")
CONTRASTS = (("pv", "iv"), ("pi", "ii"), ("pv", "pi"), ("iv", "ii"))


def signed_effects(counts: Counts) -> np.ndarray:
    """The mean of the contrasts under each choice of their signs. The largest is the content effect."""
    accuracy = {name: cell.accuracy for name, cell in counts.by("condition").items()}
    sums = np.zeros((1, *counts.values.shape[:-1]))
    for one, other in CONTRASTS:
        gap = accuracy[one] - accuracy[other]
        sums = np.concatenate([sums + gap, sums - gap])
    return sums / len(CONTRASTS)


def signed_scores(counts: Counts) -> np.ndarray:
    """The least is the score. Below 0 the curve goes on as its tangent, so that it stays convex."""
    accuracy, effects = counts.accuracy, signed_effects(counts)
    return np.where(effects < 0, accuracy * (1 - effects), accuracy / (1 + np.log1p(abs(effects))))


def chance_content_effect(accuracy: float, cell_sizes: Mapping[str, int]) -> float:
    """By the normal approximation."""
    variance = accuracy * (100 - accuracy)
    spreads = [math.sqrt(variance * (1 / cell_sizes[a] + 1 / cell_sizes[b])) for a, b in CONTRASTS]
    return math.sqrt(2 / math.pi) * sum(spreads) / len(spreads)


CONTENT_EFFECT = Metric(
    "content_effect",
    signed_effects,
    lower_is_better=True,
    takes_worst=True,
    conditions=CELLS,
    legend="Plausible or Implausible, then Valid or Invalid.",
    by_chance=chance_content_effect,
)
SCORE = Metric("score", signed_scores, takes_worst=True, conditions=CELLS, chooses_epoch=True)
