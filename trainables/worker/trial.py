"""Carries out one job: resumes or starts its training, scores it, and publishes the result."""

import pickle
import pkgutil
import platform
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch
import transformers

from analysis.metrics import evaluate, with_own
from search_spaces import System
from trainables.classifier import Classifier
from trainables.data.arrow import map_rows
from trainables.files import file_digest, json_lines, read_json_lines, write_json
from trainables.inference import Line, predict
from trainables.machine.allocator import keep_freed_memory
from trainables.machine.device import device_name, use_device
from trainables.machine.precision import compute_type
from trainables.training.kept_model import build_classifier, load_classifier, save_classifier
from trainables.training.loop import Loop
from trainables.training.preparation import ROWS, Summary
from trainables.worker.job import Job
from trainables.worker.results import EVALUATIONS, MODEL, RECORD, Environment, Evaluation, Training
from trainables.worker.staging import Staging

SECONDS_BETWEEN_PAUSES = 2.0
SECONDS_BETWEEN_CHECKPOINTS = 180.0


class Trial:
    def __init__(self, job: Job) -> None:
        self.job = job
        # Last, so that a user's analysis.py hides no package of ours.
        sys.path += [folder for folder in job.import_from if folder not in sys.path]
        self.system: System = pkgutil.resolve_name(job.system)
        self.config = self.system.restore(job.config)
        self.metrics = with_own(self.system.metrics)
        self.staging = Staging(job.staging)
        self.device = use_device(job.use_gpu)
        self.resumed_at: list[int] = []

    def run(self) -> Iterator[float]:
        """Yields the share of training that is done, now and then."""
        job = self.job
        if self.staging.has(job.result):
            return
        torch.set_num_threads(job.threads)
        keep_freed_memory()
        weights = self.staging.on_this_machine(job.model)
        if job.train is None:
            self._publish(load_classifier(self.system, self.config, job.seed, weights).to(self.device), None)
            return
        model = build_classifier(self.system, self.config, job.seed, weights).to(self.device)
        recipe = self.system.make_recipe(self.config, job.seed)
        rows = map_rows(self.staging.on_this_machine(job.train))
        loop = Loop(model, recipe, rows, lambda: self._validate(model), self.metrics)
        self._resume(loop)
        saved = reported = time.monotonic()
        while not loop.finished:
            epoch_ended = loop.advance(SECONDS_BETWEEN_PAUSES)
            if not loop.finished and (epoch_ended or time.monotonic() - saved > SECONDS_BETWEEN_CHECKPOINTS):
                with self.staging.writing(job.checkpoint) as draft, draft.open("wb") as file:
                    torch.save(loop.state_dict() | {"resumed_at": self.resumed_at}, file)
                saved = time.monotonic()
            if not loop.finished and time.monotonic() - reported >= job.seconds_between_reports:
                yield loop.stepper.done / loop.stepper.total_steps
                reported = time.monotonic()
        self._publish(model, loop)

    def _resume(self, loop: Loop) -> None:
        if not self.staging.has(self.job.checkpoint):
            return
        with tempfile.TemporaryDirectory() as scratch:
            self.staging.copy_out(self.job.checkpoint, Path(scratch, "state"))
            try:
                state = torch.load(Path(scratch, "state"), map_location="cpu", weights_only=True)
            except (RuntimeError, OSError, EOFError, pickle.UnpicklingError):
                return  # A damaged checkpoint costs time only: the run starts again.
        loop.load_state_dict(state)
        self.resumed_at = [*state["resumed_at"], loop.stepper.done]

    def _validate(self, model: Classifier) -> dict[str, float]:
        self._last_validation = self._score(model, self.job.validation)
        return self._last_validation[0]

    def _score(self, model: Classifier, rows_hash: str) -> tuple[dict[str, float], list[Line]]:
        folder = self.staging.on_this_machine(self.job.evaluations[rows_hash])
        rows = pd.DataFrame(read_json_lines(folder / ROWS))
        lines = predict(model, self.system.layout, rows, map_rows(folder))
        return evaluate(rows.assign(prediction=[line["prediction"] for line in lines]), self.metrics), lines

    def _publish(self, model: Classifier, loop: Loop | None) -> None:
        job = self.job
        with self.staging.writing(job.result) as folder:
            (folder / EVALUATIONS).mkdir(parents=True)
            for rows_hash in job.evaluations:
                known = rows_hash == job.validation and loop and loop.at.best_epoch == loop.at.epoch
                metrics, lines = self._last_validation if known else self._score(model, rows_hash)
                predictions = folder / EVALUATIONS / f"{rows_hash}.jsonl"
                predictions.write_text(json_lines(lines), encoding="utf-8")
                summary = Evaluation(metrics=metrics, predictions_sha256=file_digest(predictions))
                write_json(predictions.with_suffix(".json"), summary.as_json())
            if loop is None or job.train is None:
                return
            write_json(folder / RECORD, self._record(loop).as_json())
            if job.keep_model:
                fitted = Summary.of(self.staging.on_this_machine(job.train)).fitted
                save_classifier(
                    model, self.staging.on_this_machine(job.model), folder / MODEL, job.system, fitted
                )

    def _record(self, loop: Loop) -> Training:
        validation = map_rows(self.staging.on_this_machine(self.job.evaluations[self.job.validation]))
        return Training(
            train_examples=len(loop.batches.order),
            steps=loop.stepper.done,
            train_seconds=loop.at.train_seconds,
            best_epoch=loop.at.best_epoch,
            history=loop.at.history,
            diagnostics=loop.model.diagnose(loop.rows, validation),
            resumed_at_steps=self.resumed_at,
            environment=Environment(
                python=platform.python_version(),
                torch=str(torch.__version__),
                transformers=transformers.__version__,
                device=device_name(self.device),
                threads=self.job.threads,
                compute_type=str(compute_type(self.config.precision, self.device)),
                encoder_path="packed" if loop.model.encoder.packed else "plain",
            ),
        )
