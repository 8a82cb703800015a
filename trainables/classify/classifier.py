"""The usual head, which also shows its features to an adversary."""

import torch

from search_spaces.classify import ClassifyConfig
from trainables.classifier import Batch, Classifier, Output


class FeatureClassifier(Classifier[ClassifyConfig]):
    def forward(self, batch: Batch) -> Output:
        features = self.encoder(batch.sequences, (self.encoder.depth,))
        return Output(self.head(features), {"features": features} if torch.is_grad_enabled() else {})
