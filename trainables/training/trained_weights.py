"""What checkpoints and kept models hold. Where the base model stays as it is, they leave it out."""

from collections.abc import Mapping

import torch

from trainables.classifier import Classifier


def trained_weights(model: Classifier) -> dict[str, torch.Tensor]:
    left_out = _unchanged(model)
    return {name: tensor for name, tensor in model.state_dict().items() if name not in left_out}


def load_trained_weights(model: Classifier, weights: Mapping[str, torch.Tensor]) -> None:
    state = model.state_dict()
    model.load_state_dict({name: state[name] for name in _unchanged(model)} | dict(weights))


def _unchanged(model: Classifier) -> set[str]:
    if not model.config.keeps_the_base_model:
        return set()
    weights = model.encoder.named_parameters("encoder", remove_duplicate=False)
    return {name for name, weight in weights if not weight.requires_grad}
