"""Carries out one job: resumes or starts its training, scores it, and publishes the result."""

import pkgutil
import platform
import sys
import tempfile
import time
from collections.abc import Generator, Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import transformers

from analysis.metrics import choosing_epochs_by, evaluate, with_own
from search_spaces import System
from search_spaces.baselines import baseline_of
from search_spaces.errors import first_line
from trainables.baselines.bias_models import with_first_stage
from trainables.baselines.dfr import refit
from trainables.classifier import Classifier, Output
from trainables.data.arrow import map_rows
from trainables.data.groups import groups_of
from trainables.data.tokens import TokenisedRows
from trainables.files import file_digest, json_lines, read_json_lines, write_json
from trainables.inference import Line, infer, lines_of
from trainables.machine.allocator import keep_freed_memory
from trainables.machine.device import device_name, use_device
from trainables.machine.precision import compute_type
from trainables.machine.processor import this_processor
from trainables.training.kept_model import build_classifier, load_classifier, save_classifier
from trainables.training.loop import Loop
from trainables.training.preparation import ROWS, Summary, truncated_share
from trainables.worker.job import Job
from trainables.worker.results import EVALUATIONS, MODEL, RECORD, Environment, Evaluation, Report, Training
from trainables.worker.staging import Staging

SECONDS_BETWEEN_PAUSES = 2.0
SECONDS_BETWEEN_CHECKPOINTS = 180.0


class Trial:
    def __init__(self, job: Job) -> None:
        self.job = job
        # Last, so that a user's analysis.py hides no package of ours.
        sys.path += [folder for folder in job.import_from if folder not in sys.path]
        self.system: System = pkgutil.resolve_name(job.system).shaped(job.shape)
        self.config = self.system.restore(job.config)
        self.metrics = choosing_epochs_by(job.epoch_metric, with_own(self.system.metrics))
        self.staging = Staging(job.staging)
        self.device = use_device(job.use_gpu)
        self.resumed_at: list[int] = []
        # The validation figures and lines to publish, where they are known already.
        self._validated: tuple[dict[str, float], list[Line]] | None = None

    def run(self) -> Iterator[Report]:
        """Yields the share of training that is done, now and then."""
        job, baseline = self.job, baseline_of(self.config)
        if self.staging.has(job.result):
            return
        torch.set_num_threads(job.threads)
        keep_freed_memory()
        if job.train is None:
            self._publish(self._kept_model(), None)
        elif baseline and baseline.card.refits:
            model = self._kept_model()
            self._publish(model, self._refit(model))
        else:
            loop = yield from self._train(job.train)
            self._publish(loop.model, self._record(loop, job.train))

    def _kept_model(self) -> Classifier:
        folder = self.staging.on_this_machine(self.job.model)
        return load_classifier(self.system, self.config, self.job.seed, folder).to(self.device)

    def _train(self, prepared: str) -> Generator[Report, None, Loop]:
        job, loop = self.job, self._start(prepared)
        if misfit := self._resume(loop):
            yield Report(0.0, note=f"its checkpoint cannot be used ({misfit}), so it starts again.")
            loop = self._start(prepared)
        saved = reported = time.monotonic()
        while not loop.finished:
            epoch_ended = loop.advance(SECONDS_BETWEEN_PAUSES)
            if not loop.finished and (epoch_ended or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS):
                with self.staging.writing(job.checkpoint) as draft, draft.open("wb") as file:
                    torch.save(loop.state_dict() | {"key": job.key, "resumed_at": self.resumed_at}, file)
                saved = time.monotonic()
            if not loop.finished and time.monotonic() - reported >= job.seconds_between_reports:
                yield Report(loop.stepper.done / loop.stepper.total_steps)
                reported = time.monotonic()
        if loop.at.best_epoch < loop.at.epoch:
            self._validated = None
        return loop

    def _start(self, prepared: str) -> Loop:
        job, here = self.job, self.staging.on_this_machine
        model = build_classifier(self.system, self.config, job.seed, here(job.model)).to(self.device)
        recipe, rows, earlier = self.system.make_recipe(self.config, job.seed), map_rows(here(prepared)), None
        if job.first_stage:
            earlier = np.array(
                [[*line["probabilities"].values()] for line in read_json_lines(here(job.first_stage))]
            )
        rows.columns = with_first_stage(recipe, rows.columns, earlier)
        return Loop(model, recipe, rows, lambda: self._validate(model), self.metrics)

    def _resume(self, loop: Loop) -> str | None:
        """Returns what is wrong with the checkpoint, if there is one that cannot be used."""
        if not self.staging.has(self.job.checkpoint):
            return None
        with tempfile.TemporaryDirectory() as scratch:
            self.staging.copy_out(self.job.checkpoint, Path(scratch, "state"))
            try:
                state = torch.load(Path(scratch, "state"), map_location="cpu", weights_only=True)
                if state.get("key", self.job.key) != self.job.key:
                    return "it is another run's"
                loop.load_state_dict(state)
                self.resumed_at = [*state["resumed_at"], loop.stepper.done]
            except torch.OutOfMemoryError:
                raise
            except Exception as error:  # A file of any content raises any kind.
                return first_line(error)[:100]
        return None

    def _refit(self, model: Classifier) -> Training:
        started, (rows, tokens) = time.perf_counter(), self._set(self.job.validation)
        output = refit(model, tokens, groups_of(rows), np.array(self.job.validation_units))
        self._validated = self._scored(output, model, rows, tokens)
        return Training(
            train_examples=len(rows),
            steps=0,
            train_seconds=time.perf_counter() - started,
            best_epoch=1,
            history=[{"epoch": 1, **self._validated[0]}],
            diagnostics={},
            resumed_at_steps=[],
            environment=self._environment(model),
        )

    def _validate(self, model: Classifier) -> dict[str, float]:
        self._validated = self._score(model, self.job.validation)
        return self._validated[0]

    def _set(self, rows_hash: str) -> tuple[pd.DataFrame, TokenisedRows]:
        folder = self.staging.on_this_machine(self.job.evaluations[rows_hash])
        return pd.DataFrame(read_json_lines(folder / ROWS)), map_rows(folder)

    def _score(self, model: Classifier, rows_hash: str) -> tuple[dict[str, float], list[Line]]:
        rows, tokens = self._set(rows_hash)
        return self._scored(infer(model, tokens), model, rows, tokens)

    def _scored(
        self, output: Output, model: Classifier, rows: pd.DataFrame, tokens: TokenisedRows
    ) -> tuple[dict[str, float], list[Line]]:
        lines = lines_of(output, model, self.system.layout, rows, tokens)
        return evaluate(rows.assign(prediction=[line["prediction"] for line in lines]), self.metrics), lines

    def _publish(self, model: Classifier, training: Training | None) -> None:
        job, here = self.job, self.staging.on_this_machine
        with self.staging.writing(job.result) as folder:
            (folder / EVALUATIONS).mkdir(parents=True)
            for rows_hash in job.evaluations:
                known = self._validated if rows_hash == job.validation else None
                metrics, lines = known or self._score(model, rows_hash)
                predictions = folder / EVALUATIONS / f"{rows_hash}.jsonl"
                predictions.write_text(json_lines(lines), encoding="utf-8")
                summary = Evaluation(
                    metrics=metrics,
                    predictions_sha256=file_digest(predictions),
                    truncated_share=truncated_share(here(job.evaluations[rows_hash])),
                )
                write_json(predictions.with_suffix(".json"), summary.as_json())
            if training is None or job.train is None:
                return
            write_json(folder / RECORD, training.as_json())
            if job.keep_model:
                fitted = Summary.of(here(job.train)).fitted
                save_classifier(
                    model, here(job.model), folder / MODEL, job.system, fitted, job.shape, job.headers
                )

    def _record(self, loop: Loop, prepared: str) -> Training:
        # A system's diagnostics may read columns that only its own training rows have.
        is_own = baseline_of(self.config) is None
        return Training(
            train_examples=len(loop.batches.order),
            steps=loop.stepper.done,
            train_seconds=loop.at.train_seconds,
            best_epoch=loop.at.best_epoch,
            history=loop.at.history,
            diagnostics=loop.model.diagnose(loop.rows, self._set(self.job.validation)[1]) if is_own else {},
            resumed_at_steps=self.resumed_at,
            environment=self._environment(loop.model),
            truncated_share=truncated_share(self.staging.on_this_machine(prepared)),
        )

    def _environment(self, model: Classifier) -> Environment:
        dtype = compute_type(self.config.precision, self.device)
        return Environment(
            python=platform.python_version(),
            torch=str(torch.__version__),
            transformers=transformers.__version__,
            device=device_name(self.device),
            processor=this_processor().name if self.device.type == "cpu" else None,
            threads=self.job.threads,
            compute_type=str(dtype),
            encoder_path="packed" if model.encoder.packed else "plain",
            matrix_products=model.encoder.backend(dtype),
        )
