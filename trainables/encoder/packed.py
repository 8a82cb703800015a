"""The fast forward pass of the common models.

Linear layers see no padding, layers above the last one read are skipped, and that last one is
computed for the token that is read alone.
"""

from typing import Any

import torch

from trainables.encoder.berts import Bert, Deberta, DistilBert, ModernBert, Roberta
from trainables.encoder.decoders import Llama
from trainables.encoder.family import Family
from trainables.encoder.packing import Packing

FAMILIES: dict[str, type[Family]] = {
    "bert": Bert,
    "electra": Bert,
    "roberta": Roberta,
    "xlm-roberta": Roberta,
    "deberta-v2": Deberta,
    "distilbert": DistilBert,
    "modernbert": ModernBert,
    **dict.fromkeys(("llama", "mistral", "qwen2", "qwen3"), Llama),
}


def family_of(config: Any) -> type[Family] | None:
    family = FAMILIES.get(config.model_type)
    return family if family and family.fits(config) else None


def packed_features(backbone: Any, packing: Packing, layers: tuple[int, ...]) -> torch.Tensor:
    family, top = FAMILIES[backbone.config.model_type](backbone, packing), max(layers)
    hidden, read, places = family.embed(), {}, packing.starts if family.token == "first" else packing.ends
    for below in range(top):
        if below in layers or below == top - 1:
            read[below] = hidden.index_select(0, places)
        hidden = family.layer(below, hidden, read[below] if below == top - 1 else None)
    read[top] = hidden if top else hidden.index_select(0, places)
    return torch.cat([read[number] for number in layers], dim=-1)
