"""Confidence regularisation (Utama et al. 2020): distils a teacher that is less sure where a bias model is.

A row's target is the teacher's probabilities raised to 1 − b(gold), and normalised.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from search_spaces import Layout
from trainables.methods.bias_model import WithBiasModel
from trainables.methods.columns import EARLIER, LEAST_PROBABILITY
from trainables.methods.method import FirstStage, TrainingData

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.classifier import Batch, Output
    from trainables.data.tokens import Columns

PAPER = """
% Its title and venue have not been checked against the publisher's record.
@inproceedings{utama2020mind,
  author = {Utama, Prasetya Ajie and Moosavi, Nafise Sadat and Gurevych, Iryna},
  title = {Mind the Trade-off: Debiasing {NLU} Models without Degrading the In-distribution Performance},
  booktitle = {Proceedings of ACL 2020},
  year = {2020}
}
"""


class ConfidenceRegularisation(WithBiasModel):
    name = "conf_reg"

    def first_stages(self, layout: Layout) -> list[FirstStage]:
        teacher = self.stage("erm teacher", method=self.config.erm_method, report_epoch="last")
        return [*super().first_stages(layout), teacher]

    def sentence(self, data: TrainingData) -> str:
        return (
            "the model learnt an erm teacher's probabilities, flattened the more that a bias model, "
            f"{self.bias_model_in_words(data)}, was sure of the gold label"
        )

    def references(self, layout: Layout) -> list[str]:
        return [PAPER, *super().references(layout)]

    def earlier(self, layout: Layout, columns: Columns, stages: Sequence[np.ndarray]) -> np.ndarray:
        *of_the_bias, teacher = stages
        bias, labels = np.asarray(super().earlier(layout, columns, of_the_bias)), columns["label"]
        powers = teacher.clip(min=LEAST_PROBABILITY) ** (1 - bias[np.arange(len(labels)), labels, None])
        return powers / powers.sum(axis=1, keepdims=True)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        return -(batch.columns[EARLIER] * output.logits.log_softmax(-1)).sum(-1).mean()
