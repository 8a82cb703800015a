"""Runs a study's jobs one by one in this process, where a debugger can stop them."""

import platform
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, nullcontext, redirect_stdout
from functools import cached_property
from typing import Self

from trainables.worker.attempt import attempt
from trainables.worker.job import Job
from trainables.worker.results import Report
from trainables.worker.staging import Staging
from tuner.execution.cluster import Started
from tuner.execution.shares import Node, Resources
from tuner.planning.plan import Plan


class InProcess:
    address = None

    def __init__(self, plan: Plan) -> None:
        self.options, self.staging = plan.options, Staging(str(plan.store.staging))
        self._waiting: list[tuple[Job, float]] = []
        self._reports = self._one_by_one()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    @cached_property
    def resources(self) -> Resources:
        import torch

        # A trial sets the number of threads, and the process may be a user's notebook.
        self._stack.callback(torch.set_num_threads, torch.get_num_threads())
        asked = self.options.gpus_per_trial
        # One run at a time has the whole GPU.
        cpus, gpus = (
            self.options.cpus_per_trial,
            int(torch.cuda.is_available() if asked is None else asked > 0),
        )
        return Resources(cpus, gpus, (Node(cpus, gpus),))

    def begin(self) -> None:
        pass

    def start(self) -> Started:
        return Started(self.resources, self.staging)

    def workers(self, resources: Resources) -> Self:
        return self

    def using_storage(self) -> AbstractContextManager[object]:
        return nullcontext()

    def submit(self, jobs: list[tuple[Job, float]]) -> None:
        """Each comes with its cost."""
        self._waiting += jobs

    def next_report(self) -> tuple[Job, Report]:
        # What a user's code prints must not get into the JSON.
        with redirect_stdout(sys.stderr):
            return next(self._reports)

    def _one_by_one(self) -> Iterator[tuple[Job, Report]]:
        """The costliest first, as on Ray."""
        while True:
            job, _ = self._waiting.pop(max(range(len(self._waiting)), key=lambda at: self._waiting[at][1]))
            for report in attempt(job, platform.node()):
                yield job, report
