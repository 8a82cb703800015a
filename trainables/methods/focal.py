"""Focal loss (Lin et al. 2017), as MLA-CI uses it: (1 − p)^γ · −log p, where p is the gold label's."""

from __future__ import annotations

from typing import TYPE_CHECKING, ClassVar

from pydantic import Field

from search_spaces import Layout, Range
from trainables.methods.method import Method, TrainingData

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.classifier import Batch, Output

PAPER = r"""
@inproceedings{lin2017focal,
  author = {Lin, Tsung-Yi and Goyal, Priya and Girshick, Ross B. and He, Kaiming and Doll{\'a}r, Piotr},
  title = {Focal Loss for Dense Object Detection},
  booktitle = {IEEE International Conference on Computer Vision},
  pages = {2999--3007},
  year = {2017}
}
"""


class Focal(Method):
    name = "focal"

    class Fields(Method.Fields):
        focal_gamma: float = Field(2.0, ge=0)

    ranges: ClassVar = {"focal_gamma": Range(0.0, 5.0)}

    def sentence(self, data: TrainingData) -> str:
        return "the loss was the focal loss"

    def references(self, layout: Layout) -> list[str]:
        return [PAPER]

    def loss(self, output: Output, batch: Batch) -> Tensor:
        from trainables.losses import focal_loss

        return focal_loss(output.logits, batch.columns["label"], self.config.focal_gamma)
