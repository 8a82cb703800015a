"""Carries out a job in this process, and turns whatever it raises into its last report."""

import gc
import re
import sys
import traceback
from bdb import BdbQuit
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

from trainables.worker.job import Job
from trainables.worker.results import Report

# In torch's allocator, in CUDA itself, or in cuBLAS or cuDNN, which have no exception of their own.
OUT_OF_GPU_MEMORY = re.compile(
    r"^(torch\.OutOfMemoryError|\S+ CUDA error: out of memory|\S.*_STATUS_ALLOC_FAILED)", re.M
)


def attempt(job: Job, node: str) -> Iterator[Report]:
    last = Report(finished=True, node=node)
    try:
        # Imported here, so that the driver can name this function without loading torch.
        from trainables.worker.trial import Trial

        yield from Trial(job).run()
    except BdbQuit:
        # Quitting a debugger interrupts the study. It is no failure of the run.
        raise KeyboardInterrupt from None
    except Exception as error:
        # Only text is kept, because an exception holds its frames, and so the model's memory.
        trace = traceback.format_exc()
        lacked = job.use_gpu and bool(OUT_OF_GPU_MEMORY.search(trace))
        last = replace(last, error=_reason(error), traceback=trace, lacked_gpu_memory=lacked)
    _free_memory(thoroughly=job.use_gpu or bool(last.error))
    yield last


def _reason(error: Exception) -> str:
    # When the disk is full, torch.save raises an error of its own over the one that says so.
    cause = error.__context__ if isinstance(error.__context__, OSError) else error
    return f"{type(cause).__name__}: {cause}"


def _free_memory(thoroughly: bool) -> None:
    """A model is full of reference cycles, and the next run, here or on this GPU, needs its memory."""
    gc.collect(2 if thoroughly else 1)
    if torch := sys.modules.get("torch"):
        with suppress(RuntimeError):
            torch.cuda.empty_cache()
