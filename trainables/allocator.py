"""Stops glibc from handing each step's tensors back to the system and faulting them in again."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# The largest threshold that glibc accepts.
LARGEST_BLOCK_ON_THE_HEAP = 32 * 1024**2
FREE_BYTES_KEPT = 1024**3


def keep_freed_memory() -> None:
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK_ON_THE_HEAP)
        libc.mallopt(M_TRIM_THRESHOLD, FREE_BYTES_KEPT)
