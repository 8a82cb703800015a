"""DeBERTa's attention, with only the relative positions that the batch's longest sequence can reach."""

from functools import lru_cache
from typing import Any

import numpy as np
import torch

from trainables.encoder.attention import Attention
from trainables.encoder.dropout import CheapDropout
from trainables.encoder.packing import Packing


class DisentangledAttention(Attention):
    def __init__(self, backbone: Any, packing: Packing, dropout: CheapDropout) -> None:
        super().__init__(backbone, packing, dropout)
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
        weights = (scores + self.mask).softmax(-1)
        return self.dropout(module.dropout, weights) @ value

    def _by_head(self, packed: torch.Tensor) -> torch.Tensor:
        return self.packing.pad(packed, self.heads)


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
