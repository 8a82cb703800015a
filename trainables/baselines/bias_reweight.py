"""Reweighting (Clark et al. 2019): the loss is Σ w · loss / Σ w, where w is 1 − b(gold label)."""

import torch

from trainables.baselines.columns import EARLIER
from trainables.baselines.method import Method, row_losses
from trainables.classifier import Batch, Output

# A stored probability has six decimals, so a batch's weights may all be 0.
LEAST_MEAN_WEIGHT = 5e-7


class BiasReweight(Method):
    weighs_the_batch = True

    def weigh(self, logits: torch.Tensor, batch: Batch) -> None:
        self._mean_weight = _weights(batch).mean().clamp_min(LEAST_MEAN_WEIGHT)

    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        return (_weights(batch) * row_losses(output.logits, batch)).mean() / self._mean_weight


def _weights(batch: Batch) -> torch.Tensor:
    return 1 - batch.columns[EARLIER].gather(1, batch.columns["label"][:, None])[:, 0]
