"""Llama and its kin over packed tokens, with or without LoRA."""

from typing import Any

import torch
from torch.nn import functional

from trainables.encoder.attention import Attention
from trainables.encoder.family import Family
from trainables.encoder.linear import BLOCK_ROWS
from trainables.encoder.packing import Packing


class Llama(Family):
    token = "last"
    takes_lora = True

    def __init__(self, backbone: Any, packing: Packing) -> None:
        super().__init__(backbone, packing)
        self.attention = Attention(backbone, packing, self.dropout, is_causal=True)
        self.ids, self.read = packing.ids, packing.ends
        cos, sin = backbone.rotary_emb(backbone.embed_tokens.weight, packing.positions[None])
        low, high = sin[0, :, None].chunk(2, dim=-1)
        self.cos, self.signed_sin = cos[0, :, None], torch.cat([-low, high], dim=-1)

    @classmethod
    def fits(cls, config: Any) -> bool:
        return getattr(config, "sliding_window", None) is None and getattr(config, "is_causal", True)

    def embed(self) -> torch.Tensor:
        return _in_whole_blocks(self.backbone.embed_tokens(self.ids))

    def layer(self, index: int, hidden: torch.Tensor, read: torch.Tensor | None) -> torch.Tensor:
        layer = self.backbone.layers[index]
        context = self._attend(layer.self_attn, _as_a_factor(layer.input_layernorm(hidden)))
        if read is None:
            context = _in_whole_blocks(context)
        else:
            context, hidden = context.index_select(0, self.read), read
        hidden = hidden + _product(layer.self_attn.o_proj, context)
        feed, normal = layer.mlp, _as_a_factor(layer.post_attention_layernorm(hidden))
        inner = feed.act_fn(_product(feed.gate_proj, normal)) * _product(feed.up_proj, normal)
        hidden = hidden + _product(feed.down_proj, inner)
        return self.backbone.norm(hidden) if index + 1 == self.config.num_hidden_layers else hidden

    def _attend(self, own: Any, hidden: torch.Tensor) -> torch.Tensor:
        query, key, value = (
            _product(part, hidden)[: len(self.ids)].unflatten(1, (-1, own.head_dim))
            for part in (own.q_proj, own.k_proj, own.v_proj)
        )
        if hasattr(own, "q_norm"):
            query, key = own.q_norm(query), own.k_norm(key)
        query, key = (self._rotated(part).to(value.dtype) for part in (query, key))
        # Several heads of queries share each key and value.
        shared = (
            part[:, :, None].expand(-1, -1, own.num_key_value_groups, -1).flatten(1) for part in (key, value)
        )
        rate = own.attention_dropout if own.training else 0.0
        return self.context_of(torch.cat([query.flatten(1), *shared], dim=1), rate).to(value.dtype)

    def context_of(self, projected: torch.Tensor, rate: float) -> torch.Tensor:
        return self.attention.of_projected(projected, rate)

    def _rotated(self, heads: torch.Tensor) -> torch.Tensor:
        return torch.addcmul(heads * self.cos, heads.roll(heads.shape[-1] // 2, -1), self.signed_sin)


def _in_whole_blocks(rows: torch.Tensor) -> torch.Tensor:
    """Once, or each linear layer would copy its input to add these rows of zeros."""
    return functional.pad(rows, (0, 0, 0, -len(rows) % BLOCK_ROWS)) if rows.is_cpu else rows


def _as_a_factor(rows: torch.Tensor) -> torch.Tensor:
    """Autocast would cast it again for each product."""
    kind = rows.device.type
    is_cast = torch.amp.is_autocast_available(kind) and torch.is_autocast_enabled(kind)
    return rows.to(torch.get_autocast_dtype(kind)) if is_cast else rows


def _product(layer: Any, rows: torch.Tensor) -> torch.Tensor:
    """An adapter adds to its layer's result in place. PEFT makes five passes over it, in float32."""
    if not hasattr(layer, "lora_A") or layer.disable_adapters or layer.merged:
        return layer(rows)
    result = layer.base_layer(rows)
    for name in layer.active_adapters:
        down, up = (part[name].weight.to(result.dtype) for part in (layer.lora_A, layer.lora_B))
        result.addmm_(rows.to(result.dtype) @ down.T, up.T, alpha=layer.scaling[name])
    return result
