"""Whole studies on the real Ray, MLflow and Optuna. The tests share one store, in this order."""

import json
import shutil
import statistics
from pathlib import Path

import optuna
import pytest

from tests.tuner.as_a_user import SMALL, in_process, mlflow_runs, predictions, records, run
from tuner.api import load_store
from tuner.store.store import Store
from tuner.tracking.links import view_key

pytestmark = pytest.mark.slow
ABLATION = ["--variants", "full,no_adversarial", "--seeds", "42,43", *SMALL, "--json"]


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    return tmp_path_factory.mktemp("studies") / "my runs"


@pytest.fixture(scope="module")
def ablation(store):
    done = run("ablate", *ABLATION, "--out", store, "--verbose")
    done.predictions = predictions(done.json)
    return done


@pytest.fixture(scope="module")
def held_out(tmp_path_factory, syllogisms):
    file = tmp_path_factory.mktemp("held") / "held out.csv"
    syllogisms.train[700:780].drop(columns="condition").to_csv(file, index=False)
    return file


def test_the_json_is_the_contract(ablation):
    summary, first = ablation.json, ablation.json["runs"][0]
    assert list(summary) == ["study", "data", "trained", "reused", "failed", "runs", "verdicts", "effects"]
    assert (summary["trained"], summary["reused"], summary["failed"]) == (4, 0, 0)
    promised = "key variant seed origin status config train_examples steps train_seconds best_epoch metrics"
    promised += " predictions model"
    assert set(promised.split()) <= set(first)
    assert (first["variant"], first["seed"], first["origin"], first["status"]) == ("full", 42, "grid", "done")
    assert first["steps"] == 2 * -(-first["train_examples"] // 16)
    metrics = first["metrics"]["validation"]
    released = "accuracy content_effect score accuracy_pv accuracy_pi accuracy_iv accuracy_ii".split()
    assert [name for name in metrics if name in released] == released
    lines = [json.loads(line) for line in Path(first["predictions"]["validation"]).read_text().splitlines()]
    assert (
        list(lines[0]) == ["id", "label", "prediction", "probabilities"] and type(lines[0]["label"]) is bool
    )
    assert statistics.fmean(100 * (line["label"] == line["prediction"]) for line in lines) == pytest.approx(
        metrics["accuracy"]
    )


def test_the_terminal_has_the_plan_and_the_tables_and_no_noise(ablation):
    for expected in (
        "4 to train",
        "Table 2",
        "Table 3",
        "Table 4",
        "Verdicts against full",
        "synthetic",
    ):
        assert expected in ablation.stderr
    assert not any(noise in ablation.stderr for noise in ("INFO", "WARNING", "Warning", "pid="))


def test_mlflow_has_a_parent_for_each_config_and_a_child_for_each_seed(ablation, store):
    client, runs = mlflow_runs(store)
    assert [len(runs[level]) for level in ("seed", "config", "study")] == [4, 2, 1]
    ours = [run["metrics"]["validation"]["accuracy_pv"] for run in ablation.json["runs"][:2]]
    parent = next(run for run in runs["config"] if run.info.run_name == "full")
    children = [run for run in runs["seed"] if run.data.tags["mlflow.parentRunId"] == parent.info.run_id]
    assert sorted(run.data.metrics["validation_accuracy_pv"] for run in children) == sorted(ours)
    assert parent.data.metrics["validation_accuracy_pv_mean"] == pytest.approx(
        statistics.fmean(ours), abs=0.005
    )
    assert parent.data.metrics["validation_accuracy_pv_std"] == pytest.approx(
        statistics.stdev(ours), abs=0.005
    )
    child = children[0]
    assert child.data.params["adversary_lambda"] == "1.0" and "adversary_accuracy" in child.data.metrics
    assert [point.step for point in client.get_metric_history(child.info.run_id, "epoch_score")] == [1, 2]
    assert [file.path for file in client.list_artifacts(child.info.run_id, "predictions")] == [
        "predictions/validation.jsonl"
    ]
    assert "index.html" in [file.path for file in client.list_artifacts(runs["study"][0].info.run_id)]


def test_the_four_conditions_fit_the_first_screen_of_the_studys_view(ablation, store):
    tags = mlflow_runs(store)[0].get_experiment_by_name("mlaci").tags
    view = json.loads(tags[f"mlflow.sharedViewState.{view_key(Store(store), ablation.json['study'])}"])
    first = view["columnOrder"][1:6]
    assert first[1:] == [f"metrics.`validation_accuracy_{cell}_mean`" for cell in ("pv", "pi", "iv", "ii")]
    # What the side bar and the runs' names leave of 1,440 pixels.
    assert sum(view["columnWidths"][column] for column in first) < 920


def test_a_second_command_trains_nothing_and_imports_nothing_heavy(ablation, store):
    again = run("ablate", *ABLATION, "--out", store, PYTHONPROFILEIMPORTTIME="1")
    assert again.json == ablation.json | {"trained": 0, "reused": 4}
    imported = {line.rpartition("|")[2].strip() for line in again.stderr.splitlines()}
    assert "pandas" in imported and not imported & {"ray", "torch", "mlflow", "sklearn"}
    assert "Updating MLflow" not in again.stderr


def test_a_sweep_reuses_the_ablation_and_optuna_adds_points(ablation, store):
    sweep = [
        "sweep",
        "--values",
        "0,1",
        "--seeds",
        "42,43",
        *SMALL,
        "--json",
        "--out",
        store,
        "--extra-trials",
    ]
    first, again, more = (run(*sweep, total).json for total in (1, 1, 2))
    assert [(summary["trained"], summary["reused"]) for summary in (first, again, more)] == [
        (2, 4),
        (0, 6),
        (2, 6),
    ]
    proposed = [run["config"]["adversary_lambda"] for run in more["runs"] if run["origin"] == "optuna"][::2]
    assert len(set(proposed)) == 2 and all(0 < value < 1 for value in proposed)
    study = optuna.load_study(study_name=None, storage=f"sqlite:///{store}/optuna.db")
    assert [trial.params["adversary_lambda"] for trial in study.trials] == [0, 1, *proposed]
    gains = [
        (m["accuracy"] - 50) * (1 - m["content_effect"] / 100)
        for run in more["runs"][-2:]
        for m in [run["metrics"]["validation"]]
    ]
    assert study.trials[-1].value == pytest.approx(statistics.fmean(gains))
    assert [run.data.tags["origin"] for run in mlflow_runs(store)[1]["seed"]].count("optuna") == 4


def test_a_new_evaluation_scores_kept_models_and_agrees_with_predict_and_score(
    ablation, store, held_out, tmp_path, capsys
):
    kept, lost, damaged, _ = ablation.json["runs"]
    shutil.rmtree(lost["model"])
    (store / "runs" / damaged["key"] / "record.json").write_text('{"format": 1, "ke')
    before = records_of(store, kept)
    done = run("ablate", *ABLATION, "--out", store, "--eval", f"held={held_out}", "--max-concurrent", "1")
    assert (done.json["trained"], done.json["reused"]) == (2, 2)
    assert "is damaged" in done.stderr and len(list(store.glob("set-aside/*-damaged-*"))) == 1
    assert records_of(store, kept) == before
    # Retrained in another worker, after other runs.
    assert predictions(done.json) == ablation.predictions

    in_process(capsys, "predict", kept["model"], held_out, "--output", tmp_path / "submission.json")
    assert list(json.loads((tmp_path / "submission.json").read_text())[0]) == ["id", "validity"]
    scored = json.loads(in_process(capsys, "score", held_out, tmp_path / "submission.json", "--json").out)
    # A submission has no probabilities.
    stored = done.json["runs"][0]["metrics"]["held"]
    assert scored == {name: stored[name] for name in stored.keys() - {"auroc", "calibration_error"}}


def records_of(store, run):
    return (store / "runs" / run["key"] / "record.json").read_bytes()


def test_one_failed_run_stops_no_other_and_is_no_result(store, capsys):
    arguments = ["--field", "learning_rate", "--values", "1e30,1e-3", "--seeds", "42", *SMALL, "--out", store]
    done = run("sweep", *arguments, "--keep-models", "none", "--json", status=1)
    failed, finished = done.json["runs"]
    assert (failed["status"], failed["metrics"], finished["status"], finished["model"]) == (
        "failed",
        {},
        "done",
        None,
    )
    assert "at step" in failed["error"] and failed["key"] not in records(store)
    assert (
        done.stderr.count("failed: FloatingPointError") == 1
        and "Incomplete: of 2 runs, 1 failed" in done.stderr
    )
    listed = json.loads(in_process(capsys, "status", "--out", store, "--json").out)["studies"][-1]
    assert (listed["done"], listed["failed"], listed["missing"]) == (1, 1, 0)


def test_a_dry_run_gives_the_steps_and_a_time_from_earlier_runs(ablation, store, tmp_path, capsys):
    fresh = json.loads(in_process(capsys, "ablate", *ABLATION, "--out", tmp_path / "new", "--dry-run").out)
    assert [(run["key"], run["steps"], run["status"]) for run in fresh["runs"]] == [
        (run["key"], run["steps"], "missing") for run in ablation.json["runs"]
    ]
    assert fresh["estimate"]["train_seconds"] is None and not (tmp_path / "new").exists()
    known = json.loads(
        in_process(capsys, "ablate", *ABLATION, "--seeds", "42,44", "--out", store, "--dry-run").out
    )
    assert (
        known["reused"] == 2
        and known["estimate"]["train_seconds"] > 0
        and known["estimate"]["disk_bytes"] > 30e6
    )


def test_frames_for_a_notebook(ablation, store):
    frames, name = load_store(store), ablation.json["study"]
    runs, epochs, rows = (
        frame[frame["study"] == name] for frame in (frames.runs, frames.epochs, frames.predictions)
    )
    assert (len(runs), len(epochs), len(rows)) == (4, 8, 4 * 144)
    accuracy = 100 * (rows["label"] == rows["prediction"]).groupby(rows["key"]).mean()
    assert accuracy[runs["key"]].tolist() == pytest.approx(runs["validation_accuracy"].tolist())
    assert set(frames.verdicts.query("study == @name")["metric"]) >= {"accuracy", "content_effect", "score"}


def test_sync_rebuilds_the_mirror_and_survives_a_deleted_experiment(ablation, store):
    client, before = mlflow_runs(store)
    client.delete_experiment(before["seed"][0].info.experiment_id)
    run("sync", "--out", store)
    assert len(mlflow_runs(store)[1]["seed"]) == len(records(store))
    rebuilt = shutil.copytree(
        store, store.with_name("rebuilt"), ignore=shutil.ignore_patterns("mlflow*", "mlartifacts", "model")
    )
    run("sync", "--out", rebuilt)
    assert len(mlflow_runs(rebuilt)[1]["seed"]) == len(records(store))


@pytest.mark.usefixtures("lexicon")
def test_acda_with_a_two_way_set_and_only_the_best_model_kept(store, tmp_path):
    (tmp_path / "two.csv").write_text(
        "premise,hypothesis,label,category\na b,a,entailment,acc@1\nc,d,non-entailment,x/y\n"
    )
    arguments = [
        "--system",
        "acda",
        "--seeds",
        "42",
        *SMALL,
        "--eval",
        f"two={tmp_path / 'two.csv'}",
        "--keep-models",
        "best",
    ]
    runs = {run["variant"]: run for run in run("ablate", *arguments, "--out", store, "--json").json["runs"]}
    assert runs["baseline"]["steps"] < runs["baseline_same_steps"]["steps"] == runs["full"]["steps"]
    two_way = (
        "accuracy accuracy_entailment accuracy_non-entailment accuracy_category_acc@1 accuracy_category_x/y"
    )
    assert set(two_way.split()) <= set(runs["full"]["metrics"]["two"])
    lines = Path(runs["full"]["predictions"]["two"]).read_text().splitlines()
    assert {json.loads(line)["prediction"] for line in lines} <= {"entailment", "non-entailment"}
    kept = [run["metrics"]["validation"]["accuracy"] for run in runs.values() if run["model"]]
    assert kept == [max(run["metrics"]["validation"]["accuracy"] for run in runs.values())]
    assert "two_accuracy_non-entailment" in mlflow_runs(store, "acda")[1]["seed"][0].data.metrics
