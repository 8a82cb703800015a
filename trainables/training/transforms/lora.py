"""LoRA (Hu et al. 2022) through PEFT, on every linear layer of the encoder."""

from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from search_spaces import TrainingConfig
from trainables.classifier import Classifier
from trainables.encoder.encoder import Encoder
from trainables.machine.precision import compute_type
from trainables.training.transforms.transform import Transform

LINEAR = (nn.Linear, Conv1D)


class Lora(Transform):
    def applies_to(self, config: TrainingConfig) -> bool:
        return config.uses_lora

    def on_loading(self, encoder: Encoder, config: TrainingConfig) -> None:
        import peft

        # No gradient reaches the pooler: a head only starts from its weights.
        layers = {
            name: layer
            for name, layer in encoder.backbone.named_modules()
            if isinstance(layer, LINEAR) and "pooler" not in name
        }
        adapters = peft.LoraConfig(
            r=config.lora_rank,
            lora_alpha=config.lora_alpha,  # type: ignore[arg-type]
            target_modules=list(layers),
            fan_in_fan_out=any(isinstance(layer, Conv1D) for layer in layers.values()),
        )
        peft.inject_adapter_in_model(adapters, encoder.backbone)

    def before_moving(self, model: Classifier, device: torch.device) -> None:
        dtype = compute_type(model.config.inference_precision, device)
        for layer in model.encoder.backbone.modules():
            if isinstance(layer, (*LINEAR, nn.Embedding)) and not layer.weight.requires_grad:
                layer.to(dtype)


def merged_state(backbone: Any) -> dict[str, torch.Tensor]:
    """The weights under their stock names, with each adapter added to its layer's."""
    state = {
        name.replace(".base_layer.", "."): tensor
        for name, tensor in backbone.state_dict().items()
        if ".lora_" not in name
    }
    for name, layer in backbone.named_modules():
        for adapter in getattr(layer, "lora_A", ()):
            state[f"{name}.weight"] = state[f"{name}.weight"] + layer.get_delta_weight(adapter).detach()
    return state
