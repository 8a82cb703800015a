"""What a method may change in plain training: the rows drawn, and the loss."""

from typing import Any

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from trainables.classifier import Batch, Classifier, Output
from trainables.data.tokens import Columns


class Method(nn.Module):
    """Plain cross entropy over shuffled rows. Its state is in the checkpoint, and not in the kept model."""

    # Whether `weigh` must see a whole batch before any part of it has a loss.
    weighs_the_batch = False

    def __init__(self, model: Classifier, columns: Columns) -> None:
        super().__init__()
        self.config = model.config

    @classmethod
    def draw(cls, config: Any, columns: Columns, seed: int, rng: np.random.Generator) -> np.ndarray:
        """One epoch's rows, in order."""
        return rng.permutation(len(columns["label"]))

    def weigh(self, logits: torch.Tensor, batch: Batch) -> None:
        """It may be called again for the same step, so it changes no lasting state."""

    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        """The mean over the batch's rows."""
        return functional.cross_entropy(output.logits, batch.columns["label"])

    def end_step(self) -> None:
        pass


class OwnTraining(Method):
    """The system's own loss."""

    def __init__(self, model: Classifier, columns: Columns) -> None:
        super().__init__(model, columns)
        self._loss = model.loss

    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        return self._loss(output, batch)


def row_losses(logits: torch.Tensor, batch: Batch) -> torch.Tensor:
    return functional.cross_entropy(logits, batch.columns["label"], reduction="none")
