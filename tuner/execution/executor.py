"""Takes missing runs through preparation and Ray Tune into the store."""

import platform
import shutil
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from analysis.metrics import ACCURACY
from analysis.study.names import VALIDATION
from trainables.encoder.sources import CHAT_TEMPLATE, lasting_name, model_files
from trainables.files import digest, file_digest, read_json_lines
from trainables.lines import figures_of
from trainables.methods.method import Method, method_of
from trainables.worker.job import Job
from trainables.worker.publishing import write_evaluation, write_given_run
from trainables.worker.results import Report
from tuner.execution.cluster import SECONDS_OF_A_START, Cluster
from tuner.execution.in_process import InProcess
from tuner.execution.prepared import Preparation, Prepared
from tuner.execution.ray_session import own_import_folders
from tuner.execution.stages import Stages
from tuner.listener import Listener
from tuner.planning.plan import Plan
from tuner.planning.work import Work
from tuner.store.records import FirstStageCost, Provenance, RunRecord

# From all trials together. A trial waits for Tune at each, so on a large cluster it reports less often.
REPORTS_PER_SECOND = 1


class Executor:
    def __init__(self, plan: Plan, cluster: Cluster | InProcess, listener: Listener) -> None:
        self.plan, self.store, self.cluster, self.listener = plan, plan.store, cluster, listener
        self.preparation = Preparation(plan, listener)
        self.trained: set[str] = set()
        self.errors: dict[str, str] = {}

    def run(self, work: list[Work], on_done: Callable[[Work], None]) -> None:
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
        workers = self.cluster.workers(stages.most_at_once)
        copies: set[str] = set()
        at_once = min(workers.resources.capacity, stages.most_at_once)

        def submit(ready: list[Work]) -> None:
            with self.cluster.using_storage():
                jobs = [self._job(prepared[each.key], at_once) for each in ready]
            copies.update(str(job.model) for job in jobs if prepared[job.key].starts_from_a_run)
            workers.submit([(job, stages.cost_from(job.key, prepared)) for job in jobs])

        with (
            self.listener.training({key: (p.work.run.label, p.cost) for key, p in prepared.items()}) as board,
            self.listener.awaiting("word from a trial, or a free worker", SECONDS_OF_A_START) as heard,
        ):
            submit(stages.ready())
            while stages.work:
                job, report = workers.next_report()
                heard()
                each = stages.work[job.key]
                if report.note:
                    self.listener.warn(f"{each.run.label}: {report.note}")
                if not report.finished:
                    board.update(job.key, report.share)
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
                        else f"{name} {metrics[name]:.1f}"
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

    def _job(self, prepared: Prepared, at_once: int) -> Job:
        plan, work, run, started = self.plan, prepared.work, prepared.work.run, self.cluster.start()
        keep = plan.keep_models
        keep_model = keep == "all" or work.gives_model or (keep == "best" and work.is_asked)
        # A run that trains again loses no model.
        keep_model = keep_model or bool(work.train and self.store.model(work.key))
        # The run whose kept model it starts from.
        source = self.store.record(work.starts_from or work.key) if prepared.starts_from_a_run else None
        model, folder = self._model_of(source, method_of(run.config))
        files = [self.store.predictions_file(need.key, need.rows) for need in work.needs if need.rows]
        earlier = {file: file_digest(file)[:20] for file in files}
        sets = plan.sets_of(run)
        decided_by = [model, sorted(work.evaluations), keep_model, "".join(earlier.values())]
        return Job(
            key=work.key,
            system=plan.loaded.reference,
            import_from=[] if self.cluster.address else own_import_folders(plan.loaded.code_for_trials),
            shape=plan.system.layout.shape,
            config=run.config.stored(),
            epoch_metric=plan.keys.epoch_metric(run.config),
            positive=plan.keys.epoch_class(run.config),
            seed=run.stream_seed,
            model=folder,
            base=self._base(run.config.model) if run.config.keeps_the_base_model else None,
            train=self._share(prepared.train, prepared.train.name) if prepared.train else None,
            first_stages=[self._share_file(*each) for each in earlier.items()],
            evaluations={
                rows: self._share(folder, folder.name) for rows, folder in prepared.evaluations.items()
            },
            validation=plan.inputs.data.of(run.fold).evaluations[VALIDATION],
            sets={rows: rows for rows in set(work.evaluations) - set(sets.values())} | sets,
            validation_units=plan.inputs.split(run.fold).sets[VALIDATION].units.tolist()
            if method_of(run.config).fits_on_validation
            else [],
            headers=plan.inputs.data.headers,
            keep_model=keep_model,
            staging=started.staging.location,
            threads=started.resources.cpus,
            use_gpu=started.resources.gpus > 0,
            seconds_between_reports=at_once / REPORTS_PER_SECOND,
            result=f"results/{work.key}-{digest(decided_by)}",
        )

    def _model_of(self, source: RunRecord | None, method: Method) -> tuple[str, str | None]:
        """What a job starts from: its fingerprint, and where trials find it."""
        if source:
            identity = digest([source.key, source.finished])
            return identity, self._share(Path(str(self.store.model(source.key))), identity)
        if not method.checkpoint:
            return "", None
        folder, identity = self.plan.inputs.model(method.checkpoint)
        files = model_files(folder)
        if not method.reads_tokens and (template := folder / CHAT_TEMPLATE).exists():
            identity, files = digest([identity, file_digest(template)]), [*files, template]
        return identity, self._share(folder, identity, files)

    def _base(self, model: str) -> tuple[str, str, str]:
        folder, identity = self.plan.inputs.model(model)
        return self._share(folder, identity, model_files(folder)), lasting_name(model), identity

    def _share(self, folder: Path, identity: str, files: list[Path] | None = None) -> str:
        """Where trials find a folder of the driver's."""
        if not self.cluster.address:
            return str(folder)
        name, staging = f"inputs/{identity}", self.cluster.start().staging
        if not staging.has(name):
            with staging.writing(name) as draft:
                draft.mkdir()
                for file in files or folder.iterdir():
                    shutil.copyfile(file, draft / file.name)
        return name

    def _share_file(self, file: Path, identity: str) -> str:
        return f"{self._share(file.parent, identity, [file])}/{file.name}"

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
        )
