"""Dropout with cheap masks on CPU, where torch's own draws are a large part of a small model's step."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional

LEVELS = 2**16


class CheapDropout:
    """Cuts four 16-bit draws from each word of a fast generator, which torch's generator seeds."""

    def __init__(self) -> None:
        self._bits = np.random.SFC64(int(torch.randint(2**62, ())))

    def __call__(
        self, module: nn.Dropout, values: torch.Tensor, plus: torch.Tensor | None = None
    ) -> torch.Tensor:
        if not module.training or module.p == 0 or not values.is_cpu:
            values = functional.dropout(values, module.p, module.training)
            return values if plus is None else values + plus
        size, threshold = values.numel(), round(module.p * LEVELS)
        draws = self._bits.random_raw(-(-size // 4)).view(np.uint16)[:size]
        kept = (draws >= threshold).astype(np.float32)
        kept *= LEVELS / (LEVELS - threshold)
        mask = torch.from_numpy(kept).view(values.shape).to(values.dtype)
        return values * mask if plus is None else torch.addcmul(plus, values, mask)
