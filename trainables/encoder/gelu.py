"""GELU over any number of tokens, in a few shapes.

On CPU, torch compiles a kernel for each shape that it meets, which takes several times as long as running
it, and nearly every packed batch has a new number of tokens.
"""

from typing import Any

import torch

BLOCK_ROWS = 32


def _blocks(rows: int) -> tuple[slice, slice]:
    """The whole blocks, and the last rows as one more block, which may overlap them."""
    return slice(rows - rows % BLOCK_ROWS), slice(-BLOCK_ROWS, None)


class _BlockGelu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: torch.Tensor) -> torch.Tensor:
        ctx.save_for_backward(values)
        result = torch.empty_like(values)
        for rows in _blocks(len(values)):
            torch.ops.aten.gelu.out(values[rows], out=result[rows])
        return result

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> torch.Tensor:
        (values,) = ctx.saved_tensors
        result = torch.empty_like(values)
        for rows in _blocks(len(values)):
            torch.ops.aten.gelu_backward.grad_input(gradient[rows], values[rows], grad_input=result[rows])
        return result


def expand(intermediate: Any, activation: Any, hidden: torch.Tensor) -> torch.Tensor:
    """The first half of a layer's feed-forward part."""
    if activation == "gelu" and hidden.is_cpu and len(hidden) > BLOCK_ROWS:
        return _BlockGelu.apply(intermediate.dense(hidden))
    return intermediate(hidden)
