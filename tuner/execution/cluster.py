"""The Ray that a study trains on, and the storage that its trials share with the driver."""

import math
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack, redirect_stdout
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Self
from urllib.parse import urlsplit

from search_spaces.errors import InputError
from trainables.worker.staging import Staging
from tuner.execution.gpu_memory import NO_BATCH, trial_bytes
from tuner.execution.ray_session import has_users_own_ray, ray_session
from tuner.execution.shares import Resources
from tuner.listener import Listener
from tuner.passwords import without_passwords
from tuner.planning.plan import Plan

if TYPE_CHECKING:
    from tuner.execution.workers import Workers

# A private Ray, or its first worker, takes about this long, and the user has been told that it starts.
SECONDS_OF_A_START = 15


@dataclass(frozen=True)
class Started:
    resources: Resources
    staging: Staging


class Cluster:
    """Nothing starts until `begin` or `start`, and a private Ray stops when the `with` block ends."""

    def __init__(self, plan: Plan, listener: Listener) -> None:
        self.plan, self.listener = plan, listener
        address = plan.options.address or os.environ.get("RAY_ADDRESS")
        self.address = None if address == "local" else address
        self._stack = ExitStack()
        self._outlasts_us = has_users_own_ray()
        self._connect: Callable[[], None] | None = None
        self._started: Started | None = None
        self._workers: Workers | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        with self._stack:
            if self._workers:
                self._workers.stop(in_order=self._outlasts_us)
                if kind is None:
                    with self.using_storage():
                        self._workers.tidy()

    def begin(self) -> Callable[[], None]:
        """Lets a private Ray start in the background. Gives the function that connects to Ray."""
        if self._connect is None:
            if not self.address:
                self.listener.say("Starting Ray…")
            session = ray_session(self.address, self.plan.loaded.code_for_trials, self._log)
            self._connect = self._stack.enter_context(session)
        return self._connect

    @property
    def _log(self) -> Path:
        return self.plan.store.derived.log_file("ray")

    def workers(self, resources: Resources) -> "Workers":
        """Those of the last round, unless this one needs other shares of the GPUs."""
        started = self.start()
        from tuner.execution.workers import Workers

        if self._workers is None:
            # Tune prints a lost worker's error.
            log = self._stack.enter_context(self._log.open("a", encoding="utf-8"))
            self._stack.enter_context(redirect_stdout(log))
        elif resources.gpus != self._workers.resources.gpus:
            self._workers.stop(in_order=True)
        else:
            return self._workers
        # Any but a private Ray may grow.
        room = math.inf if self.address or self._outlasts_us else resources.capacity
        self._workers = Workers(resources, self.plan.options.max_concurrent or room, started.staging)
        return self._workers

    def start(self) -> Started:
        """Starts or joins Ray, the first time."""
        if self._started is None:
            with self.using_storage():
                staging = self._open_staging()
            self._started = Started(self._start_ray(staging), staging)
        return self._started

    def using_storage(self) -> AbstractContextManager[object]:
        place = self.plan.options.storage or self.plan.store.shown
        return self.listener.awaiting(without_passwords(f"the storage {place}"))

    def _open_staging(self) -> Staging:
        storage, store = self.plan.options.storage, self.plan.store
        # Stores that share one storage must not take each other's results.
        if not storage:
            location = str(store.staging)
        elif "://" in storage:
            uri = urlsplit(storage)
            location = f"{uri.scheme}://{uri.netloc}{uri.path.rstrip('/')}/{store.id}?{uri.query}".rstrip("?")
            location = f"{uri.path}/{store.id}" if uri.scheme == "file" else location
        else:
            location = str(Path(storage).expanduser().resolve() / store.id)
        try:
            staging = Staging(location)
            with staging.writing("writable") as draft:
                draft.write_text("")
            staging.delete("writable")
        except (OSError, ValueError) as error:
            problem = f"The storage {storage or location} cannot be written: {error}"
            raise InputError(without_passwords(problem)) from None
        return staging

    def _start_ray(self, staging: Staging) -> Resources:
        plan, options, say = self.plan, self.plan.options, self.listener.say
        if self.address:
            say(f"Joining the Ray cluster at {self.address}…")
        awaited = f"the Ray cluster at {self.address}" if self.address else "Ray to start"
        with self.listener.awaiting(awaited, *([] if self.address else [SECONDS_OF_A_START])):
            connect = self.begin()
            connect()
        from tuner.execution.autoscaling import wait_for_a_node
        from tuner.execution.resources import choose_resources, has_a_node_for, probe_storage

        asked = options.cpus_per_trial, options.gpus_per_trial or 0.0
        if self.address and not has_a_node_for(*asked):
            say("No node fits a trial yet. Waiting for the cluster to add one…")
            wait_for_a_node(*asked)
        with self.listener.awaiting("the nodes to say what they have, and whether they reach the storage"):
            resources = choose_resources(options)
            for config in plan.configs if resources.gpu_bytes else ():
                resources = resources.holding(trial_bytes(config, plan.inputs, NO_BATCH))
            if self.address:
                probe_storage(staging, resources)
        share = f"at least {resources.gpus:g}" if resources.gpu_bytes else f"{resources.gpus:g}"
        gpus = f" and {share} GPU" if resources.gpus else ""
        say(f"Up to {resources.capacity} runs at once, each with {resources.cpus} CPU{gpus}.")
        return resources
