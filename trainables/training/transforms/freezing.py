"""Trains the head alone, on features that have no dropout."""

from search_spaces import TrainingConfig
from trainables.classifier import Classifier, is_a_users
from trainables.data.tokens import TokenisedRows
from trainables.encoder.encoder import Encoder
from trainables.encoder.frozen_features import FrozenFeatures
from trainables.machine.device import tokens_per_batch
from trainables.training.transforms.transform import FastPath, Transform


class Freezing(Transform):
    def applies_to(self, config: TrainingConfig) -> bool:
        return config.freezes_the_encoder

    def on_loading(self, encoder: Encoder, config: TrainingConfig) -> None:
        encoder.requires_grad_(False)
        encoder.has_dropout = False


class FeaturesOnce(FastPath):
    def applies_to(self, config: TrainingConfig) -> bool:
        return super().applies_to(config) and config.freezes_the_encoder

    def before_training(self, model: Classifier, rows: TokenisedRows) -> None:
        # A user's code may unfreeze a layer, hook into one, or encode other tokens than the rows'.
        if not any(map(is_a_users, (model.forward, model.loss, type(model).__init__))):
            encoder = model.encoder
            tokens = tokens_per_batch(encoder.backbone.device, encoder.width)
            encoder.frozen_features = FrozenFeatures(encoder.compute, rows, tokens)
