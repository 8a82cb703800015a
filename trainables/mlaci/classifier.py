"""MLA-CI's model: a validity head and a plausibility adversary over the features of several layers."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from search_spaces.mlaci import MlaciConfig
from trainables.classifier import Batch, Classifier, Output, own_random_stream
from trainables.data.tokens import TokenisedRows
from trainables.encoder.encoder import Encoder
from trainables.inference import infer
from trainables.losses import ReverseGradient, focal_loss
from trainables.mlaci.formal.classifier import FormalClassifier
from trainables.mlaci.heads import authors_head, gelu_head
from trainables.mlaci.probe import probe_accuracy
from trainables.mlaci.schedules import lambda_share

PROBE_ROWS = 2_000


def feature_layers(depth: int) -> tuple[int, ...]:
    """The paper's 2, 6 and 11 of 12, scaled to distinct layers of any depth."""
    early = max(1, round(depth / 6))
    middle = max(early + 1, depth // 2)
    late = max(middle + 1, depth - 1)
    return tuple(layer for layer in (early, middle, late) if layer <= depth)


class MlaciClassifier(Classifier[MlaciConfig]):
    def __init__(self, encoder: Encoder, config: MlaciConfig, classes: int, seed: int) -> None:
        self.layers = feature_layers(encoder.depth) if config.multilayer else (encoder.depth,)
        super().__init__(encoder, config, classes, seed)
        self.adversary = None
        if config.adversary_lambda > 0:
            widths = (config.adversary_width or encoder.width,) * config.adversary_depth
            if config.authors_widths and not config.shapes_its_adversary:
                widths = config.authors_widths
            with own_random_stream(seed, "adversary"):
                self.adversary = self._perceptron(widths, 2)

    @classmethod
    def for_config(cls, config: MlaciConfig) -> type[Classifier[MlaciConfig]]:
        return FormalClassifier if config.logic_head else cls

    def build_head(self, classes: int) -> nn.Module:
        return self._perceptron(self.config.authors_widths or (self.encoder.width,), classes)

    def _perceptron(self, widths: tuple[int, ...], outputs: int) -> nn.Module:
        build = authors_head if self.config.authors_widths else gelu_head
        return build(self.encoder.width * len(self.layers), widths, outputs, self.config.dropout)

    def forward(self, batch: Batch) -> Output:
        features = self.encoder(batch.sequences, self.layers)
        return Output(self.head(features), {"features": features})

    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        config = self.config
        loss = focal_loss(
            output.logits, batch.columns["label"], config.focal_gamma if config.focal_loss else 0
        )
        if self.adversary is None:
            return loss
        # The adversary draws its dropout last, so the rest of the step draws the same without it.
        strength = config.adversary_lambda * lambda_share(config.lambda_schedule, batch.progress)
        guess = self.adversary(ReverseGradient.apply(output.extras["features"], strength))
        weight = strength if config.lambda_scales == "both" else 1.0
        return loss + weight * functional.cross_entropy(guess, batch.columns["plausible"])

    @torch.no_grad()
    def diagnose(self, train: TokenisedRows, validation: TokenisedRows) -> dict[str, float]:
        originals = np.flatnonzero(train.columns["original"])[:PROBE_ROWS]
        known = infer(self, train, originals).extras["features"]
        unseen, plausible = infer(self, validation).extras["features"], validation.columns["plausible"]
        figures = {
            "probe_accuracy": probe_accuracy(
                known.numpy(), train.columns["plausible"][originals], unseen.numpy(), plausible
            )
        }
        if self.adversary is not None:
            guesses = self.adversary(unseen.to(self.encoder.backbone.device)).argmax(-1).cpu().numpy()
            figures["adversary_accuracy"] = 100 * float(np.mean(guesses == plausible))
        return figures
