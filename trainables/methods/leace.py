"""LEACE (Belrose et al. 2023): the least change to the features after which no linear model reads the group.

With W the whitening of the features X, and P the projection onto the span of W · Cov(X, Z) for the one-hot
groups Z, the erased features are x − W⁺ P W (x − mean).
"""

from __future__ import annotations

from dataclasses import replace
from typing import ClassVar

import numpy as np
from pydantic import Field

from search_spaces import Layout, Range
from trainables.methods.method import NEEDS_GROUPS, FirstStage, Method, TrainingData

PAPER = """
% Its title and venue have not been checked against the publisher's record.
@inproceedings{belrose2023leace,
  author = {Belrose, Nora and Schneider-Joseph, David and Ravfogel, Shauli and Cotterell, Ryan and
    Raff, Edward and Biderman, Stella},
  title = {{LEACE}: Perfect Linear Concept Erasure in Closed Form},
  booktitle = {Advances in Neural Information Processing Systems},
  year = {2023}
}
"""
# Of the largest. A direction with less variance is the rounding of float32 features.
LEAST_VARIANCE = 1e-10


class Leace(Method):
    name = "leace"

    class Fields(Method.Fields):
        leace_c: float = Field(1.0, gt=0)

    ranges: ClassVar = {"leace_c": Range(1e-3, 10.0, log=True)}
    producer = "trainables.producers.erased_refit:ErasedRefit"
    groups_read = "training"

    def first_stages(self, layout: Layout) -> list[FirstStage]:
        return [replace(self.stage("erm", method=self.config.erm_method), gives_model=True)]

    def refusal(self, data: TrainingData) -> str | None:
        return None if data.has_groups else NEEDS_GROUPS

    def sentence(self, data: TrainingData) -> str:
        return (
            "the group label was erased linearly from the erm model's features, and its last layer refitted "
            "on the training rows"
        )

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]


def eraser(features: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The matrix A and the shift b for which `features @ A.T + b` are the erased features."""
    mean = features.mean(axis=0)
    centred = features - mean
    variances, directions = np.linalg.eigh(centred.T @ centred / len(features))
    kept = variances > LEAST_VARIANCE * variances.max()
    whiten = (directions[:, kept] / np.sqrt(variances[kept])).T
    # Each group's mean of the centred features is its column of Cov(X, Z), but for a factor.
    means = np.stack([centred[groups == group].mean(axis=0) for group in np.unique(groups)], axis=1)
    span, sizes, _ = np.linalg.svd(whiten @ means, full_matrices=False)
    span = span[:, sizes**2 > LEAST_VARIANCE]
    removed = (directions[:, kept] * np.sqrt(variances[kept])) @ span @ span.T @ whiten
    return np.eye(len(mean)) - removed, removed @ mean
