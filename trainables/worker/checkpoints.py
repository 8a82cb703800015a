"""Saves a run's state as often as it can afford to, and takes it up again."""

import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from search_spaces.errors import first_line
from trainables.producers.producer import Pause, Producer
from trainables.worker.job import Job
from trainables.worker.staging import Staging

SECONDS_BETWEEN_CHECKPOINTS = 180.0
# On a GPU, writing a base-size model's state can take longer than an epoch does.
MOST_SHARE_OF_THE_TIME = 0.05
# Until a checkpoint has been timed.
USUAL_BYTES_PER_SECOND = 500e6


class Checkpoints:
    def __init__(self, job: Job, staging: Staging) -> None:
        self.job, self.staging = job, staging
        self._saved = time.monotonic()
        self._seconds_to_save: float | None = None

    def save_if_due(self, producer: Producer, pause: Pause) -> None:
        at_stake = time.monotonic() - self._saved
        if not pause.ends_an_epoch and at_stake <= SECONDS_BETWEEN_CHECKPOINTS:
            return
        state = producer.state_dict()
        cost = self._seconds_to_save or _bytes_in(state) / USUAL_BYTES_PER_SECOND
        if cost > MOST_SHARE_OF_THE_TIME * at_stake:
            return
        started = time.monotonic()
        with self.staging.writing(self.job.checkpoint) as draft, draft.open("wb") as file:
            torch.save(state | {"key": self.job.key}, file)
        self._saved = time.monotonic()
        self._seconds_to_save = self._saved - started

    def resume(self, producer: Producer) -> str | None:
        """Returns what is wrong with the checkpoint, if there is one that cannot be used."""
        if not self.staging.has(self.job.checkpoint):
            return None
        with tempfile.TemporaryDirectory() as scratch:
            self.staging.copy_out(self.job.checkpoint, Path(scratch, "state"))
            try:
                state = torch.load(Path(scratch, "state"), map_location="cpu", weights_only=True)
                if state["key"] != self.job.key:
                    return "it is another run's"
                producer.load_state_dict(state)
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # A file of any content raises any kind.
                return first_line(error)[:100]
        return None


def _bytes_in(state: Any) -> int:
    return sum(map(_bytes_in, state.values())) if isinstance(state, dict) else getattr(state, "nbytes", 0)
