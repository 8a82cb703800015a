"""The Ray Tune trainable: a thin shell around a trial."""

import gc
import os
import traceback
from collections.abc import Iterator
from typing import Any

import ray
from ray import tune

from trainables.allocator import collect_garbage_rarely
from trainables.job import Job


class RunTrainable(tune.Trainable):
    """An exception ends the run with its reason, so Tune retries only a worker or node that died."""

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
        return next(self.reports)

    def save_checkpoint(self, checkpoint_dir: str) -> None:
        """Trials keep their own checkpoints by run key, where a later command finds them too."""


def _reports(job: Job) -> Iterator[dict[str, Any]]:
    outcome = {"done": True, "share": 1.0, "node": ray.get_runtime_context().get_node_id()}
    try:
        # Imported here, so that the driver can name this class without loading torch.
        from trainables.trial import Trial

        for share in Trial(job).run():
            yield {"share": share}
    except Exception as error:
        # When the disk is full, torch.save raises an error of its own over the one that says so.
        cause = error.__context__ if isinstance(error.__context__, OSError) else error
        outcome |= {"error": f"{type(cause).__name__}: {cause}", "traceback": traceback.format_exc()}
    # A model is full of reference cycles, and the next run in this worker needs its memory.
    gc.collect(1)
    yield outcome
