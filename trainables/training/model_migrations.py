"""Opens kept models of earlier formats. Their files are never changed."""

from pathlib import Path

from safetensors.torch import load_file
from torch import Tensor

from trainables.encoder.encoder import Encoder


def from_format_1(encoder: Encoder, folder: Path) -> dict[str, Tensor]:
    """Its adapters' tensors were saved among the encoder's, and the packed path ignored them in training."""
    encoder.passes_over_changes = True
    stored = load_file(folder / "model.safetensors")
    return {f"encoder.backbone.{name}": tensor for name, tensor in stored.items()}
