"""Product of experts (Clark et al. 2019; He et al. 2019): trains softmax(log p + log b), and predicts p."""

from __future__ import annotations

from typing import TYPE_CHECKING

from search_spaces import Layout
from trainables.methods.bias_model import WithBiasModel
from trainables.methods.columns import EARLIER, LEAST_PROBABILITY
from trainables.methods.method import TrainingData, row_losses

if TYPE_CHECKING:
    from torch import Tensor

    from trainables.classifier import Batch, Output

PAPER = """
@inproceedings{he2019unlearn,
  author = {He, He and Zha, Sheng and Wang, Haohan},
  title = {Unlearn Dataset Bias in Natural Language Inference by Fitting the Residual},
  booktitle = {Proceedings of the 2nd Workshop on Deep Learning Approaches for Low-Resource NLP
    (DeepLo 2019)},
  pages = {132--142},
  year = {2019}
}
"""


class ProductOfExperts(WithBiasModel):
    name = "poe"

    def sentence(self, data: TrainingData) -> str:
        return (
            f"the model was trained in a product with a frozen bias model, {self.bias_model_in_words(data)}"
        )

    def references(self, layout: Layout) -> list[str]:
        return [*super().references(layout), PAPER]

    def loss(self, output: Output, batch: Batch) -> Tensor:
        log_b = batch.columns[EARLIER].clamp_min(LEAST_PROBABILITY).log()
        return row_losses(output.logits.log_softmax(-1) + log_b, batch).mean()
