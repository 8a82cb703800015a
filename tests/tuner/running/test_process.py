"""Closed output, hang-ups, the umask, mute servers and MLflow's deletions, with real processes."""

import json
import os
import pty
import re
import select
import shutil
import signal
import socket
import subprocess
from contextlib import contextmanager
from functools import partial

import psutil
import pytest

from tests.analysis.studies import assert_compiles
from tests.tuner.as_a_user import (
    command_line,
    environment,
    free_port,
    mlflow_runs,
    needs,
    records,
    run,
    running,
    serving,
    wait_for,
)
from tests.tuner.without_ray import study
from tuner.console.terminal import Terminal
from tuner.store.store import Store
from tuner.tracking.links import view_key
from tuner.tracking.mirror import Mirror

pytestmark = pytest.mark.slow
ONE_RUN = ["ablate", "--system", "classify", "--variants", "erm", "--seeds", "1"]
LONG = [*ONE_RUN, "--set", "epochs=12"]
MUTE_HUB = {"HF_ENDPOINT": "http://{}", "HF_HUB_OFFLINE": "0"}
NAME = "50%_of R&D"


def test_a_study_goes_on_when_its_output_is_closed(tmp_path):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    with subprocess.Popen(
        command_line(*ONE_RUN, "--out", tmp_path, "--json"), env=environment(), **pipes
    ) as study:
        study.stdout.readline()
        study.stdout.close()
    assert study.returncode == 0 and len(records(tmp_path)) == 1


@pytest.mark.parametrize("prefix", [[], ["nohup"]])
def test_a_hang_up_ends_a_study_cleanly_unless_it_is_under_nohup(tmp_path, prefix):
    ours, theirs = pty.openpty()
    os.set_blocking(ours, False)
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), theirs)
    command = [*prefix, *command_line(*LONG, "--out", tmp_path)]
    # The tests themselves may run under nohup, which a child inherits.
    listening = partial(signal.signal, signal.SIGHUP, signal.SIG_DFL)
    study = psutil.Popen(
        command, env=environment(), cwd=tmp_path, start_new_session=True, preexec_fn=listening, **streams
    )

    def has_begun():
        while select.select([ours], [], [], 0)[0]:
            os.read(ours, 1 << 16)
        return list(tmp_path.glob("staging/checkpoints/*.pt"))

    wait_for(has_begun)
    family = study.children(recursive=True)
    for end in (ours, theirs):
        os.close(end)
    # As the terminal and then the shell do.
    os.killpg(study.pid, signal.SIGHUP)
    os.killpg(study.pid, signal.SIGHUP)
    assert (study.wait(300), len(records(tmp_path))) == ((0, 1) if prefix else (130, 0))
    wait_for(lambda: not any(process.is_running() and process.status() != "zombie" for process in family), 30)
    assert prefix or list(tmp_path.glob("staging/checkpoints/*.pt"))


@contextmanager
def mute_server():
    """It accepts, and never answers."""
    with socket.create_server(("127.0.0.1", 0), backlog=128) as server:
        yield f"127.0.0.1:{server.getsockname()[1]}"


@pytest.mark.parametrize(
    ("arguments", "variables", "awaited"),
    [
        (["--model", "some/model"], MUTE_HUB, "the model some/model"),
        (["--data", "some/set"], MUTE_HUB, "the data, some/set"),
        ([], {"MLFLOW_TRACKING_URI": "http://{}"}, "the tracking server http://127.0.0.1"),
        (["--address", "{}"], {"RAY_AUTH_MODE": "disabled"}, "the Ray cluster at 127.0.0.1"),
        (
            ["--storage", "s3://key:secret@bucket/x?scheme=http&region=x&endpoint_override={}"],
            {"AWS_EC2_METADATA_DISABLED": "true"},
            "the storage s3://bucket/x",
        ),
        (["augment", "--data", "some/set"], MUTE_HUB, "the data, some/set"),
        (["check", "--device", "cpu", "--model", "some/model"], MUTE_HUB, "some/model"),
    ],
    ids=["model", "data", "tracking", "cluster", "storage", "augment", "check"],
)
def test_a_wait_for_a_mute_server_says_what_is_awaited(tmp_path, arguments, variables, awaited):
    if not arguments or arguments[0].startswith("--"):
        arguments = [*ONE_RUN, *arguments, "--out", str(tmp_path)]
    with mute_server() as address:
        command = command_line(*(word.format(address) for word in arguments))
        with running(
            command, tmp_path / "log", **{name: value.format(address) for name, value in variables.items()}
        ) as study:
            wait_for(
                lambda: f"Waiting for {awaited}" in (tmp_path / "log").read_text() or study.poll() is not None
            )
            assert f"Waiting for {awaited}" in (tmp_path / "log").read_text()


@pytest.fixture(scope="module")
def baselines(tmp_path_factory):
    """A newcomer's first study, made under a lab's umask."""
    store, before = tmp_path_factory.mktemp("lab") / "runs", os.umask(0o002)
    try:
        own = '{"a_b & 5%": {"method": "focal"}}'
        variants = [
            "--variants",
            "erm,group_dro,jtt,dfr,a_b & 5%",
            "--own-variants",
            own,
            "--metric",
            "worst_group_accuracy",
        ]
        done = run(
            "ablate",
            "--system",
            "classify",
            *variants,
            "--test",
            "--name",
            NAME,
            "--out",
            store,
            "--json",
            "--verbose",
        )
        run("search", "--system", "classify", "--trials", "1", "--seeds", "1", "--out", store)
        run(
            "report",
            NAME,
            "--metrics",
            "accuracy,worst_group_accuracy",
            "--print-as",
            "test=Test_1 (50% & more)",
            "--out",
            store,
        )
    finally:
        os.umask(before)
    done.store = store
    return done


def test_erm_falls_for_the_planted_shortcut_and_group_dro_resists(baselines):
    verdict = baselines.json["verdicts"][0]
    assert (verdict["variant"], verdict["evaluation"], verdict["metric"]) == (
        "group_dro",
        "test",
        "worst_group_accuracy",
    )
    assert verdict["difference"] > 20 and "The model to use is" in baselines.stderr


def test_every_file_follows_the_umask(baselines):
    assert [path for path in baselines.store.rglob("*") if path.stat().st_mode & 0o666 != 0o664] == []


def test_a_real_study_compiles_as_a_two_column_paper(baselines, tmp_path):
    assert_compiles(shutil.copytree(baselines.store / "reports" / NAME, tmp_path / "paper"))
    assert all(
        name in (tmp_path / "paper" / "all.bbl").read_text() for name in ("Sagawa", "Kirichenko", "Holm")
    )


def test_the_link_opens_the_variants_of_a_store_that_has_moved(baselines, tmp_path):
    from playwright.sync_api import sync_playwright

    store, port, log = shutil.copytree(baselines.store, tmp_path / "moved"), free_port(), tmp_path / "log"
    with (
        serving(command_line("ui", NAME, "--out", store, "--port", port), port, log),
        sync_playwright() as playwright,
    ):
        link = wait_for(lambda: re.search(r"http://\S+viewState\S+", log.read_text()))[0]
        assert link.replace(str(port), "5000") in baselines.stderr
        rules = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"
        page = playwright.chromium.launch(executable_path=needs("chromium"), args=[rules]).new_page(
            viewport={"width": 3000, "height": 900}
        )
        page.goto(link)
        page.get_by_text("test_accuracy_positive_mean").first.wait_for(timeout=120_000)
        page.get_by_role("link", name="group_dro", exact=True).wait_for()
        grid = page.locator(".ag-root").first.inner_text()
        assert all(text in grid for text in ("erm", "jtt", "dfr", "a_b & 5%", "reference", "against erm"))
        assert "seed 42" not in grid and "learning_rate=" not in grid
    client, runs = mlflow_runs(store, "classify")
    assert all(run.info.artifact_uri.startswith(store.as_uri()) for run in runs["seed"])
    assert client.list_artifacts(runs["seed"][0].info.run_id, "predictions")


def test_each_view_has_its_own_rows_where_two_studies_gave_one_name_to_different_ones(small):
    def scored(name, variants, file):
        sets = {"eval": {"ood": small["data"] / file}} if file else {}
        done = study(**small, variants=variants, name=name, **sets)
        store = Store(small["out"])
        with Mirror(store, Terminal()) as mirror:
            assert mirror.write([store.study(name)])
        return done

    # The older study gains its set after the newer one has used the name.
    scored("a", "erm", None)
    studies = {"b": scored("b", "erm,balanced", "validation.csv"), "a": scored("a", "erm", "a.csv")}
    client, runs = mlflow_runs(small["out"], "classify")
    parents, views = (
        {run.info.run_name: run for run in runs["config"]},
        client.get_experiment_by_name("classify").tags,
    )
    assert len({done["runs"][0]["metrics"]["ood"]["accuracy"] for done in studies.values()}) == 2
    for name, done in studies.items():
        view = json.loads(views[f"mlflow.sharedViewState.{view_key(Store(small['out']), name)}"])
        (column,) = re.findall(
            r"`(\w+_accuracy_mean)`", " ".join(c for c in view["selectedColumns"] if "group" not in c)
        )
        for each in done["runs"]:
            assert parents[each["variant"]].data.metrics[column] == round(
                each["metrics"]["ood"]["accuracy"], 2
            )


def test_after_any_deletion_sync_gives_each_run_once_under_its_parent(baselines, tmp_path):
    store = shutil.copytree(baselines.store, tmp_path / "copy", ignore=shutil.ignore_patterns("model"))
    # A store that has moved gets a new database.
    run("sync", "--out", store)

    def families():
        client, runs = mlflow_runs(store, "classify")
        names = {run.info.run_id: run.info.run_name for run in runs["config"]}
        children = [*runs["seed"], *runs["first_stage"]]
        return (
            client,
            runs,
            sorted((names[run.data.tags["mlflow.parentRunId"]], run.info.run_name) for run in children),
        )

    client, runs, before = families()
    assert ("jtt", "first stage of jtt seed 42") in before
    for deleted in (runs["config"][0], runs["seed"][-1], runs["study"][0], runs["config"][1]):
        client.delete_run(deleted.info.run_id)
    # As `mlflow gc` does.
    client._tracking_client.store._hard_delete_run(runs["config"][1].info.run_id)
    for _ in range(2):
        run("sync", "--out", store)
        _, now, after = families()
        assert after == before and {level: len(found) for level, found in now.items()} == {
            level: len(found) for level, found in runs.items()
        }
        client.delete_experiment(runs["seed"][0].info.experiment_id)
