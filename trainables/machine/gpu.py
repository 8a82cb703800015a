"""What makes a trial a safe neighbour on a GPU, and its seed repeat there."""

import os
import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import torch

# CUDA's context and libraries, which torch's allocator does not count.
BYTES_BESIDE_THE_ALLOCATOR = 1024**3
SECONDS_FOR_THE_DRIVER = 30


def cap_memory(share: float) -> None:
    """Ray's fractions only count trials, so one could take the memory of all."""
    if share < 1:
        outside = BYTES_BESIDE_THE_ALLOCATOR / torch.cuda.get_device_properties(0).total_memory
        torch.cuda.set_per_process_memory_fraction(max(share - outside, share / 2))


def bytes_to_share() -> int:
    """What is free on this process's GPU. In exclusive-process mode it takes one trial, so that is 0."""
    if program := shutil.which("nvidia-smi"):
        query = [program, "--query-gpu=compute_mode", "--format=csv,noheader"]
        modes = subprocess.run(query, capture_output=True, text=True, timeout=SECONDS_FOR_THE_DRIVER).stdout
        if "Exclusive" in modes:
            return 0
    return torch.cuda.mem_get_info()[0]


@contextmanager
def deterministic_kernels() -> Iterator[None]:
    """Strictly, because attention only takes its deterministic kernel where it may not just warn."""
    # Older builds of torch refuse a deterministic product without it.
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    settings: Any = torch.utils.deterministic
    mode, fills = torch.get_deterministic_debug_mode(), settings.fill_uninitialized_memory
    torch.set_deterministic_debug_mode("error")
    # It would write every new tensor once more, and nothing here reads one before it is written.
    settings.fill_uninitialized_memory = False
    try:
        yield
    finally:
        torch.set_deterministic_debug_mode(mode)
        settings.fill_uninitialized_memory = fills


def lacks_a_deterministic_kernel(error: Exception) -> bool:
    return "does not have a deterministic implementation" in str(error)
