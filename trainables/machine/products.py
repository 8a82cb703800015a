"""Chooses the back end for linear layers by a rule on the processor, so that a run can be repeated."""

from collections.abc import Callable
from typing import Literal

import torch
from torch.nn import functional

from trainables.machine.processor import this_processor

Backend = Literal["stock", "onednn", "emulated"]
# Takes what `functional.linear` takes.
Product = Callable[[torch.Tensor, torch.Tensor, torch.Tensor | None], torch.Tensor]


def backend_for(device: torch.device, dtype: torch.dtype, width: int) -> Backend:
    if device.type != "cpu":
        return "stock"
    if dtype == torch.bfloat16:
        return "onednn" if this_processor().has_bf16 else "emulated"
    if dtype == torch.float32 and this_processor().is_slow_in_mkl(width) and has_onednn_linear():
        return "onednn"
    return "stock"


def product_of(backend: Backend, dtype: torch.dtype) -> Product:
    if backend == "emulated":
        return _in_float32
    # torch's own bf16 product is oneDNN's.
    return _onednn_linear if backend == "onednn" and dtype == torch.float32 else functional.linear


def has_onednn_linear() -> bool:
    return hasattr(torch.ops.mkldnn, "_linear_pointwise")


def _onednn_linear(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    return torch.ops.mkldnn._linear_pointwise(rows, weight, bias, "none", [], "")


def _in_float32(rows: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None) -> torch.Tensor:
    """As bf16 instructions do: bf16 factors and float32 sums. torch's own fallback is many times slower."""
    result = functional.linear(rows.float(), weight.float(), None if bias is None else bias.float())
    return result.to(rows.dtype)
