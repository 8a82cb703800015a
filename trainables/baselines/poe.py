"""Product of experts (Clark et al. 2019; He et al. 2019): trains softmax(log p + log b), and predicts p."""

import torch

from trainables.baselines.columns import EARLIER
from trainables.baselines.method import Method, row_losses
from trainables.classifier import Batch, Output

# A stored probability has six decimals, so a 0 stands for at most this.
LEAST_PROBABILITY = 5e-7


class ProductOfExperts(Method):
    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        log_b = batch.columns[EARLIER].clamp_min(LEAST_PROBABILITY).log()
        return row_losses(output.logits.log_softmax(-1) + log_b, batch).mean()
