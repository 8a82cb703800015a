"""What programs and stores written against an earlier version rely on. Add to these; remove nothing."""

import importlib
import json
import re
import shutil

import pytest

from analysis.metrics import BUILT_IN, Metric
from tests.support import ACDA, CLASSIFY, MLACI, ROOT
from tests.tuner.as_a_user import in_process
from trainables.files import digest
from trainables.training.model_file import ModelFile
from trainables.worker.results import Evaluation
from tuner.api import load_store, run_study
from tuner.commands.parser import build_parser
from tuner.store.records import Proposals, RunRecord, StoreHeader

ROWS = "system profile data model variants seeds set study column"
STUDY = f"{ROWS} eval test keep-models out address storage cpus-per-trial gpus-per-trial max-concurrent"
STUDY += " objective dry-run json folds fold-by directory own-variants label metric name encoding in-process"
OPTIONS = {
    "ablate": f"{STUDY} extra-trials factorial reference max-seeds margin tune",
    "sweep": f"{STUDY} extra-trials field values reference max-seeds margin tune",
    "search": f"{STUDY} trials fields",
    "status": "out json",
    "report": "out reference json output metrics print-as",
    "compare": "out margin json",
    "prune": "out dry-run json",
    "merge": "out json",
    "export": "",
    "ui": "out port",
    "sync": "out",
    "predict": "output details column label encoding",
    "score": "system column label json encoding by-order",
    "augment": ROWS,
    "check": "device system model json",
}
IMPORTS = {
    "analysis": "Counts Metric",
    "search_spaces": "Column InputError Layout Profile Range System TrainingConfig with_baselines",
    "search_spaces.classify": "SYSTEM ClassifyConfig",
    "search_spaces.system": "Published Settings",
    "trainables.classifier": "Batch Classifier Output",
    "trainables.data.sources": "Splits",
    "trainables.data.tokens": "Columns Sequences TokenisedRows",
    "trainables.encoder.encoder": "Encoder",
    "trainables.recipe": "Batches Recipe",
    "tuner.api": "Frames Kind LoadedModel StudyResult load_model load_store run_study",
    "tuner.contract": "SystemContract",
}
SAMPLE = ROOT / "tests" / "stores" / "format-1"
DEFAULTS = json.loads((ROOT / "tests" / "stores" / "defaults.json").read_text())


@pytest.fixture
def store(tmp_path):
    return shutil.copytree(SAMPLE, tmp_path / "runs")


@pytest.mark.parametrize("command", OPTIONS)
def test_every_option_is_still_there(command):
    offered = {name for parameter in build_parser(print).commands[command].params for name in parameter.opts}
    assert {f"--{name}" for name in OPTIONS[command].split()} <= offered


@pytest.mark.parametrize("module", IMPORTS)
def test_every_public_name_still_imports(module):
    assert all(hasattr(importlib.import_module(module), name) for name in IMPORTS[module].split())


def test_the_manual_lists_the_public_surface():
    manual = (ROOT / "docs" / "architecture.md").read_text().splitlines()
    for module in (
        "analysis",
        "search_spaces",
        "search_spaces.classify",
        "trainables.classifier",
        "trainables.recipe",
        "tuner.api",
        "tuner.contract",
    ):
        row = next(line for line in manual if line.startswith(f"| `{module}` | `"))
        assert re.findall(r"`(\w+)`", row.split("|")[2]) == importlib.import_module(module).__all__


@pytest.mark.parametrize(
    ("pattern", "kind"),
    [
        ("store.json", StoreHeader),
        ("runs/*/record.json", RunRecord),
        ("runs/*/evaluations/*.json", Evaluation),
        ("searches/*", Proposals),
    ],
)
def test_typed_records_round_trip_to_the_released_json(pattern, kind):
    written = [json.loads(file.read_text()) for file in SAMPLE.glob(pattern)]
    assert written and [kind.model_validate(document).as_json() for document in written] == written


def test_a_released_model_file_round_trips():
    described = {
        "format": 1,
        "system": "sentiment:SYSTEM",
        "config": {"epochs": 3},
        "seed": 42,
        "fitted": {"a": [1]},
    }
    assert ModelFile.model_validate(described).as_json() == described


def test_an_old_run_gains_a_new_metric_without_training(store, monkeypatch):
    errors = Metric("error_rate", lambda counts: 100 - counts.accuracy, lower_is_better=True)
    monkeypatch.setattr("analysis.metrics.BUILT_IN", (*BUILT_IN, errors))
    frames = load_store(store)
    assert frames.runs["validation_error_rate"].tolist() == pytest.approx(
        (100 - frames.runs["validation_accuracy"]).tolist()
    )
    assert "error_rate" in set(frames.verdicts["metric"])


@pytest.mark.parametrize("system", [MLACI, ACDA, CLASSIFY], ids=lambda system: system.name)
def test_no_default_has_changed(system):
    assert system.resolve().model_dump().items() >= DEFAULTS[system.name].items()


def test_an_old_store_opens_whole(store, capsys):
    studies = json.loads(in_process(capsys, "status", "--out", store, "--json").out)["studies"]
    assert [(study["kind"], study["done"], study["failed"], study["missing"]) for study in studies] == [
        ("sweep", 6, 0, 0)
    ]
    frames = load_store(store)
    assert (len(frames.runs), len(frames.epochs), len(frames.predictions)) == (6, 12, 6 * 12)
    judged = frames.verdicts.groupby("variant")
    assert sorted(set(found["verdict"]) == {"same predictions"} for _, found in judged) == [False, True]
    assert {"accuracy", "content_effect", "score"} <= set(frames.verdicts["metric"])
    assert in_process(capsys, "report", "--out", store).out.strip().endswith("index.html")


def test_an_old_stores_runs_and_proposals_are_reused(store):
    options = {"values": [0, 1], "seeds": [42, 43], "extra_trials": 1, "dry_run": True}
    options["set"] = {"epochs": 2, "heads": "one_layer"}
    summary = run_study("sweep", data=SAMPLE.with_name("syllogisms.csv"), out=store, **options).summary
    assert [run["status"] for run in summary["runs"]] == ["done"] * 6


def test_the_hash_behind_keys_is_stable():
    assert digest({"b": [1, 0.5, None], "a": True}) == "50256a8c8704e7677518"


def test_a_newer_store_is_refused_by_name(store, capsys):
    (store / "store.json").write_text('{"format": 3}')
    for command in ("status", "ablate", "report"):
        assert "store.json has format 3" in in_process(capsys, command, "--out", store, status=2).err


def test_runs_and_epochs_open_even_where_the_rows_are_damaged(store):
    shutil.rmtree(store / "rows")
    assert (len(load_store(store).runs), len(load_store(store).epochs)) == (6, 12)
