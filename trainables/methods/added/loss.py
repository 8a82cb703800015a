"""`--add NAME=loss:module:function`: plain fine-tuning with a user's loss."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

from search_spaces.layout import GROUP as GROUP_COLUMN
from trainables.methods.added.added import Added
from trainables.methods.added.own_modules import imported_afresh
from trainables.methods.columns import GROUP
from trainables.methods.method import TrainingData

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.classifier import Batch, Output


class AddedLoss(Added):
    name = "loss"

    @property
    def groups_read(self) -> Literal["training"] | None:
        return "training" if self.added.reads_groups else None

    @cached_property
    def _function(self) -> Callable[..., Any]:
        with imported_afresh(self.added) as function:
            return function

    def sentence(self, data: TrainingData) -> str:
        return f"the loss was our function {self.added.what}"

    def loss(self, output: Output, batch: Batch) -> Tensor:
        import torch

        if self.added.reads_groups:
            batch = replace(batch, columns={**batch.columns, GROUP_COLUMN: batch.columns[GROUP]})
        loss = self._function(output, batch, **self.settings)
        if not isinstance(loss, torch.Tensor) or loss.numel() != 1:
            found = f"a tensor of shape {tuple(loss.shape)}" if torch.is_tensor(loss) else repr(loss)[:60]
            raise ValueError(f"{self.added.what} must return the batch's mean loss as a tensor, not {found}.")
        return loss.reshape(())
