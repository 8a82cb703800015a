"""Self-attention over packed tokens, for every token or for [CLS] alone."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch.nn import functional

from trainables.encoder.dropout import CheapDropout
from trainables.encoder.packing import Packing


class Attention:
    def __init__(self, backbone: Any, packing: Packing, dropout: CheapDropout, dtype: torch.dtype) -> None:
        self.packing, self.dropout = packing, dropout
        self.heads: int = backbone.config.num_attention_heads
        # [sequences, 1, keys], to add to the scores.
        self.mask = torch.zeros_like(packing.real, dtype=dtype).masked_fill_(~packing.real, -torch.inf)[
            :, None
        ]

    def for_all(self, module: Any, hidden: torch.Tensor) -> torch.Tensor:
        query, key, value = (self._by_head(part(hidden)) for part in (module.query, module.key, module.value))
        mask = self.mask[:, None]
        if hidden.is_cpu:
            scores = torch.add(mask, query @ key.mT, alpha=module.scaling)
            context = self.dropout(module.dropout, scores.softmax(-1)) @ value
        else:
            rate = module.dropout.p if module.training else 0.0
            context = functional.scaled_dot_product_attention(query, key, value, mask.to(query.dtype), rate)
        return self.packing.pack(context)

    def for_first(self, module: Any, hidden: torch.Tensor, first: torch.Tensor) -> torch.Tensor:
        """With one query a sequence, the key and value weights can act on it, not on every token."""
        by_head = (self.heads, -1)
        tokens = self.packing.pad(hidden).squeeze(1)
        query = module.query(first).unflatten(1, by_head) * module.scaling
        probe = torch.einsum("bhd,hdw->bhw", query, module.key.weight.unflatten(0, by_head))
        offset = (query * module.key.bias.unflatten(0, by_head)).sum(-1, keepdim=True)
        weights = self.dropout(module.dropout, (probe @ tokens.mT + offset + self.mask).softmax(-1))
        context = torch.einsum("bhw,hdw->bhd", weights @ tokens, module.value.weight.unflatten(0, by_head))
        return (context + weights.sum(-1, keepdim=True) * module.value.bias.unflatten(0, by_head)).flatten(1)

    def _by_head(self, packed: torch.Tensor) -> torch.Tensor:
        return self.packing.pad(packed, self.heads)


class DisentangledAttention(Attention):
    """DeBERTa's, with only the relative positions that the batch's longest sequence can reach."""

    def __init__(self, backbone: Any, packing: Packing, dropout: CheapDropout, dtype: torch.dtype) -> None:
        super().__init__(backbone, packing, dropout, dtype)
        encoder = backbone.encoder
        reach, self.row_of = _relative_rows(
            packing.longest, encoder.position_buckets, encoder.max_relative_positions, packing.ids.device
        )
        self.relative = encoder.get_rel_embedding()[reach]

    def for_all(self, module: Any, hidden: torch.Tensor) -> torch.Tensor:
        return self.packing.pack(self._attend(module, hidden, self._by_head(module.query_proj(hidden))))

    def for_first(self, module: Any, hidden: torch.Tensor, first: torch.Tensor) -> torch.Tensor:
        query = module.query_proj(first)
        return self._attend(module, hidden, query.unflatten(1, (self.heads, 1, -1))).flatten(1)

    def _attend(self, module: Any, hidden: torch.Tensor, query: torch.Tensor) -> torch.Tensor:
        key, value = self._by_head(module.key_proj(hidden)), self._by_head(module.value_proj(hidden))
        relative = self.dropout(module.pos_dropout, self.relative)
        rows = self.row_of[: query.shape[2]].expand(len(query), self.heads, -1, -1)

        def against_positions(content: torch.Tensor, positions: torch.Tensor) -> torch.Tensor:
            return torch.einsum("bhld,rhd->bhlr", content, positions.unflatten(1, (self.heads, -1)))

        # The stock module takes this root in float32, whatever the weights are.
        scale = 1 / float(np.sqrt(np.float32(3 * query.shape[-1])))
        # Scaled before the products, which could otherwise overflow fp16.
        query = query * scale
        scores = query @ key.mT
        scores = scores + against_positions(query, module.key_proj(relative)).gather(-1, rows)
        scores = scores + against_positions(key, module.query_proj(relative) * scale).gather(-1, rows.mT).mT
        weights = (scores + self.mask[:, None]).softmax(-1)
        return self.dropout(module.dropout, weights) @ value


@lru_cache(maxsize=512)
def _relative_rows(
    length: int, buckets: int, farthest: int, device: torch.device
) -> tuple[slice, torch.Tensor]:
    """The part of the relative table in use, and the row within it for each query and key."""
    from transformers.models.deberta_v2.modeling_deberta_v2 import build_relative_position

    span, shape = buckets if buckets > 0 else farthest, torch.empty(length, 0)
    rows = (build_relative_position(shape, shape, buckets, farthest)[0] + span).clamp(0, 2 * span - 1)
    first = int(rows.min())
    return slice(first, int(rows.max()) + 1), (rows - first).to(device)
