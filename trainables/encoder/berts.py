"""Each encoder's embedding and layer, over packed tokens and the stock module's own weights."""

from typing import Any

import torch

from trainables.encoder.attention import Attention, Projections
from trainables.encoder.disentangled import DisentangledAttention
from trainables.encoder.dropout import rate_of
from trainables.encoder.family import Family, activate
from trainables.encoder.packing import Packing


class Bert(Family):
    attention_class: type[Attention] = Attention

    def __init__(self, backbone: Any, packing: Packing) -> None:
        super().__init__(backbone, packing)
        self.attention = self.attention_class(backbone, packing, self.dropout)

    def embed(self) -> torch.Tensor:
        tables, packing = self.backbone.embeddings, self.packing
        hidden = tables.word_embeddings(packing.ids)
        if getattr(tables, "token_type_embeddings", None) is not None:
            hidden = hidden + tables.token_type_embeddings.weight.index_select(0, packing.types)
        if tables.position_embeddings is not None:
            hidden = hidden + tables.position_embeddings.weight.index_select(0, self.positions())
        if getattr(tables, "embed_proj", None) is not None:
            hidden = tables.embed_proj(hidden)
        hidden = self.dropout(tables.dropout, tables.LayerNorm(hidden))
        return (
            self.backbone.embeddings_project(hidden)
            if hasattr(self.backbone, "embeddings_project")
            else hidden
        )

    def positions(self) -> torch.Tensor:
        return self.packing.positions

    def layer(self, index: int, hidden: torch.Tensor, first: torch.Tensor | None) -> torch.Tensor:
        layer = self.backbone.encoder.layer[index]
        context, hidden = self.attend(layer.attention.self, hidden, first)
        hidden = self._add_and_normalise(layer.attention.output, context, hidden)
        widen = layer.intermediate
        inner = activate(widen.intermediate_act_fn, widen.dense(hidden))
        return self._add_and_normalise(layer.output, inner, hidden)

    def attend(
        self, module: Any, hidden: torch.Tensor, first: torch.Tensor | None
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """The context, and the rows that it is for."""
        if first is None:
            return self.attention.for_all(module, hidden), hidden
        return self.attention.for_first(module, hidden, first), first

    def _add_and_normalise(self, block: Any, inner: torch.Tensor, residual: torch.Tensor) -> torch.Tensor:
        return block.LayerNorm(self.dropout(block.dropout, block.dense(inner), plus=residual))


class Roberta(Bert):
    def positions(self) -> torch.Tensor:
        return self.packing.positions + self.config.pad_token_id + 1


class Deberta(Bert):
    attention_class = DisentangledAttention

    @classmethod
    def fits(cls, config: Any) -> bool:
        return (
            getattr(config, "relative_attention", False)
            and getattr(config, "share_att_key", False)
            and sorted(config.pos_att_type or []) == ["c2p", "p2c"]
            and not getattr(config, "conv_kernel_size", 0)
        )


class DistilBert(Bert):
    def layer(self, index: int, hidden: torch.Tensor, first: torch.Tensor | None) -> torch.Tensor:
        layer = self.backbone.transformer.layer[index]
        own, feed = layer.attention, layer.ffn
        context, hidden = self.attend(
            Projections(own.q_lin, own.k_lin, own.v_lin, own.dropout), hidden, first
        )
        hidden = layer.sa_layer_norm(own.out_lin(context) + hidden)
        inner = activate(feed.activation, feed.lin1(hidden))
        return layer.output_layer_norm(self.dropout(feed.dropout, feed.lin2(inner), plus=hidden))


class ModernBert(Family):
    def __init__(self, backbone: Any, packing: Packing) -> None:
        super().__init__(backbone, packing)
        windows = {"full_attention": None, "sliding_attention": self.config.sliding_window}
        kinds, like = set(self.config.layer_types), backbone.final_norm.weight
        self.attention = {kind: Attention(backbone, packing, self.dropout, windows[kind]) for kind in kinds}
        self.angles = {kind: backbone.rotary_emb(like, packing.positions[None], kind) for kind in kinds}

    def embed(self) -> torch.Tensor:
        tables = self.backbone.embeddings
        return self.dropout(tables.drop, tables.norm(tables.tok_embeddings(self.packing.ids)))

    def layer(self, index: int, hidden: torch.Tensor, first: torch.Tensor | None) -> torch.Tensor:
        layer, kind = self.backbone.layers[index], self.config.layer_types[index]
        own, feed = layer.attn, layer.mlp
        projected = self._rotated(own.Wqkv(layer.attn_norm(hidden)), *self.angles[kind])
        context = self.attention[kind].of_projected(projected, rate_of(own.out_drop))
        if first is not None:
            context, hidden = context.index_select(0, self.packing.starts), first
        hidden = self.dropout(own.out_drop, own.Wo(context), plus=hidden)
        inner, gate = feed.Wi(layer.mlp_norm(hidden)).chunk(2, dim=-1)
        inner = activate(feed.act, inner) * gate
        hidden = hidden + feed.Wo(self.dropout(feed.drop, inner))
        return self.backbone.final_norm(hidden) if index + 1 == self.config.num_hidden_layers else hidden

    def _rotated(self, projected: torch.Tensor, cos: torch.Tensor, sin: torch.Tensor) -> torch.Tensor:
        """Turns the queries and keys by their positions, and leaves the values."""
        heads, count = self.config.num_attention_heads, len(projected)
        turned, value = projected.view(count, 3 * heads, -1).split([2 * heads, heads], dim=1)
        cos, sin, (low, high) = cos.view(count, 1, -1), sin.view(count, 1, -1), turned.chunk(2, dim=-1)
        turned = torch.addcmul(turned * cos, torch.cat([-high, low], dim=-1), sin)
        return torch.cat([turned.to(value.dtype), value], dim=1).flatten(1)
