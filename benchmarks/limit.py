"""What the processor can do at best, and how much of a step is matrix products."""

import re
import time
from collections.abc import Callable
from typing import Any

import torch
from torch.nn import functional

from trainables.machine.products import Product, has_onednn_linear, product_of

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")


def now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def matrix_rates(dtype: torch.dtype) -> dict[str, float]:
    """For each back end that PyTorch has for that type, its best operations a second over a few sizes."""
    products: dict[str, Product] = {"stock": functional.linear}
    if DEVICE.type == "cpu" and dtype == torch.float32 and has_onednn_linear():
        products["onednn"] = product_of("onednn", dtype)
    sizes = (4096, 8192) if DEVICE.type == "cuda" else (512, 1024, 1536)
    return {name: max(_rate(product, size, dtype) for size in sizes) for name, product in products.items()}


def _rate(product: Product, size: int, dtype: torch.dtype) -> float:
    matrix = torch.randn(size, size, device=DEVICE, dtype=dtype)
    return 2 * size**3 / min(_seconds(lambda: product(matrix, matrix, None)) for _ in range(10))


def _seconds(work: Callable[[], object]) -> float:
    started = now()
    work()
    return now() - started


def operations_per_token(model: Any) -> float:
    """In the linear layers that we run for every token, forward and backward."""
    encoder = model.encoder
    in_layers = sum(
        weight.numel()
        for name, weight in encoder.backbone.named_parameters()
        if weight.dim() == 2 and re.search(r"\.\d+\.", name)
    )
    # The last layer that is read runs for [CLS] alone.
    whole_layers = max(getattr(model, "layers", [encoder.depth])) - 1 if encoder.packed else encoder.depth
    return 6 * in_layers * whole_layers / encoder.depth
