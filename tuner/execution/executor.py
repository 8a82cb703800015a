"""Takes missing runs through preparation and Ray Tune into the store."""

import platform
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from analysis.metrics import ACCURACY
from trainables.files import read_json_lines
from trainables.lines import figures_of
from trainables.methods.method import method_of
from trainables.worker.job import Job
from trainables.worker.publishing import write_evaluation, write_given_run
from trainables.worker.results import Report
from tuner.execution.cluster import SECONDS_OF_A_START, Cluster
from tuner.execution.gpu_memory import trial_bytes
from tuner.execution.in_process import InProcess
from tuner.execution.jobs import Jobs
from tuner.execution.prepared import Preparation, Prepared
from tuner.execution.shares import Resources
from tuner.execution.stages import Stages
from tuner.listener import Listener
from tuner.planning.plan import Plan
from tuner.planning.precision import AutoPrecision
from tuner.planning.work import Work
from tuner.store.records import FirstStageCost, Provenance

if TYPE_CHECKING:
    from tuner.execution.workers import Workers


class Executor:
    def __init__(self, plan: Plan, cluster: Cluster | InProcess, listener: Listener) -> None:
        self.plan, self.store, self.cluster, self.listener = plan, plan.store, cluster, listener
        self.preparation, self.jobs = Preparation(plan, listener), Jobs(plan, cluster)
        self.trained: set[str] = set()
        self.errors: dict[str, str] = {}
        self._least_share = 0.0

    def run(self, work: list[Work], precision: AutoPrecision, on_done: Callable[[Work], None]) -> None:
        """A run starts as soon as its first stage has ended. What has failed is not tried again."""
        given = {each.key: each for each in work if each.regrouped or not method_of(each.run.config).producer}
        for each in given.values():
            write = self._write_regrouped if each.regrouped else self._write_given
            self._add(each, partial(write, each), platform.node())
            on_done(each)
        stages = Stages([each for each in work if each.key not in given])
        for key in stages.firsts & self.errors.keys():
            self._fail_after(stages, key)
        if not stages.work:
            return
        self.cluster.begin()
        prepared = {key: self.preparation.prepare(each) for key, each in stages.work.items()}
        copies: set[str] = set()
        # They wait until the others have ended, because all workers have one share.
        lacked_memory: list[Work] = []
        workers = self._workers_for(stages, prepared)

        def submit(ready: list[Work]) -> None:
            resources = workers.resources
            at_once = min(resources.capacity, stages.most_at_once)
            with self.cluster.using_storage():
                jobs = [
                    self.jobs.job(prepared[each.key], resources, at_once, precision.on_cpu(each.run))
                    for each in ready
                ]
            copies.update(str(job.model) for job in jobs if prepared[job.key].starts_from_a_run)
            workers.submit([(job, stages.cost_from(job.key, prepared)) for job in jobs])

        with (
            self.listener.training({key: (p.work.run.label, p.cost) for key, p in prepared.items()}) as board,
            self.listener.awaiting("word from a run, or a free worker", SECONDS_OF_A_START) as heard,
        ):
            submit(stages.ready())
            while stages.work:
                if lacked_memory and len(lacked_memory) == len(stages.ready()):
                    self._raise_the_share(workers.resources, len(lacked_memory))
                    workers = self._workers_for(stages, prepared)
                    submit(lacked_memory)
                    lacked_memory.clear()
                job, report = workers.next_report()
                heard()
                each = stages.work[job.key]
                if report.note:
                    self.listener.warn(f"{each.run.label}: {report.note}")
                if not report.finished:
                    board.update(job.key, report.share)
                elif report.lacked_gpu_memory and workers.resources.larger_share:
                    lacked_memory.append(each)
                elif error := self._collect(each, job, report):
                    self.errors[job.key] = error
                    for key in [job.key, *self._fail_after(stages, job.key)]:
                        board.finish(key, f"failed: {self.errors[key]}")
                else:
                    metrics = self.store.metrics(job.key, job.validation) or {}
                    name = self.plan.primary.name if self.plan.primary.name in metrics else ACCURACY.name
                    # A run on all the rows has trained on its validation rows too.
                    figure = (
                        "trained"
                        if self.plan.inputs.request.trains_on_all_rows
                        else f"validation {name} {metrics[name]:.1f}"
                        if job.train
                        else "scored"
                    )
                    board.finish(job.key, figure)
                    on_done(each)
                    if freed := stages.end(job.key):
                        submit(freed)
        # A copy of a kept model would outlast the model.
        for name in copies if self.cluster.address else ():
            workers.staging.delete(name)

    def _workers_for(self, stages: Stages, prepared: dict[str, Prepared]) -> "Workers | InProcess":
        resources = self.cluster.start().resources.at_least(self._least_share)
        sizes = {(each.run.point, prepared[key].batch) for key, each in stages.work.items()}
        for point, batch in sizes if resources.gpu_bytes else ():
            resources = resources.holding(trial_bytes(point.config, self.plan.inputs, batch))
        return self.cluster.workers(resources.spread_over(stages.most_at_once))

    def _raise_the_share(self, resources: Resources, runs: int) -> None:
        self._least_share = resources.larger_share or resources.gpus
        self.listener.say(
            f"{resources.gpus:g} of a GPU was too little memory for {runs:,} of the runs. "
            f"They go on with at least {self._least_share:g}."
        )

    def _write_given(self, work: Work, folder: Path) -> None:
        sets, lines = self.plan.sets_of(work.run), self.plan.given_files.of(work.run)
        scored = {rows: (self.store.rows(rows), lines[name]) for name, rows in sets.items()}
        write_given_run(folder, scored, self.plan.loaded.metrics)

    def _write_regrouped(self, work: Work, folder: Path) -> None:
        for rows_hash, source in (work.regrouped or {}).items():
            lines: Any = read_json_lines(self.store.predictions_file(work.key, source))
            rows, stored = self.store.rows(rows_hash), self.store.evaluation(work.key, source)
            assert rows is not None and stored
            figures = figures_of(lines, rows, self.plan.loaded.metrics)
            write_evaluation(folder, rows_hash, figures, lines, stored.truncated_share)

    def _fail_after(self, stages: Stages, key: str) -> list[str]:
        """Ends a failed run, and fails those that wait for it with its cause. Returns their keys."""
        label, waiting = stages.work[key].run.label, [each.key for each in stages.give_up(key)]
        for second in waiting:
            self._fail(second, f"Its first stage, {label}, failed: {self.errors[key]}")
        return waiting

    def _fail(self, key: str, error: str, traceback: str = "") -> None:
        self.errors[key] = error
        with suppress(OSError):
            self.store.add_failure(key, error, traceback)

    def _collect(self, work: Work, job: Job, report: Report) -> str | None:
        """Moves a trial's result into the store. Returns the error, if there is one."""
        if report.error:
            self._fail(work.key, report.error, report.traceback)
            return report.error
        staging = self.cluster.start().staging
        with self.cluster.using_storage():
            try:
                self._add(work, partial(staging.copy_out, job.result), report.node)
            except OSError as problem:
                return f"Its result could not be stored ({problem}); the same command tries again."
            staging.delete(job.result)
            staging.delete(job.checkpoint)
        return None

    def _add(self, work: Work, fetch: Callable[[Path], None], node: str) -> None:
        if not work.train:
            self.store.add_evaluations(work.key, fetch)
            return
        before = {rows: self.store.metrics(work.key, rows) for rows in work.evaluations}
        was_for_good = self.store.model(work.key) and not self.store.is_temporary(work.key)
        is_temporary = self.plan.keep_models != "all" and not was_for_good
        if earlier := self.store.add_run(work.key, fetch, self._provenance(work, node), is_temporary):
            self._say_what_changed(work, before, earlier)
        self.trained.add(work.key)
        if (record := self.store.record(work.key)) and record.split_steps:
            self.listener.warn(
                f"{work.run.label}: {record.split_steps:,} of its batches did not fit the GPU and were "
                "split, so their dropout differs from that on a larger GPU."
            )

    def _say_what_changed(
        self, work: Work, before: dict[str, dict[str, float] | None], earlier: Path
    ) -> None:
        names = {rows: name for name, rows in self.plan.inputs.data.of(work.run.fold).evaluations.items()}
        for rows, old in before.items():
            new = self.store.metrics(work.key, rows) or {}
            if old and (changed := [name for name in old if new.get(name, old[name]) != old[name]]):
                name, scored = changed[0], names.get(rows, "an earlier set")
                self.listener.warn(
                    f"{work.run.label} came out differently this time: on {scored}, {name} was "
                    f"{old[name]:.2f} and is {new[name]:.2f}. Every study now shows the new figures. "
                    f"The earlier run is in {earlier}."
                )

    def _provenance(self, work: Work, node: str) -> Provenance:
        plan, run = self.plan, work.run
        stages = [
            FirstStageCost(key=first.key, steps=first.steps, train_seconds=first.train_seconds)
            for need in work.needs
            if (first := self.store.record(need.key))
        ]
        return Provenance(
            system=plan.system.name,
            seed=run.seed,
            config=run.config.stored(),
            point=plan.keys.of_point(run.point),
            decided_by=plan.keys.inputs_of(run.config),
            data=plan.inputs.request.source,
            node=node,
            fold=run.fold,
            first_stage=stages[0] if stages else None,
            further_stages=stages[1:],
            own_classes=plan.loaded.own_classes,
        )
