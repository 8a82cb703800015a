"""What the packed path asks of a family of models."""

from collections.abc import Callable
from typing import Any, ClassVar

import torch

from trainables.encoder.dropout import CheapDropout
from trainables.encoder.kinds import Token
from trainables.encoder.packing import Packing


def activate(activation: Callable[[torch.Tensor], torch.Tensor], values: torch.Tensor) -> torch.Tensor:
    """On CPU, GELU builds a kernel for each shape of contiguous input, and each batch has a new shape."""
    return activation(values.T).T if values.is_cpu else activation(values)


class Family:
    """One forward pass."""

    # The one that stands for the text.
    token: ClassVar[Token] = "first"
    takes_lora: ClassVar[bool] = False

    def __init__(self, backbone: Any, packing: Packing) -> None:
        self.backbone, self.config, self.packing = backbone, backbone.config, packing
        self.dropout = CheapDropout()

    @classmethod
    def fits(cls, config: Any) -> bool:
        return not getattr(config, "is_decoder", False)

    def embed(self) -> torch.Tensor:
        raise NotImplementedError

    def layer(self, index: int, hidden: torch.Tensor, read: torch.Tensor | None, /) -> torch.Tensor:
        """Given `read`, the rows of `hidden` that stand for the texts, it computes those rows alone."""
        raise NotImplementedError
