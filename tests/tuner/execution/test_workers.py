"""Workers last through a study's rounds, and the verdicts wait for nothing that they do not need."""

import subprocess
import sys
from types import SimpleNamespace

import pytest

from tests.tuner.as_a_user import SMALL, environment, run
from tests.tuner.pretend import plan_of
from tests.tuner.without_ray import small_study, study
from tuner.execution.stages import Stages
from tuner.planning.runs import Run
from tuner.planning.work import missing_work

WATCHED = """
import dataclasses, os, pathlib, signal, sys, time, sentiment

LOG = pathlib.Path(os.environ["WORKERS"])

class Watched(sentiment.SmoothedClassifier):
    def diagnose(self, train, validation):
        if self.seed == 2 and not (LOG / "first round").exists():
            # Until seed 1 is stored, and so its worker is idle.
            while not list(LOG.parent.glob("runs/runs/[!.]*/record.json")):
                time.sleep(0.05)
            if os.environ["KILL"]:
                os.kill(int(next(LOG.iterdir()).name), signal.SIGKILL)
            (LOG / "first round").touch()
        (LOG / str(os.getpid())).touch()
        return {}

SYSTEM = dataclasses.replace(sentiment.SYSTEM, classifier=Watched)
"""


@pytest.mark.slow
@pytest.mark.parametrize("kill", ["", "the idle one"])
def test_later_rounds_take_the_same_workers_and_outlast_one_that_died_idle(tmp_path, kill):
    (tmp_path / "watched.py").write_text(WATCHED)
    (log := tmp_path / "workers").mkdir()
    options = ["--system", "watched:SYSTEM", "--variants", "full", "--seeds", "1,2", "--extra-trials", "2"]
    options += [*SMALL, "--max-concurrent", "2", "--out", tmp_path / "runs", "--json"]
    done = run("ablate", *options, cwd=tmp_path, WORKERS=str(log), KILL=kill)
    assert done.stderr.count("Optuna proposes") == 2 and done.json["trained"] == 6
    assert kill or len(list(log.glob("[0-9]*"))) == 2
    assert done.stderr.index("Accuracy") < done.stderr.index("Updating MLflow")


@pytest.mark.slow
def test_a_users_own_ray_gets_its_processors_back(tmp_path):
    script = """
import pathlib
from tuner.api import run_study
from tuner.execution.ray_session import ray_session

with ray_session(None, [], pathlib.Path("log")) as connect:
    connect()
    import ray

    for seeds in ("1", "2"):
        assert run_study(variants="vanilla", seeds=seeds, set=dict(max_train_examples=16)).summary["trained"]
    assert {group["state"] for group in ray.util.placement_group_table().values()} == {"REMOVED"}
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, cwd=tmp_path, env=environment()
    )
    assert done.returncode == 0, done.stderr


def test_a_second_stage_does_not_wait_for_unrelated_runs(tmp_path):
    short = {"own_variants": {"short": {"epochs": 1, "max_train_examples": 8}}, "variants": "short,poe"}
    jobs = study(**small_study(tmp_path), **short, out=tmp_path / "runs")["jobs"]
    assert [(bool(job.first_stages), job.config["max_train_examples"]) for job in jobs[1:]] == [
        (True, None),
        (False, 8),
    ]


def test_a_worker_imports_nothing_that_only_the_driver_uses():
    script = """
import sys, numpy
import trainables.worker.trial, trainables.mlaci.classifier
from trainables.mlaci.probe import probe_accuracy

probe_accuracy(*[numpy.eye(2), numpy.arange(2)] * 2)
print(sorted({"sklearn", "matplotlib", "mlflow", "optuna", "nltk", "tuner"} & set(sys.modules)))
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment())
    assert done.stdout.strip() == "[]", done.stderr


def test_runs_that_wait_for_a_first_stage_do_not_shrink_the_shares_of_a_gpu(tmp_path):
    plan = plan_of(variants="poe", seeds="1-4", out=tmp_path)
    stages = Stages(missing_work(plan, [Run(plan.points[0], seed) for seed in plan.options.seeds]))
    assert (len(stages.work), stages.most_at_once) == (8, 4)


def test_a_job_is_tried_again_when_ray_ends_tune_for_lack_of_memory(monkeypatch):
    from ray.exceptions import OutOfMemoryError

    from tuner.execution.workers import Workers

    def fit(_, parking):
        parking.busy["trial"] = parking.feed.jobs.get()[2]
        raise RuntimeError("Caught unexpected exception") from OutOfMemoryError("The node is low on memory.")

    monkeypatch.setattr(Workers, "_fit", fit)
    workers = Workers(None, 1, None)
    workers.submit([(SimpleNamespace(key="a"), 1.0)])
    _, report = workers.next_report()
    assert "lack of memory" in report.error and workers._feed.losses == {"a": 4}


def test_a_stuck_tune_cannot_start_a_ray_of_its_own():
    script = """
import threading, ray
from ray import tune
from tuner.execution import workers

def refuse(*_, **__):
    raise SystemExit("Ray was started")

ray.init, workers.SECONDS_TO_STOP = refuse, 0
workers.Workers._serve = lambda _: threading.Event().wait()
stuck = workers.Workers(None, 1, None)
stuck.submit([])
stuck.stop(in_order=False)
tune.tune._ray_auto_init("fit")
workers.auto_init_hook.auto_init_ray()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, env=environment())
    assert done.returncode == 0, done.stderr
