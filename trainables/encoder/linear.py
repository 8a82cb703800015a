"""Linear layers that multiply, forward and backward, through the back end that suits the processor."""

from typing import Any

import torch
from torch import nn
from torch.nn import functional

from trainables.machine.products import Product, backend_for, product_of

# oneDNN builds a kernel for each shape, and nearly every packed batch has a new number of tokens.
BLOCK_ROWS = 32


def linear(inputs: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    dtype = torch.get_autocast_dtype("cpu") if torch.is_autocast_enabled("cpu") else weight.dtype
    backend = backend_for(inputs.device, dtype, min(weight.shape))
    if backend == "stock" or inputs.dim() < 2 or not inputs.numel():
        return functional.linear(inputs, weight, bias)
    with torch.autocast("cpu", enabled=False):
        rows = _Linear.apply(inputs.flatten(0, -2), weight, bias, product_of(backend, dtype), dtype)
    return rows if inputs.dim() == 2 else rows.view(*inputs.shape[:-1], -1)


class RoutedLinear(nn.Linear):
    def forward(self, inputs: torch.Tensor) -> torch.Tensor:
        return linear(inputs, self.weight, self.bias)


def route_linear_layers(model: nn.Module) -> None:
    """Their weights and names stay as they are."""
    for module in model.modules():
        if type(module) is nn.Linear:
            module.__class__ = RoutedLinear


def refuse_second_derivatives() -> None:
    """For a backward pass whose saved tensors have no graph."""
    if torch.is_grad_enabled():
        raise RuntimeError("The fast paths have no second derivatives. Give --set plain_path=true.")


class _Linear(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any,
        rows: torch.Tensor,
        weight: torch.Tensor,
        bias: torch.Tensor | None,
        product: Product,
        dtype: torch.dtype,
    ) -> torch.Tensor:
        blocks, weight = _in_whole_blocks(rows, dtype), weight.to(dtype)
        ctx.save_for_backward(blocks if ctx.needs_input_grad[1] else None, weight)
        ctx.product = product
        # Detached, or autograd would take the slice for a view and forbid a later change in place.
        return product(blocks, weight, None if bias is None else bias.to(dtype))[: len(rows)].detach()

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
        refuse_second_derivatives()
        rows, weight = ctx.saved_tensors
        for_rows, for_weight, for_bias, *_ = ctx.needs_input_grad
        blocks = _in_whole_blocks(gradient, weight.dtype)
        return (
            ctx.product(blocks, weight.T, None)[: len(gradient)] if for_rows else None,
            ctx.product(blocks.T, rows.T, None) if for_weight else None,
            gradient.sum(0) if for_bias else None,
            None,
            None,
        )


def _in_whole_blocks(rows: torch.Tensor, dtype: torch.dtype) -> torch.Tensor:
    """Rows of zeros are added, in the same pass that changes the type."""
    count = len(rows)
    if count < BLOCK_ROWS or count % BLOCK_ROWS == 0:
        return rows.to(dtype).contiguous()
    blocks = rows.new_empty(count + -count % BLOCK_ROWS, rows.shape[1], dtype=dtype)
    blocks[:count], blocks[count:] = rows, 0
    return blocks
