"""Dropout with cheap masks on CPU, where torch's own draws are a large part of a small model's step."""

import math

import numpy as np
import torch
from torch import nn
from torch.nn import functional

LEVELS = 2**16


def rate_of(module: nn.Module) -> float:
    """Where a model drops nothing, it has an `nn.Identity`."""
    return getattr(module, "p", 0.0) if module.training else 0.0


class CheapDropout:
    """Cuts four 16-bit draws from each word of a fast generator, which torch's generator seeds."""

    def __init__(self) -> None:
        self._bits = np.random.SFC64(int(torch.randint(2**62, ())))

    def __call__(
        self, module: nn.Module, values: torch.Tensor, plus: torch.Tensor | None = None
    ) -> torch.Tensor:
        rate = rate_of(module)
        if rate and values.is_cpu:
            mask = self.mask(rate, values.shape).to(values.dtype if plus is None else plus.dtype)
            return values * mask if plus is None else torch.addcmul(plus, values, mask)
        values = functional.dropout(values, rate) if rate else values
        return values if plus is None else values + plus

    def mask(self, rate: float, shape: tuple[int, ...]) -> torch.Tensor:
        size, threshold = math.prod(shape), round(rate * LEVELS)
        draws = self._bits.random_raw(-(-size // 4)).view(np.uint16)[:size]
        kept = (draws >= threshold).astype(np.float32)
        kept *= LEVELS / (LEVELS - threshold)
        return torch.from_numpy(kept.reshape(shape))
