"""The Ray Tune trainable: a thin shell around a trial."""

import gc
import json
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, replace
from typing import Any

import ray
from ray import tune

from trainables.machine.allocator import collect_garbage_rarely
from trainables.worker.job import Job
from trainables.worker.results import Report


class RunTrainable(tune.Trainable):
    """An exception ends the run with its reason, so only a worker or node that died is retried."""

    def setup(self, config: dict[str, Any]) -> None:
        # A private Ray gives its daemons a home of their own; a trial's libraries want the user's.
        if home := os.environ.get("DEBIAS_TUNE_USER_HOME"):
            os.environ["HOME"] = home
        collect_garbage_rarely()
        self.reset_config(config)

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        self.reports = _reports(Job.from_json(new_config["job"]))
        return True

    def step(self) -> dict[str, Any]:
        """The driver's scheduler ends the trial, once it has a use for the worker."""
        return {"report": json.dumps(asdict(next(self.reports)))}

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """Trials keep their own checkpoints by run key, where a later command finds them too."""


def _reports(job: Job) -> Iterator[Report]:
    last = Report(finished=True, node=ray.get_runtime_context().get_node_id())
    try:
        # Imported here, so that the driver can name this class without loading torch.
        from trainables.worker.trial import Trial

        yield from Trial(job).run()
    except Exception as error:
        # Only text is kept, because an exception holds its frames, and so the model's memory.
        last = replace(last, error=_reason(error), traceback=traceback.format_exc())
    _free_memory(thoroughly=job.use_gpu or bool(last.error))
    if last.error and (job.use_gpu or "CUDA" in last.error):
        # After a device-side assert, CUDA is dead in this process. Tune drops a worker only if it raises.
        yield replace(last, worker_is_spent=True)
        raise RuntimeError("This worker is not used again, because a run failed on its GPU.")
    yield last


def _reason(error: Exception) -> str:
    # When the disk is full, torch.save raises an error of its own over the one that says so.
    cause = error.__context__ if isinstance(error.__context__, OSError) else error
    return f"{type(cause).__name__}: {cause}"


def _free_memory(thoroughly: bool) -> None:
    """A model is full of reference cycles, and the next run, here or on this card, needs its memory."""
    gc.collect(2 if thoroughly else 1)
    if torch := sys.modules.get("torch"):
        with suppress(RuntimeError):
            torch.cuda.empty_cache()
