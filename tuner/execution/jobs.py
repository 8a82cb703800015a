"""Turns prepared work into a trial's job, and puts its inputs where trials find them."""

import shutil
from pathlib import Path

from analysis.study.names import VALIDATION
from trainables.encoder.sources import CHAT_TEMPLATE, lasting_name, model_files
from trainables.files import digest, file_digest
from trainables.methods.method import Method, method_of
from trainables.worker.job import AutoOnCpu, Job
from tuner.execution.cluster import Cluster
from tuner.execution.in_process import InProcess
from tuner.execution.prepared import Prepared
from tuner.execution.ray_session import own_import_folders
from tuner.execution.shares import Resources
from tuner.planning.plan import Plan
from tuner.store.records import RunRecord

# From all trials together. A trial waits for Tune at each, so on a large cluster it reports less often.
REPORTS_PER_SECOND = 1


class Jobs:
    def __init__(self, plan: Plan, cluster: Cluster | InProcess) -> None:
        self.plan, self.store, self.cluster = plan, plan.store, cluster

    def job(self, prepared: Prepared, resources: Resources, at_once: int, auto_on_cpu: AutoOnCpu) -> Job:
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
            threads=resources.cpus,
            gpu_share=resources.gpus,
            auto_on_cpu=auto_on_cpu,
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
