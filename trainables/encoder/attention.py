"""Self-attention over packed tokens, for every token or for [CLS] alone."""

from typing import Any, NamedTuple

import torch
from torch import nn
from torch.nn import functional

from trainables.encoder.dropout import CheapDropout, rate_of
from trainables.encoder.linear import linear, refuse_second_derivatives
from trainables.encoder.packing import Packing
from trainables.machine.processor import this_processor


class Projections(NamedTuple):
    """A layer's attention, under the names that BERT's module has."""

    query: nn.Linear
    key: nn.Linear
    value: nn.Linear
    dropout: nn.Module


class Attention:
    def __init__(
        self,
        backbone: Any,
        packing: Packing,
        dropout: CheapDropout,
        window: int | None = None,
        is_causal: bool = False,
    ) -> None:
        """A token sees those at most `window` places from it."""
        self.packing, self.dropout = packing, dropout
        self.heads: int = backbone.config.num_attention_heads
        # Under LoRA the weights may be in 16 bits, and the softmax is not.
        dtype = torch.promote_types(backbone.get_input_embeddings().weight.dtype, torch.float32)
        self.mask = packing.key_mask(dtype, window, is_causal)

    def for_all(self, module: Any, hidden: torch.Tensor) -> torch.Tensor:
        parts = (module.query, module.key, module.value)
        weight, bias = torch.cat([part.weight for part in parts]), torch.cat([part.bias for part in parts])
        return self.of_projected(linear(hidden, weight, bias), rate_of(module.dropout))

    def of_projected(self, projected: torch.Tensor, rate: float) -> torch.Tensor:
        """Each token's row holds its query, key and value, side by side."""
        packing = self.packing
        if projected.is_cpu:
            shape = (packing.count * self.heads, packing.longest, packing.longest)
            kept = self.dropout.mask(rate, shape) if rate else None
            if projected.dtype != torch.bfloat16 or not this_processor().has_bf16:
                projected = projected.to(self.mask.dtype)
            with torch.autocast("cpu", enabled=False):
                return _AttendOnCpu.apply(projected, self, kept)
        query, key, value = packing.pad(projected, self.heads, 3).chunk(3)
        mask = self.mask.to(query.dtype)
        return packing.pack(functional.scaled_dot_product_attention(query, key, value, mask, rate))

    def for_first(self, module: Any, hidden: torch.Tensor, first: torch.Tensor) -> torch.Tensor:
        """With one query a sequence, the key and value weights can act on it, not on every token."""
        heads, (count, width) = self.heads, first.shape
        tokens = self.packing.pad(hidden).view(count, -1, width)
        query = module.query(first).view(count, heads, -1)
        probe = query.transpose(0, 1).bmm(module.key.weight.view(heads, -1, width)).transpose(0, 1)
        # The keys' bias moves all scores alike. It takes part so that it has a gradient, and so decays.
        mask = torch.add(self.mask[:, 0], module.key.bias[0], alpha=0)
        scores = torch.baddbmm(mask, probe, tokens.mT, alpha=query.shape[2] ** -0.5)
        weights = self.dropout(module.dropout, scores.softmax(-1))
        mixed = weights.bmm(tokens).transpose(0, 1)
        context = mixed.bmm(module.value.weight.view(heads, -1, width).mT).transpose(0, 1)
        return torch.addcmul(context, weights.sum(-1, True), module.value.bias.view(heads, -1)).flatten(1)


class _AttendOnCpu(torch.autograd.Function):
    """One node in place of about twenty, which works in place where it can. Its softmax is never bf16."""

    @staticmethod
    def forward(
        ctx: Any, projected: torch.Tensor, attention: Attention, kept: torch.Tensor | None
    ) -> torch.Tensor:
        packing, heads = attention.packing, attention.heads
        size = projected.shape[1] // (3 * heads)
        ctx.three, ctx.one, ctx.scale = packing.route(heads, 3), packing.route(heads), size**-0.5
        padded = (
            projected.reshape(-1, size).index_select(0, ctx.three.outward).view(3, -1, packing.longest, size)
        )
        query, key, value = padded
        scores = query.bmm(key.mT).to(attention.mask.dtype)
        by_sequence = scores.view(packing.count, heads, packing.longest, -1)
        torch.add(attention.mask, by_sequence, alpha=ctx.scale, out=by_sequence)
        weights = scores.softmax(-1)
        dropped = weights if kept is None else torch.mul(weights, kept, out=scores)
        ctx.save_for_backward(padded, weights, dropped)
        context = dropped.to(value.dtype).bmm(value)
        return context.view(-1, size).index_select(0, ctx.one.back).view(len(projected), -1)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        refuse_second_derivatives()
        padded, weights, dropped = ctx.saved_tensors
        (query, key, value), size, result = padded, padded.shape[-1], torch.empty_like(padded)
        of_context = torch.zeros_like(query)
        of_context.view(-1, size).index_copy_(0, ctx.one.back, gradient.reshape(-1, size))
        torch.bmm(dropped.to(value.dtype).mT.contiguous(), of_context, out=result[2])
        # Through the dropout and the softmax at once.
        of_scores = of_context.bmm(value.mT).to(weights.dtype).mul_(dropped)
        of_scores = (
            of_scores.addcmul_(weights, of_scores.sum(-1, True), value=-1).mul_(ctx.scale).to(value.dtype)
        )
        torch.bmm(of_scores, key, out=result[0])
        torch.bmm(of_scores.mT.contiguous(), query, out=result[1])
        return result.view(-1, size).index_select(0, ctx.three.back).view(len(gradient), -1), None, None
