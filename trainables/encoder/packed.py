"""The forward pass of BERT, RoBERTa, ELECTRA and DeBERTa over the stock module's own weights.

Linear layers see no padding, layers above the last one read are skipped, and that last one is
computed for [CLS] alone.
"""

from typing import Any

import torch

from trainables.encoder.attention import Attention, DisentangledAttention
from trainables.encoder.dropout import CheapDropout
from trainables.encoder.gelu import expand
from trainables.encoder.packing import Packing

ROBERTAS = ("roberta", "xlm-roberta")


def supports_packing(config: Any) -> bool:
    if config.model_type == "deberta-v2":
        return (
            getattr(config, "relative_attention", False)
            and getattr(config, "share_att_key", False)
            and sorted(config.pos_att_type or []) == ["c2p", "p2c"]
            and not getattr(config, "conv_kernel_size", 0)
        )
    return config.model_type in ("bert", "electra", *ROBERTAS) and not config.is_decoder


def packed_features(backbone: Any, packing: Packing, layers: tuple[int, ...]) -> torch.Tensor:
    dropout = CheapDropout()
    hidden = _embed(backbone, packing, dropout)
    kind = DisentangledAttention if backbone.config.model_type == "deberta-v2" else Attention
    attention = kind(backbone, packing, dropout, hidden.dtype)

    def add_and_normalise(block: Any, inner: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
        return block.LayerNorm(dropout(block.dropout, block.dense(inner), plus=residual))

    top = max(layers)
    features: dict[int, torch.Tensor] = {}
    for number, layer in enumerate(backbone.encoder.layer[:top], start=1):
        if number < top:
            context = attention.for_all(layer.attention.self, hidden)
        else:
            first = features[top - 1] if top - 1 in features else hidden.index_select(0, packing.starts)
            context, hidden = attention.for_first(layer.attention.self, hidden, first), first
        hidden = add_and_normalise(layer.attention.output, context, hidden)
        inner = expand(layer.intermediate, backbone.config.hidden_act, hidden)
        hidden = add_and_normalise(layer.output, inner, hidden)
        if number in layers:
            features[number] = hidden.index_select(0, packing.starts) if number < top else hidden
    return torch.cat([features[number] for number in layers], dim=-1)


def _embed(backbone: Any, packing: Packing, dropout: CheapDropout) -> torch.Tensor:
    tables, config = backbone.embeddings, backbone.config
    hidden = tables.word_embeddings(packing.ids)
    if tables.token_type_embeddings is not None:
        hidden = hidden + tables.token_type_embeddings.weight.index_select(0, packing.types)
    if tables.position_embeddings is not None:
        first = config.pad_token_id + 1 if config.model_type in ROBERTAS else 0
        hidden = hidden + tables.position_embeddings.weight.index_select(0, packing.positions + first)
    if getattr(tables, "embed_proj", None) is not None:
        hidden = tables.embed_proj(hidden)
    hidden = dropout(tables.dropout, tables.LayerNorm(hidden))
    return backbone.embeddings_project(hidden) if hasattr(backbone, "embeddings_project") else hidden
