"""Feeds jobs to a running `Tuner.fit`, one trial each, and keeps idle workers for the next ones.

Tune ends a worker that has no trial waiting for it. So a finished trial is parked, neither stepped nor
stopped, until another trial wants its worker. A new worker would take seconds to import torch.
"""

import itertools
import json
import time
from collections import Counter, deque
from queue import PriorityQueue, SimpleQueue
from typing import Any

from ray.tune.experiment import Trial
from ray.tune.schedulers import FIFOScheduler
from ray.tune.search import Searcher

from trainables.worker.job import Job
from trainables.worker.results import Report

RESTARTS_AFTER_A_LOST_WORKER = 3
# Then its resources go back to the cluster. Tune itself keeps the last one.
SECONDS_THAT_A_WORKER_IDLES = 120
# Tune remembers every trial of a fit.
JOBS_PER_FIT = 4_000


class Feed:
    """The driver's thread gives jobs and takes reports. Tune's thread does the rest."""

    def __init__(self, most_at_once: float) -> None:
        self.most_at_once = most_at_once
        self.jobs: PriorityQueue[tuple[float, int, Job]] = PriorityQueue()
        self.reports: SimpleQueue[tuple[Job, Report] | BaseException] = SimpleQueue()
        # To be raised in Tune's thread.
        self.ending: BaseException | None = None
        self.losses: Counter[str] = Counter()
        self._numbers = itertools.count()

    def add(self, job: Job, cost: float) -> None:
        """The costliest goes first, so that no long run is left to finish alone."""
        self.jobs.put((-cost, next(self._numbers), job))

    def lose(self, job: Job, cause: str) -> None:
        """Its worker has died."""
        self.losses[job.key] += 1
        if self.losses[job.key] <= RESTARTS_AFTER_A_LOST_WORKER:
            self.add(job, float("inf"))
        else:
            error = "Its worker kept dying, perhaps for lack of memory. Try a lower --max-concurrent."
            self.reports.put((job, Report(finished=True, error=error, traceback=cause)))

    def raise_if_ended(self) -> None:
        if self.ending:
            raise self.ending


class _Unsaved:
    def __getstate__(self) -> dict[str, Any]:
        # Tune pickles its parts for `Tuner.restore`, which is never used.
        return {}

    def save(self, checkpoint_path: str) -> None:
        """The store decides what runs."""


class Parking(_Unsaved, FIFOScheduler):
    def __init__(self, feed: Feed) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.feed, self.added = feed, 0
        self.busy: dict[Trial, Job] = {}
        # Each with the time at which it is let go.
        self.parked: deque[tuple[Trial, float]] = deque()

    def takes_a_job(self) -> bool:
        # Tune holds one freed worker at a time, so parked ones are handed over one in each of its steps.
        return len(self.busy) < self.feed.most_at_once and not (self.parked and self._lacks_a_worker())

    @property
    def takes_no_more(self) -> bool:
        return self.added >= JOBS_PER_FIT

    def on_trial_add(self, tune_controller: Any, trial: Trial) -> None:
        self.busy[trial], self.added = Job.from_json(trial.config["job"]), self.added + 1

    def on_trial_result(self, tune_controller: Any, trial: Trial, result: dict[str, Any]) -> str:
        report = Report(**json.loads(result["report"]))
        self.feed.reports.put((self.busy.pop(trial) if report.finished else self.busy[trial], report))
        # A spent worker raises at its next step, to be dropped.
        if not report.finished or report.worker_is_spent:
            return self.CONTINUE
        if self._lacks_a_worker():
            return self.STOP
        self.parked.append((trial, time.monotonic() + SECONDS_THAT_A_WORKER_IDLES))
        return self.NOOP

    def on_trial_error(self, tune_controller: Any, trial: Trial) -> None:
        """Tune's own retries leave out a trial that was given a dead worker."""
        feed, job = self.feed, self.busy.pop(trial, None)
        if job is None:
            return
        # They may have died with it.
        self.parked = deque((idle, 0.0) for idle, _ in self.parked)
        feed.lose(job, str(trial.get_error()))

    def choose_trial_to_run(self, tune_controller: Any) -> None:
        """Called at each of Tune's steps. Tune starts waiting trials by itself, so none is chosen."""
        self.feed.raise_if_ended()
        while self.parked and (self.takes_no_more or self.parked[0][1] <= time.monotonic()):
            tune_controller.stop_trial(self.parked.popleft()[0])
        if self.parked and self._lacks_a_worker():
            tune_controller.stop_trial(self.parked.pop()[0])

    def _lacks_a_worker(self) -> bool:
        return any(trial.temporary_state.ray_actor is None for trial in reversed(self.busy))


class NextJob(_Unsaved, Searcher):
    def __init__(self, parking: Parking) -> None:
        super().__init__()
        self.parking, self.jobs = parking, parking.feed.jobs

    def suggest(self, trial_id: str) -> Any:
        # With no trial at all, Tune calls nothing else.
        self.parking.feed.raise_if_ended()
        if self.parking.takes_no_more:
            return self.FINISHED
        if self.jobs.empty() or not self.parking.takes_a_job():
            return None
        return {"job": self.jobs.get()[2].to_json()}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """Outcomes go through the scheduler."""
