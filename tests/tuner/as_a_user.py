"""Runs the product as a user does: in a process of its own, through its own start-up."""

import json
import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from tests.support import ROOT
from tuner.cli import main

SMALL = ["--set", "max_train_examples=32", "--set", "epochs=2"]


def environment(**extra):
    return (
        os.environ | {"HF_HUB_OFFLINE": "1", "PYTHONPATH": f"{ROOT}{os.pathsep}{ROOT / 'examples'}"} | extra
    )


def command_line(*arguments):
    script = {"ablate": "run_ablation.py", "sweep": "lambda_sweep.py"}.get(arguments[0])
    start = [ROOT / "tuner" / script] if script else ["-m", "tuner", arguments[0]]
    return [sys.executable, *map(str, [*start, *arguments[1:]])]


def run(*arguments, status=0, prefix=(), cwd=None, **extra):
    done = subprocess.run(
        [*prefix, *command_line(*arguments)],
        capture_output=True,
        text=True,
        cwd=cwd,
        env=environment(**extra),
        timeout=900,
    )
    assert done.returncode == status, done.stderr
    done.json = json.loads(done.stdout) if "--json" in arguments and status < 2 else None
    return done


def in_process(capsys, *arguments, status=0):
    """For commands that start neither Ray nor MLflow."""
    try:
        returned = main(list(map(str, arguments)))
    except SystemExit as stop:
        returned = stop.code
    output = capsys.readouterr()
    assert returned == status, output.err
    return output


@contextmanager
def running(command, log, cwd=None, **extra):
    """A process in the background. It and all that it started are ended afterwards."""
    with log.open("w") as file:
        process = psutil.Popen(
            command, stdout=file, stderr=file, cwd=cwd, env=environment(**extra), start_new_session=True
        )
    try:
        yield process
    finally:
        kill_family(process)


def kill_family(process):
    with suppress(psutil.NoSuchProcess):
        for member in [process, *process.children(recursive=True)]:
            with suppress(psutil.NoSuchProcess):
                member.kill()
    process.wait()


def wait_for(condition, seconds=300):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return found


def predictions(summary):
    return {
        (run["variant"], run["seed"], run.get("fold")): Path(run["predictions"]["validation"]).read_bytes()
        for run in summary["runs"]
    }


def records(store):
    return {file.parent.name: json.loads(file.read_text()) for file in store.glob("runs/[!.]*/record.json")}


def mlflow_runs(uri, experiment="mlaci"):
    from mlflow import MlflowClient

    client = MlflowClient(f"sqlite:///{uri}/mlflow.db" if isinstance(uri, Path) else uri)
    runs = client.search_runs([client.get_experiment_by_name(experiment).experiment_id])
    assert {run.info.status for run in runs} == {"FINISHED"}
    assert len({run.data.tags["debias_tune.key"] for run in runs}) == len(runs)
    return client, {
        level: [run for run in runs if run.data.tags["level"] == level]
        for level in ("seed", "config", "study", "first_stage")
    }


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@contextmanager
def serving(command, port, log, **extra):
    def listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with running(command, log, **extra) as process:
        wait_for(listening)
        yield process


def needs(program):
    """Its path. A missing program skips the test, except in CI."""
    if not shutil.which(program):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{program} is not installed")
    return shutil.which(program)
