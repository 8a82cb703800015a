"""An added variant is a row like any other."""

import json
import shutil

import pandas as pd
import pytest

from analysis.report.page import write_report
from analysis.report.prose.conclusion import conclusion
from search_spaces import InputError
from tests.support import ROOT
from tests.tuner.added import one_of_each_kind, small_classifier, write_predictions
from tests.tuner.as_a_user import in_process, mlflow_runs, run
from tests.tuner.without_ray import study
from tuner.api import load_model, load_store, run_study

pytestmark = pytest.mark.slow

LOSS, FUNCTION = "loss:losses:smoothed", "function:tfidf:fit_and_predict"


def by_variant(summary, evaluation="validation", metric="accuracy"):
    return {
        v["variant"]: v for v in summary["verdicts"] if (v["evaluation"], v["metric"]) == (evaluation, metric)
    }


@pytest.fixture
def add(small, tmp_path):
    return one_of_each_kind(tmp_path, pd.read_csv(small["data"] / "validation.csv"))


def test_each_kind_has_a_verdict_and_a_sentence_and_is_stored_once(small, add, tmp_path):
    options = small | {"variants": "erm", "add": add, "seeds": "1-3", "eval": {"a": small["data"] / "a.csv"}}
    options["set"] = {"learning_rate": 0.02, "smoothing": 0.9}
    first = study(**options)
    runs = pd.DataFrame(first["runs"])
    assert dict(runs["variant"].value_counts()) == {
        "erm": 3,
        "smooth": 3,
        "tfidf": 3,
        "hub": 1,
        "llm": 1,
        "files": 2,
    }
    assert {name for name, v in by_variant(first).items() if v["low"] is not None} == set(add)
    assert set(by_variant(first, "a")) == set(add) - {"files"}
    assert [m["validation"]["accuracy"] for m in runs.query("variant == 'files'")["metrics"]] == [90, 80]
    write_report(first["results"], tmp_path / "report")
    methods = (tmp_path / "report" / "methods.txt").read_text()
    assert all(f"For {name}, " in methods for name in add) and str(tmp_path) not in methods
    assert (
        "Text: {text} / Which class does this belong to? Answer with one of these: negative, positive."
        in methods
    )
    assert set(load_store(small["out"]).predictions["variant"]) == {"erm", *add}
    assert (
        study(**options)["trained"]
        == study(**small, variants="erm", set={"learning_rate": 0.02})["trained"]
        == 0
    )
    assert (
        "added"
        not in json.loads((small["out"] / "runs" / runs["key"][0] / "record.json").read_text())["config"]
    )


def test_what_learns_nothing_scores_a_new_set_alone_and_serves_other_training_rows(small, add):
    options = small | {"variants": "hub,llm", "add": {name: add[name] for name in ("hub", "llm")}}
    study(**options)
    later = study(**options, eval={"a": small["data"] / "a.csv"}, set={"max_train_examples": 20, "epochs": 5})
    assert [(job.train, len(job.evaluations)) for job in later["jobs"]] == [(None, 1)] * 2
    assert by_variant(later, "a")["llm"]["low"] is not None
    assert not any("One seed" in line for line in conclusion(later["results"]))


def test_settings_are_tuned_within_folds_and_growing_seeds_pass_over_what_has_none(small, add):
    del add["files"], add["llm"]
    options = {"folds": 2, "seeds": "1", "max_seeds": 2, "tune": {"smoothing": "0.1,0.6", "c": "1e-6,10"}}
    summary = study(**small | options, variants="erm", add=add, fixed=["tfidf"])
    runs = pd.DataFrame(summary["runs"])
    tried = runs.assign(values=[(c["smoothing"], c["c"]) for c in runs["config"]]).groupby("variant")
    assert dict(tried["values"].nunique()) == {"erm": 1, "hub": 1, "smooth": 2, "tfidf": 2}
    assert dict(tried["seed"].nunique()) == {"erm": 2, "hub": 1, "smooth": 2, "tfidf": 1}
    assert all(by_variant(summary, "held_out")[name]["low"] is not None for name in ("hub", "tfidf"))


def test_a_sweep_takes_a_loss_s_setting_and_at_zero_it_predicts_as_erm(small):
    swept = study("sweep", **small, add={"smooth": LOSS}, field="smoothing", values="0,0.5")
    (erm,) = study(**small, variants="erm")["runs"]
    found = [load_model(each["model"]).predict(["A fine film."]) for each in (erm, *swept["runs"])]
    assert [each.equals(found[0]) for each in found[1:]] == [True, False]


@pytest.mark.parametrize("system", ["mlaci", "acda", "weighting:SYSTEM"])
def test_a_loss_in_any_system_replaces_that_of_plain_fine_tuning(tmp_path, system):
    settings = {"max_train_examples": 16, "epochs": 1, "smoothing": 0}
    plain = {"mlaci": "erm,", "acda": "erm,"}.get(system, "")
    summary = study(
        system=system, variants=f"{plain}smooth", add={"smooth": LOSS}, seeds="1", set=settings, out=tmp_path
    )
    assert summary["failed"] == 0 and summary["runs"][-1]["train_examples"] == 16
    assert [v["verdict"] for v in summary["verdicts"]] == (["same predictions"] if plain else [])


def test_a_variant_with_a_model_of_its_own_stands_in_the_same_table(small, tmp_path):
    own = {"other": {"model": str(small_classifier(tmp_path / "other")), "lora_rank": 2}}
    summary = study(**small | {"seeds": "1,2"}, variants="erm,other", own_variants=own)
    assert len(summary["results"].by_model) == 1 and by_variant(summary)["other"]["low"] is not None
    assert summary["runs"][-1]["config"]["model"] == own["other"]["model"]


def test_a_named_study_keeps_its_additions_and_gains_files(small, add, tmp_path):
    study(**small, name="mine", variants="erm", add={"files": add["files"]})
    write_predictions(pd.read_csv(small["data"] / "validation.csv"), tmp_path / "validation-3.csv", wrong=1)
    grown = study(name="mine", out=small["out"], add={"tfidf": FUNCTION})
    assert [each["variant"] for each in grown["runs"]] == ["erm", "files", "files", "files", "tfidf"]
    (tmp_path / "validation-1.csv").unlink()
    with pytest.raises(InputError, match="the files that --add names have changed"):
        study(name="mine", out=small["out"])


def test_a_study_file_names_its_files_from_its_own_folder(small, add, tmp_path):
    (tmp_path / "study.toml").write_text(
        '[add]\nfiles = "predictions:validation-*.csv"\nhub = "pretrained:classifier"'
    )
    summary = run_study(study=tmp_path / "study.toml", **small, variants="erm", dry_run=True).summary
    assert [each["variant"] for each in summary["runs"]] == ["erm", "files", "files", "hub"]


def test_a_plan_is_not_refused_for_a_stored_system_with_no_seed(small, add):
    options = small | {"variants": "erm", "add": {"hub": add["hub"]}, "seeds": "1,2"}
    study(**options)
    assert study(**options, planned=True)["trained"] == 0


def test_a_classifier_given_as_the_model_is_offered_as_it_is(small, tmp_path, capsys):
    model = small_classifier(tmp_path / "classifier")
    run_study(**small | {"model": model}, dry_run=True)
    assert f"--add as_it_is=pretrained:{model}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"add": {"erm": LOSS}}, "a variant or a set has that name"),
        ({"add": {"x": "lose:a:b"}}, "KIND is one of loss, function"),
        ({"add": {"x": "loss:losses"}}, "loss:MODULE:FUNCTION"),
        ({"add": {"x": "loss:losses:absent"}}, "--add x: The function 'losses:absent' cannot be loaded"),
        ({"add": {"x": "function:losses:smoothed"}}, "must take `sets`"),
        ({"add": {"x": LOSS}, "fixed": "x"}, "a loss cannot be --fixed"),
        ({"add": {"x": LOSS}, "fixed": "y"}, "--fixed"),
        ({"add": {"x": "predictions:none-*.csv"}}, r"no file matches none-\*.csv"),
        (
            {"add": {"x": "predictions:*.csv"}, "folds": 2},
            "--add x: files were not made with this study's folds",
        ),
        (
            {"add": {"x": FUNCTION}, "kind": "sweep", "field": "epochs", "values": "1,2"},
            "x has no setting epochs",
        ),
        ({"add": {"x": FUNCTION}, "kind": "search"}, "x has no ranges"),
    ],
)
def test_what_has_no_meaning_is_refused_by_name(small, options, message):
    with pytest.raises(InputError, match=message):
        study(**small, **options)
    assert not small["out"].exists()


def test_on_ray_each_kind_reaches_mlflow_and_a_kept_model_needs_no_loss(small, add, tmp_path, capsys):
    for name in ("losses.py", "tfidf.py"):
        shutil.copy(ROOT / "examples" / name, tmp_path)
    study = [
        "ablate",
        "--system",
        "classify",
        "--data",
        small["data"],
        "--model",
        small["model"],
        "--variants",
        "erm",
    ]
    study += [
        "--seeds",
        "1,2",
        "--json",
        *(word for pair in add.items() for word in ("--add", "=".join(pair))),
    ]
    summary = run(*study, cwd=tmp_path, PYTHONPATH=str(ROOT)).json
    parents = mlflow_runs(tmp_path / "runs", "classify")[1]["config"]
    assert {
        each.data.tags["variant"] for each in parents if "validation_accuracy_mean" in each.data.metrics
    } == {"erm", *add}
    (tmp_path / "losses.py").unlink()
    model = next(each["model"] for each in summary["runs"] if each["variant"] == "smooth")
    run("export", model, tmp_path / "stock", cwd=tmp_path, PYTHONPATH=str(ROOT))
    assert (
        "leaves no model"
        in in_process(
            capsys, "export", f"{summary['study']}:tfidf", "x", "--out", tmp_path / "runs", status=2
        ).err
    )
