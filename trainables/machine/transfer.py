"""Takes a step's arrays to the device in one copy, which a GPU makes while it computes."""

from collections.abc import Sequence

import numpy as np
import torch

# Each array starts at a multiple of the widest type's size.
ALIGNMENT = 8


def to_device(arrays: Sequence[np.ndarray], device: torch.device) -> list[torch.Tensor]:
    tensors = [torch.from_numpy(array) for array in arrays]
    return tensors if device.type == "cpu" else in_one_copy(tensors, device)


def in_one_copy(tensors: Sequence[torch.Tensor], device: torch.device) -> list[torch.Tensor]:
    starts = np.cumsum([0, *(each.nbytes + -each.nbytes % ALIGNMENT for each in tensors)]).tolist()

    def parts_of(whole: torch.Tensor) -> list[torch.Tensor]:
        return [
            whole[start : start + each.nbytes].view(each.dtype).view(each.shape)
            for start, each in zip(starts, tensors, strict=False)
        ]

    staged = torch.empty(starts[-1], dtype=torch.uint8)
    for part, tensor in zip(parts_of(staged), tensors, strict=True):
        part.copy_(tensor)
    if device.type == "cuda":
        staged = staged.pin_memory()
    # `data` has a version of its own, or autograd would take a change to one part for a change to all.
    return [part.data for part in parts_of(staged.to(device, non_blocking=True))]
