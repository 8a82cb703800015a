"""Reweighting (Clark et al. 2019): the loss is Σ w · loss / Σ w, where w is 1 − b(gold label)."""

from __future__ import annotations

from typing import TYPE_CHECKING

from search_spaces import Layout
from trainables.methods.bias_model import WithBiasModel
from trainables.methods.columns import EARLIER
from trainables.methods.method import TrainingData, row_losses

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.classifier import Batch, Output

# A stored probability has six decimals, so a batch's weights may all be 0.
LEAST_MEAN_WEIGHT = 5e-7


class BiasReweight(WithBiasModel):
    name = "bias_reweight"
    weighs_the_batch = True

    def version(self, layout: Layout) -> int:
        """Version 1 did not normalise the weights."""
        return 2

    def sentence(self, data: TrainingData) -> str:
        return (
            "each row's loss was weighted by one minus the probability of its label under a frozen bias "
            f"model, {self.bias_model_in_words(data)}"
        )

    def weigh(self, logits: Tensor, batch: Batch) -> None:
        self._mean_weight = _weights(batch).mean().clamp_min(LEAST_MEAN_WEIGHT)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        return (_weights(batch) * row_losses(output.logits, batch)).mean() / self._mean_weight


def _weights(batch: Batch) -> Tensor:
    return 1 - batch.columns[EARLIER].gather(1, batch.columns["label"][:, None])[:, 0]
