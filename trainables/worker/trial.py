"""Carries out one job: gives a producer its materials, resumes it, and publishes what it predicts."""

import gc
import pkgutil
import sys
import time
from collections.abc import Generator, Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from analysis.metrics import choosing_epochs_by, with_own
from analysis.metrics.fairness import with_positive
from search_spaces import System, TrainingConfig
from trainables.data.arrow import map_rows
from trainables.data.tokens import TokenisedRows
from trainables.files import read_json_lines, write_json
from trainables.machine.allocator import keep_freed_memory
from trainables.machine.device import use_device
from trainables.machine.gpu import cap_memory, deterministic_kernels, lacks_a_deterministic_kernel
from trainables.machine.processor import this_processor
from trainables.methods.method import method_of
from trainables.producers.producer import Materials, Producer, producer_of
from trainables.producers.with_classifier import WithClassifier
from trainables.training.kept_model import save_classifier
from trainables.training.model_file import Base
from trainables.training.preparation import ROWS, PreparedFacts, truncated_share
from trainables.worker.checkpoints import Checkpoints
from trainables.worker.epoch_file import EPOCHS, write_epochs
from trainables.worker.job import Job
from trainables.worker.publishing import write_evaluation
from trainables.worker.results import MODEL, RECORD, Report
from trainables.worker.staging import Staging


class StagedExamples:
    """A prepared folder, which is fetched and read when it is first needed."""

    def __init__(self, staging: Staging, name: str | None) -> None:
        self._staging, self._name = staging, name

    @cached_property
    def folder(self) -> Path:
        assert self._name, "a job that only scores has no training or validation rows"
        return self._staging.on_this_machine(self._name)

    @cached_property
    def table(self) -> pd.DataFrame:
        return pd.DataFrame(read_json_lines(self.folder / ROWS))

    @cached_property
    def tokens(self) -> TokenisedRows:
        return map_rows(self.folder)

    @property
    def truncated_share(self) -> float:
        return truncated_share(self.folder)


class Trial:
    def __init__(self, job: Job) -> None:
        self.job, self.staging = job, Staging(job.staging)
        # Last, so that a user's analysis.py hides no package of ours.
        sys.path += [folder for folder in job.import_from if folder not in sys.path]
        self.train = StagedExamples(self.staging, job.train)
        self.sets = {rows: StagedExamples(self.staging, name) for rows, name in job.evaluations.items()}
        self.validation = self.sets.get(job.validation) or StagedExamples(self.staging, None)
        self.may_not_repeat = False

    def run(self) -> Iterator[Report]:
        """Yields the share of training that is done, now and then."""
        if self.staging.has(self.job.result):
            return
        torch.set_num_threads(self.job.threads)
        keep_freed_memory()
        if not self.job.use_gpu:
            return (yield from self._produce())
        use_device(gpu=True)
        cap_memory(self.job.gpu_share)
        try:
            with deterministic_kernels():
                return (yield from self._produce())
        except RuntimeError as error:
            if not lacks_a_deterministic_kernel(error):
                raise
            operation = str(error).split()[0]
        yield Report(0.0, note=f"{operation} is not deterministic on a GPU, so this seed may not repeat.")
        self.may_not_repeat = True
        # The first attempt's model is full of reference cycles.
        gc.collect()
        yield from self._produce()

    def _produce(self) -> Iterator[Report]:
        given = self._materials()
        if self.job.train:
            self._publish((yield from self._train(given)))
        else:
            self._publish(WithClassifier(given) if method_of(given.config).learns else producer_of(given))

    def _materials(self) -> Materials:
        job, here = self.job, self.staging.on_this_machine
        system: System = pkgutil.resolve_name(job.system).shaped(job.shape)
        return Materials(
            system=system,
            config=self._in_its_precision(system.restore(job.config)),
            seed=job.seed,
            model=here(job.model) if job.model else Path(),
            base=here(job.base[0]) if job.base else None,
            train=self.train,
            validation=self.validation,
            sets={name: self.sets[rows] for name, rows in job.sets.items() if rows in self.sets},
            validation_units=np.array(job.validation_units),
            # Some stored runs have six decimals, and a key must mean one training.
            first_stages=[
                np.array([[*line["probabilities"].values()] for line in read_json_lines(here(file))]).round(6)
                for file in job.first_stages
            ],
            metrics=choosing_epochs_by(
                job.epoch_metric, with_positive(with_own(system.metrics), job.positive)
            ),
            use_gpu=job.use_gpu,
            shares_its_gpu=0 < job.gpu_share < 1,
            threads=job.threads,
        )

    def _in_its_precision(self, config: TrainingConfig) -> TrainingConfig:
        """A kept model has this config, so it predicts as it did in the study."""
        rule = self.job.auto_on_cpu
        takes_bf16 = rule == "bf16" or (rule == "fastest" and this_processor().has_bf16)
        return (
            config.model_copy(update={"precision": "bf16"}) if takes_bf16 and not self.job.use_gpu else config
        )

    def _train(self, given: Materials) -> Generator[Report, None, Producer]:
        job, producer = self.job, producer_of(given)
        checkpoints = Checkpoints(job, self.staging)
        if misfit := checkpoints.resume(producer):
            yield Report(0.0, note=f"its checkpoint cannot be used ({misfit}), so it starts again.")
            producer = producer_of(given)
        reported = time.monotonic()
        for pause in producer.train():
            checkpoints.save_if_due(producer, pause)
            if time.monotonic() - reported >= job.seconds_between_reports:
                yield Report(pause.share_done)
                reported = time.monotonic()
        return producer

    def _publish(self, producer: Producer) -> None:
        job = self.job
        with self.staging.writing(job.result) as folder:
            for rows_hash, examples in self.sets.items():
                write_evaluation(
                    folder, rows_hash, *producer.score(examples), producer.truncated_share(examples)
                )
            if job.train:
                self._publish_training(producer, folder)

    def _publish_training(self, producer: Producer, folder: Path) -> None:
        job, record = self.job, producer.record()
        cut = {"truncated_share": truncated_share(self.train.folder)} if record.steps else {}
        write_json(
            folder / RECORD,
            record.as_json() | cut | ({"may_not_repeat": True} if self.may_not_repeat else {}),
        )
        if producer.epochs:
            write_epochs(folder / EPOCHS, producer.epochs)
        if job.keep_model and isinstance(producer, WithClassifier):
            fitted = PreparedFacts.of(self.train.folder).fitted
            save_classifier(
                producer.model,
                producer.given.model,
                folder / MODEL,
                job.system,
                fitted,
                job.shape,
                job.headers,
                Base(name=job.base[1], identity=job.base[2]) if job.base else None,
            )
