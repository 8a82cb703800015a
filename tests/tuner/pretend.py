"""Drives a protocol through a real store, with made-up predictions in place of training."""

import zlib

import numpy as np

from analysis.metrics import evaluate
from trainables.files import file_digest, json_lines, write_json
from trainables.lines import lines_of_submission
from tuner.console.terminal import Terminal
from tuner.planning.continuation import check_continuation
from tuner.planning.naming import plan_for
from tuner.running.loop import _Loop, store_inputs
from tuner.spec.study_file import build_options
from tuner.store.records import Provenance
from tuner.store.summary import summarise

ENVIRONMENT = dict.fromkeys(("python", "torch", "transformers", "device", "compute_type", "encoder_path"), "")
TRAINING = {"train_examples": 1, "steps": 1, "train_seconds": 1.0, "best_epoch": 1, "diagnostics": {}}
TRAINING |= {"resumed_at_steps": [], "environment": ENVIRONMENT | {"threads": 1}}


def plan_of(kind="ablate", **options):
    return plan_for(kind, build_options(kind, options))


class Killed(BaseException):
    pass


class PretendExecutor:
    """`skill` gives a run's chance of being right on a set, or None to fail it."""

    def __init__(self, plan, skill, most):
        self.plan, self.skill, self.most = plan, skill, most
        self.trained, self.errors, self.rounds = set(), {}, []

    def run(self, work, precision, on_done):
        self.rounds.append([each.run for each in work])
        for each in work:
            if len(self.trained) == self.most:
                raise Killed
            if self.skill(each.run, "validation") is None:
                self.errors[each.key] = "it failed"
                continue
            plan, run = self.plan, each.run
            provenance = {
                "system": plan.system.name,
                "seed": run.seed,
                "config": run.config.stored(),
                "data": "",
                "node": "",
            }
            provenance |= {
                "point": plan.keys.of_point(run.point),
                "decided_by": plan.keys.inputs_of(run.config),
            }
            plan.store.add_run(
                each.key,
                lambda folder, each=each: self._write(each, folder),
                Provenance(**provenance, fold=run.fold),
            )
            self.trained.add(each.key)

    def _write(self, work, folder):
        rng, classes = np.random.default_rng(zlib.crc32(work.key.encode())), self.plan.system.layout.classes
        (folder / "evaluations").mkdir(parents=True)
        for name, rows_hash in self.plan.inputs.data.of(work.run.fold).evaluations.items():
            rows = self.plan.inputs.split(work.run.fold).evaluations[name]
            wrong = rows["label"].map(dict(zip(classes, (*classes[1:], classes[0]), strict=True)))
            rows = rows.assign(
                prediction=rows["label"].where(rng.random(len(rows)) < self.skill(work.run, name), wrong)
            )
            file = folder / "evaluations" / f"{rows_hash}.jsonl"
            file.write_text(json_lines(lines_of_submission(rows)))
            metrics = evaluate(rows, self.plan.metrics)
            write_json(
                file.with_suffix(".json"), {"metrics": metrics, "predictions_sha256": file_digest(file)}
            )
        history = [{"epoch": 1, "train_accuracy": 0.0, **metrics}]
        write_json(folder / "record.json", TRAINING | {"history": history})


class NoMirror:
    def start(self):
        pass


def pretend(plan, skill=lambda run, rows: 0.75, most=None, capacity=4):
    """The product's own loop. Returns the study's JSON, with `rounds` and `results` added."""
    with plan.store.locked(print):
        check_continuation(plan.load())
        store_inputs(plan)
        loop = _Loop(plan, None, NoMirror(), Terminal(results_to_stderr=True))
        loop.executor, loop.progress.capacity = PretendExecutor(plan, skill, most), lambda: capacity
        finished = loop.conclude(loop.run())
    summary = summarise(finished.outcome, finished.results).as_json()
    return summary | {"rounds": loop.executor.rounds, "results": finished.results}
