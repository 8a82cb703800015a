"""MLA-CI's adversary on the group column: L + λ · L_adversary, with its gradient reversed and times λ."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from search_spaces import Layout, Range
from trainables.methods.columns import SLICE
from trainables.methods.method import NEEDS_GROUPS, Method, TrainingData

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.classifier import Batch, Classifier, Output
    from trainables.data.tokens import Columns

PAPER = """
@inproceedings{ganin2015unsupervised,
  author = {Ganin, Yaroslav and Lempitsky, Victor S.},
  title = {Unsupervised Domain Adaptation by Backpropagation},
  booktitle = {International Conference on Machine Learning},
  pages = {1180--1189},
  year = {2015}
}
"""


class GroupAdversary(Method):
    name = "group_adversary"

    class Fields(Method.Fields):
        adversary_lambda: float = Field(1.0, ge=0)

    ranges: ClassVar = {"adversary_lambda": Range(0.0, 2.0)}
    groups_read = "training"
    reads_features = True

    def refusal(self, data: TrainingData) -> str | None:
        return None if data.has_groups else NEEDS_GROUPS

    def sentence(self, data: TrainingData) -> str:
        return "an adversary predicted the group label from the features, through a reversed gradient"

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]

    def start(self, model: Classifier, columns: Columns) -> None:
        from torch import nn

        from trainables.classifier import own_random_stream

        width, slices = model.encoder.width, int(columns[SLICE].max()) + 1
        with own_random_stream(model.seed, "adversary"):
            self.adversary = nn.Sequential(nn.Linear(width, width), nn.GELU(), nn.Linear(width, slices))
        self.state.add_module("adversary", self.adversary)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        from torch.nn.functional import cross_entropy

        from trainables.losses import ReverseGradient

        strength = self.config.adversary_lambda
        guess = self.adversary(ReverseGradient.apply(output.extras["features"], strength))
        return super().loss(output, batch) + strength * cross_entropy(guess, batch.columns[SLICE])
