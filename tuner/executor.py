"""Takes missing runs through preparation and Ray Tune into the store."""

import os
import shutil
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from search_spaces.errors import InputError
from trainables.encoder.sources import model_files
from trainables.files import digest
from trainables.job import Job
from trainables.staging import Staging
from tuner.inputs import Inputs
from tuner.options import StudyOptions
from tuner.plan import Work
from tuner.prepared import Preparation, Prepared
from tuner.ray_session import ray_session
from tuner.terminal import Terminal

if TYPE_CHECKING:
    from tuner.resources import Resources

# Tune copies its whole grid for each trial, so the time to launch grows with the square of this.
JOBS_PER_FIT = 4_000
# From all trials together. A trial waits for the driver at each, so on a large cluster it reports less often.
REPORTS_PER_SECOND = 1


class Executor:
    """Ray starts at the first need, and stops when `stack` closes."""

    def __init__(
        self, inputs: Inputs, options: StudyOptions, models: list[str], terminal: Terminal, stack: ExitStack
    ) -> None:
        self.inputs, self.store, self.options, self.terminal = inputs, inputs.store, options, terminal
        self.models, self.stack = models, stack
        self.address = options.address or os.environ.get("RAY_ADDRESS")
        if self.address == "local":
            self.address = None
        self.preparation = Preparation(inputs, terminal)
        self.trained: set[str] = set()
        self.errors: dict[str, str] = {}

    @cached_property
    def staging(self) -> Staging:
        storage = self.options.storage
        # Stores that share one storage must not take each other's results.
        if not storage:
            location = str(self.store.root / "staging")
        elif "://" in storage:
            uri = urlsplit(storage)
            location = (
                f"{uri.scheme}://{uri.netloc}{uri.path.rstrip('/')}/{self.store.id}?{uri.query}".rstrip("?")
            )
            location = f"{uri.path}/{self.store.id}" if uri.scheme == "file" else location
        else:
            location = str(Path(storage).expanduser().resolve() / self.store.id)
        try:
            staging = Staging(location)
            with staging.writing("writable") as draft:
                draft.write_text("")
            staging.delete("writable")
        except (OSError, ValueError) as error:
            raise InputError(f"The storage {storage or location} cannot be written: {error}") from None
        return staging

    @cached_property
    def resources(self) -> "Resources":
        staging = self.staging
        self.terminal.say(f"Joining the Ray cluster at {self.address}…" if self.address else "Starting Ray…")
        self.stack.enter_context(
            ray_session(self.address, self.inputs.loaded.code_paths, self.store.log_file("ray"))
        )
        from tuner.autoscaling import wait_for_a_node
        from tuner.resources import choose_resources, has_a_node_for, probe_storage

        asked = self.options.cpus_per_trial, self.options.gpus_per_trial or 0.0
        if self.address and not has_a_node_for(*asked):
            self.terminal.say("No node fits a trial yet. Waiting for the cluster to add one…")
            wait_for_a_node(*asked)
        resources = choose_resources(self.options, max(map(self.inputs.weight_bytes, self.models)))
        if self.address:
            probe_storage(staging, resources)
        gpus = f" and {'at least ' * bool(resources.cards)}{resources.gpus:g} GPU" if resources.gpus else ""
        self.terminal.say(f"Up to {resources.capacity} runs at once, each with {resources.cpus} CPU{gpus}.")
        return resources

    def run(self, work: list[Work], keep_models: bool, on_done: Callable[[Work], None]) -> None:
        # Longest first, so that no long run is left to finish alone.
        ready = sorted(map(self.preparation.prepare, work), key=lambda prepared: -prepared.cost)
        resources = self.resources.spread_over(len(ready))
        from tuner.launch import launch

        by_key = {run.key: run for run in work}
        at_once = min(resources.capacity, len(ready))
        jobs = [self._job(prepared, keep_models, at_once) for prepared in ready]
        with self.terminal.training({p.work.key: (p.work.label, p.cost) for p in ready}) as board:

            def report(job: Job, result: dict[str, Any]) -> None:
                run = by_key[job.key]
                if not result.get("finished"):
                    board.update(job.key, result["share"])
                elif error := self._collect(run, job, result):
                    board.finish(job.key, f"failed: {error}")
                else:
                    metrics = self.store.metrics(job.key, job.validation) or {}
                    board.finish(job.key, f"accuracy {metrics['accuracy']:.1f}" if run.train else "scored")
                    on_done(run)

            log = self.store.log_file("ray")
            for start in range(0, len(jobs), JOBS_PER_FIT):
                batch = jobs[start : start + JOBS_PER_FIT]
                launch(batch, resources, self.options.max_concurrent, self.staging, log, report)

    def _job(self, prepared: Prepared, keep_model: bool, at_once: int) -> Job:
        work = prepared.work
        record = self.store.record(work.key) or {}
        model = (
            self.inputs.model(work.config.model)[1] if work.train else digest([work.key, record["finished"]])
        )
        return Job(
            key=work.key,
            system=self.inputs.loaded.reference,
            config=work.config.model_dump(mode="json"),
            seed=work.seed,
            model=self._share(prepared.model, model, model_files(prepared.model) if work.train else None),
            train=self._share(prepared.train, prepared.train.name) if prepared.train else None,
            evaluations={
                rows: self._share(folder, folder.name) for rows, folder in prepared.evaluations.items()
            },
            validation=self.inputs.data["evaluations"]["validation"],
            keep_model=keep_model,
            staging=self.staging.location,
            threads=self.resources.cpus,
            use_gpu=self.resources.gpus > 0,
            seconds_between_reports=at_once / REPORTS_PER_SECOND,
            result=f"results/{work.key}-{digest([model, sorted(work.evaluations), keep_model])}",
        )

    def _share(self, folder: Path, identity: str, files: list[Path] | None = None) -> str:
        """Where trials find a folder of the driver's."""
        if not self.address:
            return str(folder)
        name = f"inputs/{identity}"
        if not self.staging.has(name):
            with self.staging.writing(name) as draft:
                draft.mkdir()
                for file in files or folder.iterdir():
                    shutil.copyfile(file, draft / file.name)
        return name

    def _collect(self, work: Work, job: Job, result: dict[str, Any]) -> str | None:
        """Moves a trial's result into the store. Returns the error, if there is one."""
        error, fetch = result.get("error"), partial(self.staging.copy_out, job.result)
        try:
            if error:
                self.errors[work.key] = error
                with suppress(OSError):
                    self.store.add_failure(work.key, error, result["traceback"])
                return error
            if work.train:
                self.store.add_run(work.key, fetch, self._provenance(work) | {"node": result["node"]})
                self.trained.add(work.key)
            else:
                self.store.add_evaluations(work.key, fetch)
        except OSError as problem:
            self.errors[work.key] = (
                f"Its result could not be stored ({problem}); the same command tries again."
            )
            return self.errors[work.key]
        self.staging.delete(job.result)
        self.staging.delete(job.checkpoint)
        return None

    def _provenance(self, work: Work) -> dict[str, Any]:
        return {
            "system": self.inputs.loaded.system.name,
            "seed": work.seed,
            "config": work.config.model_dump(mode="json"),
            "point": self.inputs.point_key(work.config),
            "decided_by": self.inputs.deciders(work.config),
            "data": self.inputs.request.source,
        }
