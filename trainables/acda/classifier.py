"""acda's model: the usual head, with the hybrid loss."""

import torch
from torch.nn import functional

from search_spaces.acda import AcdaConfig
from trainables.acda.losses import contrastive_loss
from trainables.classifier import Batch, Classifier, Output

LABEL_SMOOTHING = 0.1


class AcdaClassifier(Classifier[AcdaConfig]):
    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        config, labels = self.config, batch.columns["label"]
        likelihood = super().loss(output, batch)
        if not config.hybrid_loss or config.alpha == 1:
            return likelihood
        if config.second_term == "contrastive":
            second = contrastive_loss(output.logits, labels, batch.columns["bundle"])
        else:
            second = functional.cross_entropy(output.logits, labels, label_smoothing=LABEL_SMOOTHING)
        return config.alpha * likelihood + (1 - config.alpha) * second
