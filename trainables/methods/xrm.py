"""Cross-risk minimisation (Pezeshki et al. 2024): twins find the environments, and Group DRO trains on them.

Each twin trains on its own half of the rows. After a step, a row's label becomes the prediction of the twin
that holds it out, with the chance (p − 1/C) · C / (C − 1) for that twin's top probability p. At the end a
row's environment is whether either twin gets its true label wrong.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, ClassVar

import numpy as np
from pydantic import Field

from search_spaces import Layout, Range
from trainables.methods.columns import EARLIER
from trainables.methods.group_dro import GroupDro
from trainables.methods.method import FirstStage, Method, TrainingData

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.classifier import Batch, Classifier, Output
    from trainables.data.tokens import Columns

PAPER = """
% Its title and venue have not been checked against the publisher's record.
@inproceedings{pezeshki2024discovering,
  author = {Pezeshki, Mohammad and Bouchacourt, Diane and Ibrahim, Mark and Ballas, Nicolas and
    Vincent, Pascal and Lopez-Paz, David},
  title = {Discovering Environments with {XRM}},
  booktitle = {International Conference on Machine Learning},
  year = {2024}
}
"""


class Xrm(GroupDro):
    name = "xrm"

    class Fields(GroupDro.Fields):
        xrm_epochs: int = Field(3, ge=1, le=10_000)

    ranges: ClassVar = {**GroupDro.ranges, "xrm_epochs": Range(1, 5)}
    # Twins that have learnt nothing give the classes as the groups.
    tested_with: ClassVar = {"learning_rate": 2e-3, "xrm_epochs": 2}
    groups_read, group_column = None, EARLIER

    def first_stages(self, layout: Layout) -> list[FirstStage]:
        return [self.stage("twins", method=Twin.name, epochs=self.config.xrm_epochs, report_epoch="last")]

    def sentence(self, data: TrainingData) -> str:
        return (
            "twin networks, each trained on half of the rows and on the other's confident predictions, split "
            "each class by whether either got a row wrong, and Group DRO trained on those groups"
        )

    def references(self, layout: Layout) -> list[str]:
        return [PAPER, *super().references(layout)]

    def earlier(self, layout: Layout, columns: Columns, stages: Sequence[np.ndarray]) -> np.ndarray:
        labels = columns["label"]
        return np.unique(2 * labels + (stages[0].argmax(-1) != labels), return_inverse=True)[1]


class Twin(Method):
    """One of the two. Its column `EARLIER` has each row's number, and whether this twin holds it in."""

    name = "xrm_twins"
    is_a_variant = False
    producer = "trainables.producers.twins:Twins"
    weighs_the_batch = True

    @property
    def takes_steps(self) -> bool:
        return True

    def start(self, model: Classifier, columns: Columns) -> None:
        import torch

        # What it trains on in this epoch, and what it would have the rows that it holds out be in the next.
        for name in ("labels", "proposed"):
            self.state.register_buffer(name, torch.tensor(columns["label"], dtype=torch.int64))

    def weigh(self, logits: Tensor, batch: Batch) -> None:
        import torch
        from torch.nn.functional import one_hot

        rows, is_held_in = batch.columns[EARLIER].T
        labels, classes = self.state.get_buffer("labels")[rows], logits.shape[-1]
        sizes = (one_hot(labels, classes) * is_held_in[:, None]).sum(0)
        self._class_weights = len(rows) / (sizes.clamp_min(1) * (sizes > 0).sum().clamp_min(1))
        confidence, predictions = logits.float().softmax(-1).max(-1)
        flips = torch.rand_like(confidence) < (confidence - 1 / classes) * classes / (classes - 1)
        self._proposal = rows, torch.where(flips, predictions, labels)

    def loss(self, output: Output, batch: Batch) -> Tensor:
        """The mean over the classes of the cross entropy of their held-in rows."""
        from torch.nn.functional import cross_entropy

        rows, is_held_in = batch.columns[EARLIER].T
        labels = self.state.get_buffer("labels")[rows]
        losses = cross_entropy(output.logits, labels, reduction="none")
        return (is_held_in * self._class_weights[labels] * losses).mean()

    def end_step(self) -> None:
        rows, labels = self._proposal
        self.state.get_buffer("proposed")[rows] = labels
