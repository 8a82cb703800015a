"""Faults that a user's own system met without a word. These tests use only the public surface."""

import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT
from tests.tuner.as_a_user import environment, mlflow_runs, run

SYSTEM = """
import dataclasses, json, os
from typing import Literal
import numpy as np, torch
from search_spaces import Column, Layout, Profile, System, TrainingConfig
from trainables.classifier import Classifier
from trainables.recipe import Recipe

class Config(TrainingConfig):
    mode: Literal["all", "none"] = "all"
    note: str = "some"

class Rows(Recipe):
    def fit(self, rows):
        return {"drawn": self.seed}

    def texts(self, rows, fitted):
        return [(rows["topic"] + " " + rows["text"]).tolist()]

    def columns(self, rows, fitted):
        size = len(rows)
        extra = {"weight": np.full(size, 0.5), "drawn": np.full(size, fitted["drawn"])}
        if os.environ.get("SOFT"):
            extra["soft"] = np.tile([0.25, 0.75], (size, 1))
        return super().columns(rows, fitted) | extra

class Model(Classifier):
    def loss(self, output, batch):
        self.seen = {name: values.double().flatten()[-1].item() for name, values in batch.columns.items()}
        return super().loss(output, batch)

    def diagnose(self, train, validation):
        return self.seen

TOPIC = Column("topic", spellings={"film": "film", "meal": "meal"})
LAYOUT = Layout(texts=(Column("text"),), label=Column("label"), classes=("bad", "good"), attributes=(TOPIC,))
PROFILES = {"laptop": Profile(data="rows.csv", settings={"epochs": 1})}
SYSTEM = System(name="mine", config=Config, layout=LAYOUT, recipe=Rows, classifier=Model, profiles=PROFILES)
"""
STUDY = ["ablate", "--system", "mine:SYSTEM", "--seeds", "1,2"]
pytestmark = pytest.mark.slow


def write_rows(file, categories="ab"):
    lines = [
        f"word {n},{('bad', 'good')[n % 2]},{('film', 'meal')[n % 3 == 0]},{categories[n % 2]}"
        for n in range(40)
    ]
    file.write_text("\n".join(["text,label,topic,category", *lines]))


def prepare(folder):
    (folder / "mine.py").write_text(SYSTEM)
    write_rows(folder / "rows.csv")
    return folder


@pytest.fixture
def folder(tmp_path):
    return prepare(tmp_path)


@pytest.fixture(scope="module")
def trained(tmp_path_factory):
    folder = prepare(tmp_path_factory.mktemp("own"))
    return folder, run(*STUDY, "--json", cwd=folder).json["runs"]


def planned(folder, *options):
    return run(*STUDY, "--dry-run", "--json", *options, cwd=folder).json["runs"][0]


def edit(folder, old, new):
    source = (folder / "mine.py").read_text()
    assert old in source
    (folder / "mine.py").write_text(source.replace(old, new))


def test_a_float_reaches_the_loss(trained):
    assert trained[1][0]["diagnostics"]["weight"] == 0.5


def test_each_seed_has_its_own_fit(trained):
    assert [run["diagnostics"]["drawn"] for run in trained[1]] == [1, 2]


def test_predict_passes_on_an_attribute_and_names_one_that_is_lacking(trained, tmp_path):
    folder, runs = trained
    predict = ["predict", runs[0]["model"], "--output", tmp_path / "labels.json"]
    run(*predict, "rows.csv", "--details", tmp_path / "details.jsonl", cwd=folder)
    lines = {
        line["id"]: line for line in map(json.loads, (tmp_path / "details.jsonl").read_text().splitlines())
    }
    for line in map(json.loads, Path(runs[0]["predictions"]["validation"]).read_text().splitlines()):
        assert lines[line["id"]]["probabilities"] == pytest.approx(line["probabilities"], abs=1e-5)
    (tmp_path / "bare.csv").write_text("text\nword")
    assert "needs the column 'topic'" in run(*predict, tmp_path / "bare.csv", status=2, cwd=folder).stderr


def test_the_command_that_status_prints_works_in_another_folder(trained, tmp_path):
    folder, runs = trained
    (study,) = run("status", "--out", folder / "runs", "--json", cwd=tmp_path).json["studies"]
    again = run(*shlex.split(study["command"])[1:], "--json", cwd=tmp_path).json
    assert (again["reused"], again["runs"][0]["key"]) == (2, runs[0]["key"]) and not list(tmp_path.iterdir())


def test_soft_labels_reach_the_loss_beside_files_named_like_our_packages(folder):
    for name in ("analysis", "search_spaces", "trainables", "tuner"):
        (folder / f"{name}.py").write_text("raise SystemExit('the wrong one')")
    command = [Path(sys.executable).with_name("debias-tune"), *STUDY, "--seeds", "1", "--json"]
    done = subprocess.run(command, cwd=folder, env=environment(SOFT="1"), capture_output=True, text=True)
    assert done.returncode == 0 and "MLflow was not updated" not in done.stderr, done.stderr
    assert json.loads(done.stdout)["runs"][0]["diagnostics"]["soft"] == 0.75
    assert planned(folder, "--seeds", "1")["status"] == "done"
    (folder / "tuner.py").unlink()
    assert run("status", "--json", cwd=folder).json["studies"][0]["done"] == 1


def test_a_notebook_beside_an_analysis_py_is_told_so(folder):
    (folder / "analysis.py").write_text("")
    command = [sys.executable, "-c", "import tuner.api"]
    done = subprocess.run(command, cwd=folder, env=environment(), capture_output=True, text=True)
    assert "analysis.py hides debias-tune's package 'analysis'. Rename it" in done.stderr


def test_the_category_column_is_in_the_key(folder):
    before = planned(folder)["key"]
    write_rows(folder / "rows.csv", categories="ba")
    assert planned(folder)["key"] != before


def test_a_text_field_can_be_none(folder):
    config = planned(folder, "--set", "mode=none", "--set", "note=none", "--set", "max_train_examples=none")[
        "config"
    ]
    assert (config["mode"], config["note"], config["max_train_examples"]) == ("none", "none", None)


def test_comments_and_layout_keep_the_key_and_code_changes_it(folder):
    before = planned(folder)["key"]
    edit(folder, "class Rows(Recipe):", '# A comment.\nclass Rows( Recipe ):\n    """A docstring."""\n')
    assert planned(folder)["key"] == before
    edit(folder, "0.5", "0.6")
    assert planned(folder)["key"] != before


def test_without_hashing_the_version_alone_decides(folder):
    edit(folder, 'name="mine"', 'name="mine", hash_source=False')
    before = planned(folder)["key"]
    edit(folder, "0.5", "0.6")
    assert planned(folder)["key"] == before
    edit(folder, 'name="mine"', 'name="mine", version=2')
    assert planned(folder)["key"] != before


def test_a_metric_of_its_own_is_everywhere_and_its_report_needs_no_code(tmp_path):
    study = ["ablate", "--system", "weighting:SYSTEM", "--seeds", "1,2", "--folds", "2", "--set", "epochs=1"]
    summary = run(*study, "--objective", "shortcut_gap", "--json", cwd=tmp_path).json
    metrics = summary["runs"][0]["metrics"]["validation"]
    assert metrics["shortcut_gap"] == pytest.approx(
        abs(metrics["accuracy_category_usual"] - metrics["accuracy_category_unusual"])
    )
    mirrored = mlflow_runs(tmp_path / "runs", "weighting")[1]
    assert "validation_shortcut_gap" in mirrored["seed"][0].data.metrics
    assert "held_out_shortcut_gap_mean" in mirrored["config"][0].data.metrics
    run("report", cwd=tmp_path, PYTHONPATH=str(ROOT))
    report = tmp_path / "runs" / "reports" / summary["study"]
    (found,) = [
        v for v in summary["verdicts"] if (v["metric"], v["evaluation"]) == ("shortcut_gap", "validation")
    ]
    row = f"| Shortcut gap | {found['difference']:+.1f} | {found['low']:+.1f} to {found['high']:+.1f} |"
    assert row.replace("-", "−") in (report / "tables" / "verdicts-validation.md").read_text()
    assert (report / "figures" / "front.png").exists()
