"""Reweighting (Clark et al. 2019): each row's loss is weighted by 1 − b(gold label)."""

import torch

from trainables.baselines.columns import EARLIER
from trainables.baselines.method import Method, row_losses
from trainables.classifier import Batch, Output


class BiasReweight(Method):
    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        b_of_gold = batch.columns[EARLIER].gather(1, batch.columns["label"][:, None])[:, 0]
        return ((1 - b_of_gold) * row_losses(output.logits, batch)).mean()
