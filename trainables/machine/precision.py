"""Chooses the type to compute in. The weights are always float32."""

from contextlib import AbstractContextManager, nullcontext

import torch

TYPES = {"fp32": torch.float32, "bf16": torch.bfloat16, "fp16": torch.float16}
AMPERE = 8


def compute_type(precision: str, device: torch.device) -> torch.dtype:
    if precision != "auto":
        return TYPES[precision]
    if device.type != "cuda":
        return torch.float32
    # Older GPUs, such as the T4, only emulate bf16.
    return torch.bfloat16 if torch.cuda.get_device_capability(device)[0] >= AMPERE else torch.float16


def autocast(precision: str, device: torch.device) -> AbstractContextManager[object]:
    if not torch.amp.is_autocast_available(device.type):
        return nullcontext()
    dtype = compute_type(precision, device)
    return torch.autocast(device.type, dtype, enabled=dtype != torch.float32)
