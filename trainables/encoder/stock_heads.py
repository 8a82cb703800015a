"""The heads of Transformers' own sequence classifiers, for the kinds whose head is not BERT's."""

from torch import nn
from transformers.activations import ACT2FN

from trainables.encoder.encoder import Encoder


class StockHead(nn.Sequential):
    def __init__(self, *parts: nn.Module, places: tuple[str, ...]) -> None:
        """`places` name its layers with weights, as the stock classifier does."""
        super().__init__(*parts)
        self.places = places


def stock_head(encoder: Encoder, classes: int, dropout: float) -> StockHead:
    config, width = encoder.backbone.config, encoder.width
    if config.model_type == "distilbert":
        parts = nn.Linear(width, width), nn.ReLU(), nn.Dropout(dropout), nn.Linear(width, classes)
        return StockHead(*parts, places=("pre_classifier", "classifier"))
    if config.model_type == "modernbert":
        return StockHead(
            nn.Linear(width, width, config.classifier_bias),
            ACT2FN[config.classifier_activation],
            nn.LayerNorm(width, config.norm_eps, bias=config.norm_bias),
            nn.Dropout(dropout),
            nn.Linear(width, classes),
            places=("head.dense", "head.norm", "classifier"),
        )
    score = nn.Linear(width, classes)
    # A decoder's has no bias. This one stays 0 in training, and is there for `dfr` to fit.
    nn.init.zeros_(score.bias.requires_grad_(False))
    return StockHead(nn.Dropout(dropout), score, places=("score",))
