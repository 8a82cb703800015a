"""The Ray Tune trainable: a thin shell around a trial."""

import json
import os
from collections.abc import Iterator
from dataclasses import asdict, replace
from typing import Any

import ray
from ray import tune

from trainables.machine.allocator import collect_garbage_rarely
from trainables.worker.attempt import attempt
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
    for report in attempt(job, ray.get_runtime_context().get_node_id()):
        if report.error and not report.lacked_gpu_memory and (job.use_gpu or "CUDA" in report.error):
            # After a device-side assert, CUDA is dead in this process. Tune drops a worker only if it raises.
            yield replace(report, worker_is_spent=True)
            raise RuntimeError("This worker is not used again, because a run failed on its GPU.")
        yield report
