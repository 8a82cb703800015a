"""Tunes how this process reclaims memory."""

import atexit
import ctypes
import gc
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
# The largest threshold that glibc accepts.
LARGEST_BLOCK_ON_THE_HEAP = 32 * 1024**2
FREE_BYTES_KEPT = 1024**3
OBJECTS_BETWEEN_COLLECTIONS = 100_000


def collect_garbage_rarely() -> None:
    """Our libraries are millions of objects, which Python would search often at import, and again at exit."""
    gc.set_threshold(OBJECTS_BETWEEN_COLLECTIONS)
    atexit.register(gc.freeze)


def keep_freed_memory() -> None:
    """Stops glibc from handing each step's tensors back to the system and faulting them in again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, LARGEST_BLOCK_ON_THE_HEAP)
        libc.mallopt(M_TRIM_THRESHOLD, FREE_BYTES_KEPT)
