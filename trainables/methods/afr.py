"""Automatic feature reweighting (Qiu et al. 2023).

`erm` trains on 80% of the rows. On the rest, the last layer is refitted with the weights exp(−γ · p(gold)),
over the size of the row's class, and with a pull λ‖φ − φ₀‖² towards the layer as it was.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal

import numpy as np
from pydantic import Field

from search_spaces import Layout, Range
from trainables.data.splitting import set_aside
from trainables.methods.method import FirstStage, Method, TrainingData

if TYPE_CHECKING:
    from trainables.data.tokens import Columns

PAPER = """
% Its title and venue have not been checked against the publisher's record.
@inproceedings{qiu2023simple,
  author = {Qiu, Shikai and Potapczynski, Andres and Izmailov, Pavel and Wilson, Andrew Gordon},
  title = {Simple and Fast Group Robustness by Automatic Feature Reweighting},
  booktitle = {International Conference on Machine Learning},
  year = {2023}
}
"""
REFITTED_SHARE = 0.2
# Neither has a value that carries over between data sets. The weights are exponential in γ, so its steps
# are small: doubling it can go from hardly any reweighting to the reverse of the shortcut.
GAMMAS = (0.0, *(round(1.2**step, 2) for step in range(17)), 64.0, 1e3, 1e5)
PULLS = (0.1, 0.01, 0.001)


class Afr(Method):
    name = "afr"

    class Fields(Method.Fields):
        # None is chosen on validation.
        afr_gamma: float | None = Field(None, ge=0)
        afr_pull: float | None = Field(None, gt=0)

    ranges: ClassVar = {"afr_gamma": Range(0.1, 1e3, log=True), "afr_pull": Range(1e-3, 1.0, log=True)}
    producer = "trainables.producers.reweighted_refit:ReweightedRefit"

    @property
    def choices(self) -> list[tuple[float, float]]:
        """Of γ and λ, the mildest first."""
        gamma, pull = self.config.afr_gamma, self.config.afr_pull
        return [(g, p) for g in (GAMMAS if gamma is None else [gamma]) for p in ([pull] if pull else PULLS)]

    @property
    def fits_on_validation(self) -> bool:
        return len(self.choices) > 1

    @property
    def groups_read(self) -> Literal["validation"] | None:
        return "validation" if self.fits_on_validation else None

    def first_stages(self, layout: Layout) -> list[FirstStage]:
        return [replace(self.stage("erm on 80%", method=AfrErm.name, report_epoch="last"), gives_model=True)]

    def inert_fields(self) -> set[str]:
        return {"report_epoch"}

    def sentence(self, data: TrainingData) -> str:
        chosen = (
            "; how much more, and the pull, were chosen by the worst group on validation, where each half "
            "was predicted with the other's choice"
        )
        return (
            "erm was trained on 80% of the rows, and its last layer refitted on the rest, with more weight "
            "where it was wrong and a pull towards its old weights" + chosen * self.fits_on_validation
        )

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]


class AfrErm(Method):
    name = "afr_erm"
    is_a_variant = False

    def draw(self, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        return rng.permutation(np.flatnonzero(~refitted_rows(columns["label"], seed)))


def refitted_rows(labels: np.ndarray, seed: int) -> np.ndarray:
    return set_aside(labels, REFITTED_SHARE, seed)


def row_weights(gold_probabilities: np.ndarray, labels: np.ndarray, gamma: float) -> np.ndarray:
    weights = np.exp(-gamma * (gold_probabilities - gold_probabilities.min())) / np.bincount(labels)[labels]
    return weights / weights.sum()
