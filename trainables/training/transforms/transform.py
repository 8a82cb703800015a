"""The moments at which a transform may change a model."""

import torch

from search_spaces import TrainingConfig
from trainables.classifier import Classifier
from trainables.data.tokens import TokenisedRows
from trainables.encoder.encoder import Encoder


class Transform:
    def applies_to(self, config: TrainingConfig) -> bool:
        raise NotImplementedError

    def on_loading(self, encoder: Encoder, config: TrainingConfig) -> None:
        """Before the system's classifier is built around it, to train or to predict."""

    def before_moving(self, model: Classifier, device: torch.device) -> None:
        """Once it is known where the model will compute."""

    def before_training(self, model: Classifier, rows: TokenisedRows) -> None:
        """Before the optimiser takes the weights."""

    def after_step(self, model: Classifier, learning_rate: float) -> None:
        pass

    def before_saving(self, model: Classifier) -> None:
        pass


class FastPath(Transform):
    """The same training in less time."""

    def applies_to(self, config: TrainingConfig) -> bool:
        return not config.plain_path
