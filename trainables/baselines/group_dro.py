"""Group DRO (Sagawa et al. 2020, Algorithm 1), over group-balanced draws.

q_g ← q_g · exp(η · L_g), normalised, where L_g is group g's mean loss in the batch. The loss is Σ q_g · L_g.
A group that the batch lacks has L_g = 0.
"""

import math

import torch

from trainables.baselines.balanced import Balanced
from trainables.baselines.columns import GROUP
from trainables.baselines.method import row_losses
from trainables.classifier import Batch, Classifier, Output
from trainables.data.tokens import Columns


class GroupDro(Balanced):
    weighs_the_batch = True
    log_q: torch.Tensor

    def __init__(self, model: Classifier, columns: Columns) -> None:
        super().__init__(model, columns)
        groups = int(columns[GROUP].max()) + 1
        # As logarithms, so that a group that is easy for a long time can come back.
        self.register_buffer("log_q", torch.full((groups,), -math.log(groups)))

    def weigh(self, logits: torch.Tensor, batch: Batch) -> None:
        # [rows, groups]. Sums over it are the same at every run on a GPU, which index_add's are not.
        members = batch.columns[GROUP][:, None] == torch.arange(len(self.log_q), device=logits.device)
        sizes = members.sum(0).clamp_min(1)
        means = (members * row_losses(logits.to(self.log_q.dtype), batch)[:, None]).sum(0) / sizes
        updated = (self.log_q + self.config.dro_step_size * means).log_softmax(0)
        # A step that overflows in fp16 is skipped, and must leave q as it was.
        self._next_log_q = torch.where(updated.isfinite().all(), updated, self.log_q)
        self._row_weights = self._next_log_q.exp() * len(logits) / sizes

    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        return (self._row_weights[batch.columns[GROUP]] * row_losses(output.logits, batch)).mean()

    def end_step(self) -> None:
        self.log_q.copy_(self._next_log_q)
