"""Focal loss (Lin et al. 2017), as MLA-CI uses it: (1 − p)^γ · −log p, where p is the gold label's."""

import torch

from trainables.baselines.method import Method
from trainables.classifier import Batch, Output
from trainables.losses import focal_loss


class Focal(Method):
    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        return focal_loss(output.logits, batch.columns["label"], self.config.focal_gamma)
