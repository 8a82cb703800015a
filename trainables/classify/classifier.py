"""The usual head, which also shows its features to an adversary."""

import torch
from torch import nn

from search_spaces.classify import ClassifyConfig
from trainables.classifier import Batch, Classifier, Output
from trainables.encoder.stock_heads import stock_head


class FeatureClassifier(Classifier[ClassifyConfig]):
    def build_head(self, classes: int) -> nn.Module:
        if self.config.stock_head:
            return stock_head(self.encoder, classes, self.config.dropout)
        return super().build_head(classes)

    def forward(self, batch: Batch) -> Output:
        features = self.encoder(batch.sequences, (self.encoder.depth,))
        return Output(self.head(features), {"features": features} if torch.is_grad_enabled() else {})
