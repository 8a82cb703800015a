"""MLA-CI's adversary on the group column: L + λ · L_adversary, with its gradient reversed and times λ."""

import torch
from torch import nn
from torch.nn import functional

from trainables.baselines.columns import SLICE
from trainables.baselines.method import Method
from trainables.classifier import Batch, Classifier, Output, own_random_stream
from trainables.data.tokens import Columns
from trainables.losses import ReverseGradient


class GroupAdversary(Method):
    def __init__(self, model: Classifier, columns: Columns) -> None:
        super().__init__(model, columns)
        width, slices = model.encoder.width, int(columns[SLICE].max()) + 1
        with own_random_stream(model.seed, "adversary"):
            self.adversary = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, slices))

    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        strength = self.config.adversary_lambda
        guess = self.adversary(ReverseGradient.apply(output.extras["features"], strength))
        return super().loss(output, batch) + strength * functional.cross_entropy(guess, batch.columns[SLICE])
