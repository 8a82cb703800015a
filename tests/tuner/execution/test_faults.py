"""Each fault, with real processes."""

import errno
import json
import os
import shutil
import signal
import subprocess
import sys

import psutil
import pytest

from tests.support import last_word_rows, save_decoder_tokenizer
from tests.tuner.as_a_user import (
    SMALL,
    command_line,
    environment,
    free_port,
    mlflow_runs,
    needs,
    predictions,
    records,
    run,
    running,
    serving,
    wait_for,
)
from trainables.encoder.random_models import save_random_model
from tuner.store.store import Store

pytestmark = pytest.mark.slow
STUDY = ["ablate", "--variants", "full", "--seeds", "1,2,3", "--set", "max_train_examples=100", "--json"]
ONE_RUN = ["ablate", "--variants", "vanilla", "--seeds", "1", "--set", "max_train_examples=16", "--json"]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    """Two commands at once on one store: the study's true result, and how they got on."""
    folder = tmp_path_factory.mktemp("unbroken")
    with running(command_line(*STUDY, "--out", folder / "runs"), folder / "log") as first:
        wait_for(lambda: "Plan:" in (folder / "log").read_text())
        second = run(*STUDY, "--out", folder / "runs")
        assert first.wait() == 0
    return folder / "runs", (folder / "log").read_text(), second


@pytest.fixture
def store(unbroken, tmp_path):
    """Empty, but for the prepared data."""
    shutil.copytree(unbroken[0] / "cache", tmp_path / "runs" / "cache")
    return tmp_path / "runs"


def checkpoints(store):
    return list(store.glob("staging/checkpoints/*.pt"))


def test_a_second_command_waits_and_trains_nothing_twice(unbroken):
    store, first, second = unbroken
    assert "Trained 3, reused 0" in first
    assert "waiting for it" in second.stderr and (second.json["trained"], second.json["reused"]) == (0, 3)
    assert len(mlflow_runs(store)[1]["seed"]) == 3


def test_the_same_command_finishes_after_kill_9(unbroken, store, tmp_path):
    with running(command_line(*STUDY, "--out", store, "--max-concurrent", "1"), tmp_path / "log") as driver:
        wait_for(
            lambda: (done := records(store)) and any(file.stem not in done for file in checkpoints(store))
        )
        orphans = driver.children(recursive=True)
        driver.kill()
        driver.wait()
        finished = records(store)
        again = run(*STUDY, "--out", store).json
    assert (again["trained"], again["reused"]) == (3 - len(finished), len(finished))
    assert records(store).items() >= finished.items()
    assert any(record["resumed_at_steps"] for record in records(store).values())
    assert predictions(again) == predictions(unbroken[2].json)
    assert len(mlflow_runs(store)[1]["seed"]) == 3
    assert checkpoints(store) == []
    wait_for(lambda: not any(map(is_alive, orphans)))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_stops_the_study_and_leaves_no_process(store, tmp_path, stop):
    with running(command_line(*STUDY, "--set", "epochs=500", "--out", store), tmp_path / "log") as driver:
        wait_for(lambda: checkpoints(store))
        family = driver.children(recursive=True)
        driver.send_signal(stop)
        assert driver.wait(15) == 130
        wait_for(lambda: not any(map(is_alive, family)), seconds=2)
    log = (tmp_path / "log").read_text()
    assert "run the same command to go on" in log and "Traceback" not in log


def test_a_run_goes_on_from_its_checkpoint_when_its_worker_dies(unbroken, store, tmp_path):
    with running(command_line(*STUDY, "--out", store), tmp_path / "log") as driver:
        wait_for(lambda: checkpoints(store))
        for worker in driver.children(recursive=True):
            if is_alive(worker) and "Trainable" in " ".join(worker.cmdline()):
                worker.kill()
        assert driver.wait() == 0
    assert any(record["resumed_at_steps"] for record in records(store).values())
    assert predictions(json.loads((tmp_path / "log").read_text().splitlines()[-1])) == predictions(
        unbroken[2].json
    )


def test_a_full_disk_leaves_no_half_record(tmp_path):
    disk = tmp_path / "disk"
    disk.mkdir()
    if subprocess.run(
        ["mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk], capture_output=True
    ).returncode:
        pytest.skip("mounting a small disk needs root")
    try:
        full = run(*ONE_RUN, "--out", disk, status=1)
        assert "No space left on device" in full.json["runs"][0]["error"] and "Traceback" not in full.stderr
        assert records(disk) == {}
        subprocess.run(["mount", "-o", "remount,size=200m", disk], check=True)
        assert run(*ONE_RUN, "--out", disk).json["trained"] == 1
    finally:
        subprocess.run(["umount", "--lazy", disk], check=True)


def test_a_result_that_cannot_be_stored_whole_is_not_stored(tmp_path):
    def fetch(folder):
        folder.mkdir()
        (folder / "record.json").write_text("{")
        raise OSError(errno.ENOSPC, "No space left on device")

    with pytest.raises(OSError, match="No space"):
        Store(tmp_path).add_run("key", fetch, None)
    assert list((tmp_path / "runs").iterdir()) == []


def test_training_goes_on_while_mlflow_is_down_and_sync_fills_it_later(unbroken, store, tmp_path):
    port = free_port()
    uri = f"http://127.0.0.1:{port}"
    done = run(*ONE_RUN, "--out", store, MLFLOW_TRACKING_URI=uri)
    assert done.json["trained"] == 1 and "MLflow was not updated" in done.stderr
    server = [sys.executable, "-m", "mlflow", "server", "--port", str(port), "--workers", "1"]
    server += [
        "--backend-store-uri",
        f"sqlite:///{tmp_path}/server.db",
        "--artifacts-destination",
        str(tmp_path / "artifacts"),
    ]
    with serving(server, port, tmp_path / "log", MLFLOW_SERVER_ENABLE_JOB_EXECUTION="false"):
        run("sync", "--out", store, MLFLOW_TRACKING_URI=uri)
        assert len(mlflow_runs(uri)[1]["seed"]) == 1
        run("sync", "--out", store, MLFLOW_TRACKING_URI=uri, MLFLOW_EXPERIMENT_NAME="/Users/lab/study")
        assert len(mlflow_runs(uri, "/Users/lab/study")[1]["seed"]) == 1
    assert len(list((tmp_path / "artifacts").rglob("validation.jsonl"))) == 2
    assert not (store / "mlflow.db").exists()


def test_a_study_too_large_for_one_fit_gives_the_same_results(unbroken, store):
    # It also imports Ray before the command does, as a user's program may.
    script = "import tuner.cli, tuner.execution.feed as e; e.JOBS_PER_FIT = 2; exit(tuner.cli.main())"
    command = [sys.executable, "-c", script, *STUDY, "--out", store]
    done = subprocess.run(command, capture_output=True, text=True, env=environment(), check=True, timeout=600)
    assert predictions(json.loads(done.stdout)) == predictions(unbroken[2].json)


def test_a_gpu_that_is_not_there_is_refused(store):
    done = run(*ONE_RUN, "--out", store, "--gpus-per-trial", "1", status=2, CUDA_VISIBLE_DEVICES="")
    assert "no node has that" in done.stderr and records(store) == {}


def test_a_worker_whose_cuda_context_died_is_not_used_again(tmp_path):
    (tmp_path / "asserting.py").write_text(
        """
import dataclasses, os, sentiment

class Asserting(sentiment.SmoothedClassifier):
    def diagnose(self, train, validation):
        with open(os.environ["WORKERS"], "a") as workers:
            print(self.seed, os.getpid(), file=workers)
        if self.seed == 2:
            raise RuntimeError("CUDA error: device-side assert triggered")
        return {}

SYSTEM = dataclasses.replace(sentiment.SYSTEM, classifier=Asserting)
"""
    )
    study = ["ablate", "--system", "asserting:SYSTEM", "--variants", "full", "--seeds", "1,2,3", *SMALL]
    done = run(
        *study, "--max-concurrent", "1", "--json", status=1, cwd=tmp_path, WORKERS=str(tmp_path / "log")
    )
    assert [run["status"] for run in done.json["runs"]] == ["done", "failed", "done"]
    assert "device-side assert" in done.json["runs"][1]["error"]
    seeds, workers = zip(*map(str.split, (tmp_path / "log").read_text().splitlines()), strict=True)
    assert seeds == ("1", "2", "3") and workers[0] == workers[1] != workers[2]


def test_a_decoder_learns_its_last_word_on_the_one_core_that_taskset_allows(tmp_path):
    rows = last_word_rows(400)
    rows.to_csv(tmp_path / "rows.csv", index=False)
    shape = {"n_embd": 32, "n_layer": 2, "n_head": 2, "vocab_size": 320}
    save_decoder_tokenizer(rows["syllogism"], save_random_model("gpt2", shape, [], tmp_path / "gpt2"))
    study = [
        "ablate",
        "--data",
        "rows.csv",
        "--model",
        "./gpt2",
        "--variants",
        "vanilla,full",
        "--seeds",
        "1",
    ]
    done = run(
        *study, "--json", cwd=tmp_path, prefix=[needs("taskset"), "-c", str(min(os.sched_getaffinity(0)))]
    )
    assert "Up to 1 runs at once" in done.stderr
    assert [run["metrics"]["validation"]["accuracy"] >= 95 for run in done.json["runs"]] == [True, True]


def test_the_ui_serves_the_runs_on_loopback(unbroken, tmp_path):
    import requests

    port = free_port()
    with serving(command_line("ui", "--out", unbroken[0], "--port", port), port, tmp_path / "log") as ui:
        api = f"http://127.0.0.1:{port}/api/2.0/mlflow/experiments/get-by-name?experiment_name=mlaci"
        assert requests.get(api, timeout=120).json()["experiment"]["name"] == "mlaci"
        family = ui.children(recursive=True)
        assert {found.laddr.ip for process in family for found in process.net_connections()} == {"127.0.0.1"}
        # A database's URI may hold a password.
        assert not any("sqlite:" in word for process in family for word in process.cmdline())
        ui.send_signal(signal.SIGINT)
        assert ui.wait(15) == 130
        wait_for(lambda: not any(map(is_alive, family)), seconds=30)
