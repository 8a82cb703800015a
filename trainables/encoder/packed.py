"""The fast forward pass of the common encoders.

Linear layers see no padding, layers above the last one read are skipped, and that last one is
computed for [CLS] alone.
"""

from typing import Any

import torch

from trainables.encoder.families import FAMILIES
from trainables.encoder.packing import Packing


def supports_packing(config: Any) -> bool:
    return config.model_type in FAMILIES and FAMILIES[config.model_type].fits(config)


def packed_features(backbone: Any, packing: Packing, layers: tuple[int, ...]) -> torch.Tensor:
    family, top = FAMILIES[backbone.config.model_type](backbone, packing), max(layers)
    hidden, firsts = family.embed(), {}
    for below in range(top):
        if below in layers or below == top - 1:
            firsts[below] = hidden.index_select(0, packing.starts)
        hidden = family.layer(below, hidden, firsts[below] if below == top - 1 else None)
    firsts[top] = hidden
    return torch.cat([firsts[number] for number in layers], dim=-1)
