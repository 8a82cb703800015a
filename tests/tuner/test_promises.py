"""What programs and stores written against an earlier version rely on. Add to these; remove nothing."""

import json
import shutil

import pytest

from tests.support import ACDA, MLACI, ROOT
from tests.tuner.commands import in_process
from trainables.files import digest
from tuner.api import load_store, run_study
from tuner.arguments import COMMANDS

ROWS = "system profile data model variants seeds set study column"
STUDY = f"{ROWS} eval test keep-models out address storage cpus-per-trial gpus-per-trial max-concurrent"
STUDY += " objective dry-run json"
OPTIONS = {
    "ablate": f"{STUDY} extra-trials factorial reference",
    "sweep": f"{STUDY} extra-trials field values reference",
    "search": f"{STUDY} trials fields",
    "status": "out json",
    "report": "out reference json",
    "ui": "out port",
    "sync": "out",
    "predict": "output details column",
    "score": "system column json",
    "augment": ROWS,
    "check": "device system model json",
}
SAMPLE = ROOT / "tests" / "stores" / "format-1"
DEFAULTS = json.loads((ROOT / "tests" / "stores" / "defaults.json").read_text())


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "runs")


@pytest.mark.parametrize("command", OPTIONS)
def test_every_option_is_still_there(command):
    assert set(OPTIONS[command].split()) <= set(COMMANDS[command][2].split())


@pytest.mark.parametrize("system", [MLACI, ACDA], ids=lambda system: system.name)
def test_no_default_has_changed(system):
    assert system.resolve().model_dump().items() >= DEFAULTS[system.name].items()


def test_an_old_store_opens_whole(store, capsys):
    studies = json.loads(in_process(capsys, "status", "--out", store, "--json").out)["studies"]
    assert [(study["kind"], study["done"], study["failed"], study["missing"]) for study in studies] == [
        ("sweep", 6, 0, 0)
    ]
    frames = load_store(store)
    assert (len(frames.runs), len(frames.epochs), len(frames.predictions), len(frames.verdicts)) == (
        6,
        12,
        6 * 12,
        6,
    )
    assert in_process(capsys, "report", "--out", store).out.strip().endswith("index.html")


def test_an_old_stores_runs_and_proposals_are_reused(store):
    options = {"values": [0, 1], "seeds": [42, 43], "extra_trials": 1, "dry_run": True}
    options["set"] = {"epochs": 2, "heads": "one_layer"}
    summary = run_study("sweep", data=SAMPLE.with_name("syllogisms.csv"), out=store, **options).summary
    assert [run["status"] for run in summary["runs"]] == ["done"] * 6


def test_the_hash_behind_keys_is_stable():
    assert digest({"b": [1, 0.5, None], "a": True}) == "50256a8c8704e7677518"


def test_a_newer_store_is_refused_by_name(store, capsys):
    (store / "store.json").write_text('{"format": 2}')
    for command in ("status", "ablate", "report"):
        assert "store.json has format 2" in in_process(capsys, command, "--out", store, status=2).err
