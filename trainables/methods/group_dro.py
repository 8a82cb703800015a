"""Group DRO (Sagawa et al. 2020, Algorithm 1), over group-balanced draws.

q_g ← q_g · exp(η · L_g), normalised, where L_g is group g's mean loss in the batch. The loss is Σ q_g · L_g.
A group that the batch lacks has L_g = 0.
"""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from search_spaces import Layout, Range
from trainables.methods.balanced import Balanced
from trainables.methods.method import Method, TrainingData, row_losses

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.classifier import Batch, Classifier, Output
    from trainables.data.tokens import Columns

PAPER = """
@inproceedings{sagawa2020distributionally,
  author = {Sagawa, Shiori and Koh, Pang Wei and Hashimoto, Tatsunori B. and Liang, Percy},
  title = {Distributionally Robust Neural Networks},
  booktitle = {International Conference on Learning Representations},
  year = {2020}
}
"""


class GroupDro(Balanced):
    name = "group_dro"

    class Fields(Method.Fields):
        dro_step_size: float = Field(0.01, gt=0)

    usual: ClassVar = {"dro_step_size": 0.1}
    ranges: ClassVar = {"dro_step_size": Range(1e-3, 1.0, log=True)}
    weighs_the_batch = True

    def sentence(self, data: TrainingData) -> str:
        return "groups were drawn equally, and each step raised the weight of those with a high loss"

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]

    @property
    def log_q(self) -> Tensor:
        """As logarithms, so that a group that is easy for a long time can come back."""
        return self.state.get_buffer("log_q")

    def start(self, model: Classifier, columns: Columns) -> None:
        import torch

        groups = int(columns[self.group_column].max()) + 1
        self.state.register_buffer("log_q", torch.full((groups,), -math.log(groups)))

    def weigh(self, logits: Tensor, batch: Batch) -> None:
        import torch

        # [rows, groups]. Sums over it are the same at every run on a GPU, which index_add's are not.
        members = batch.columns[self.group_column][:, None] == torch.arange(
            len(self.log_q), device=logits.device
        )
        sizes = members.sum(0).clamp_min(1)
        means = (members * row_losses(logits.to(self.log_q.dtype), batch)[:, None]).sum(0) / sizes
        updated = (self.log_q + self.config.dro_step_size * means).log_softmax(0)
        # A step that overflows in fp16 is skipped, and must leave q as it was.
        self._next_log_q = torch.where(updated.isfinite().all(), updated, self.log_q)
        self._row_weights = self._next_log_q.exp() * len(logits) / sizes

    def loss(self, output: Output, batch: Batch) -> Tensor:
        return (self._row_weights[batch.columns[self.group_column]] * row_losses(output.logits, batch)).mean()

    def end_step(self) -> None:
        self.log_q.copy_(self._next_log_q)
