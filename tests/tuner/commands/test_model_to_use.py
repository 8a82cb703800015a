"""The model to use is its variant's, not the luckiest run's."""

import json
from dataclasses import replace

import pandas as pd
import pytest

from analysis.report.prose.next_steps import model_in_words, standing
from analysis.statistics.best_runs import ranked_runs
from search_spaces.config import BERT_TINY
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import plan_of, pretend
from tests.tuner.without_ray import study
from tuner.store.store import Store

pytestmark = pytest.mark.slow


def test_a_variant_is_chosen_by_its_mean(tmp_path):
    def skill(run, _):
        return 0.85 if run.point.variant == "full" else 1.0 if run.seed == 1 else 0.6

    results = pretend(plan_of(variants="full,no_focal", seeds="1-3", out=tmp_path), skill)["results"]
    assert ranked_runs(results)["variant"].tolist() == ["full"] * 3 + ["no_focal"] * 3


@pytest.mark.parametrize(("skill", "said"), [(1.0, "ties for the best"), (0.7, "has the best")])
def test_a_tie_is_not_called_a_win(tmp_path, skill, said):
    plan = plan_of(variants="full,no_focal", seeds="1,2", folds=2, out=tmp_path)
    results = pretend(plan, lambda run, _: 1.0 if run.point.variant == "full" else skill)["results"]
    assert said in " ".join(model_in_words(results))


@pytest.mark.parametrize(
    ("lacks", "said"),
    [
        ({"is_whole": False}, "whose runs have all finished"),
        ({"has_a_fit_run": False}, "that have a run above chance"),
        ({"leaves_a_model": False}, "that we fine-tuned"),
        ({}, "that have a kept model"),
    ],
)
def test_a_variant_with_a_better_mean_is_passed_over_for_its_true_reason(tmp_path, lacks, said):
    plan = plan_of(variants="full,no_focal", seeds="1", out=tmp_path)
    results = pretend(plan, lambda run, _: 1.0 if run.point.variant == "full" else 0.8)["results"]
    ranked = ranked_runs(results)
    for column, value in lacks.items():
        ranked.loc[ranked["variant"] == "full", column] = value
    assert standing(results, ranked, ranked.iloc[1]).endswith(f"on validation of those {said}")


def test_a_study_with_a_failed_run_says_why_its_best_mean_is_not_chosen(tmp_path):
    def skill(run, _):
        return 0.8 if run.point.variant == "full" else 1.0 if (run.seed, run.fold) != (2, 1) else None

    plan = plan_of(variants="full,no_focal", seeds="1,2", folds=2, out=tmp_path)
    said = " ".join(model_in_words(pretend(plan, skill)["results"]))
    assert "The model to use is full" in said and "of those whose runs have all finished" in said


def test_keeping_the_best_keeps_the_best_variants_best_run(small, tmp_path):
    options = small | {"seeds": "1-3", "out": tmp_path}
    done = study(**options, variants="erm,balanced,focal", keep_models="best")
    kept = [run["key"] for run in done["runs"] if run["model"]]
    ranked = ranked_runs(done["results"])
    assert kept == [ranked["key"].iloc[0]]


def test_variants_that_choose_epochs_are_ranked_and_kept_by_the_figures_of_the_table(small):
    settings = {"epochs": 4, "report_epoch": "best", "learning_rate": 5e-4, "batch_size": 8}
    done = study(
        **small | {"seeds": "1-2", "model": BERT_TINY},
        variants="erm,balanced,focal",
        set=settings,
        keep_models="best",
    )
    results, ranked = done["results"], ranked_runs(done["results"])
    shown, flattered = (
        each.scored().groupby("variant")["accuracy"].mean() for each in (results.judged, results)
    )
    assert ranked.groupby("variant")["variant_merit"].first().to_dict() == pytest.approx(shown.to_dict())
    assert shown.to_dict() != pytest.approx(flattered.to_dict())
    assert [run["variant"] for run in done["runs"] if run["model"]] == [
        shown[["erm", "balanced", "focal"]].idxmax()
    ]


def test_the_card_of_values_that_lost_has_none_of_the_winners_figures(small, tmp_path, capsys):
    done = study(**small, variants="erm", tune={"learning_rate": [1e-7, 1e-2]})
    cards = {}
    for run in done["runs"]:
        in_process(capsys, "export", run["model"], tmp_path / run["key"])
        cards[run["chosen"]] = (tmp_path / run["key"] / "README.md").read_text()
    assert "| Accuracy |" in cards[True] and "| Accuracy |" not in cards[False]


def test_the_card_of_a_refit_says_that_it_learnt_from_validation(small, tmp_path, capsys):
    study(**small, variants="erm,dfr", name="refit", keep_models="all")
    in_process(capsys, "export", "refit:dfr", tmp_path / "exported", "--out", small["out"])
    assert "refitted, on the validation rows" in (tmp_path / "exported" / "README.md").read_text()


def test_a_mistyped_study_is_refused_as_a_study_and_the_nearest_is_named(tmp_path, capsys):
    pretend(plan_of(variants="full", seeds="1", name="reviews", out=tmp_path), lambda *_: 1.0)
    said = in_process(capsys, "export", "reveiws:full", tmp_path / "x", "--out", tmp_path, status=2).err
    assert "study 'reveiws'" in said and "reviews" in said


@pytest.mark.parametrize(("epoch", "keeps_validation_out"), [("last", False), ("best", True)])
def test_a_cross_validated_study_trains_its_model_once_on_all_its_rows(
    small, tmp_path, capsys, epoch, keeps_validation_out
):
    file = small["data"] / "train.csv"
    options = small | {"data": file, "seeds": "1,2", "out": tmp_path / "store", "keep_models": "none"}
    options["set"] = options.get("set", {}) | {"epochs": 2, "report_epoch": epoch}
    done = study(**options, name="cv", variants="erm", folds=2)
    out = ["--out", options["out"]]
    said = in_process(capsys, "export", "cv", tmp_path / "exported", *out).err
    store = Store(options["out"])
    (key,) = store.study("cv").final_runs.values()
    rows, trained_on = len(pd.read_csv(file)), store.record(key).train_examples
    assert "This is done once" in said and key not in {run["key"] for run in done["runs"]}
    assert 0.8 * rows <= trained_on < rows if keeps_validation_out else trained_on == rows
    card = (tmp_path / "exported" / "README.md").read_text()
    mean = done["results"].scored()["accuracy"].mean()
    assert f"| Accuracy | {mean:.1f} |" in card and "final run" in card and "| Group |" in card

    study(**options, name="cv", variants="erm", folds=2)
    said = in_process(capsys, "predict", "cv", file, "--output", tmp_path / "labels.json", *out).err
    assert "Training" not in said and len(json.loads((tmp_path / "labels.json").read_text())) == rows


def test_a_variant_is_chosen_by_the_primary_metric_and_never_if_it_learnt_nothing(tmp_path):
    skills = {"full": 0.5, "no_focal": 0.8, "vanilla": 0.9}
    options = {"variants": list(skills), "out": tmp_path}
    usual = pretend(plan_of(**options), lambda run, _: skills[run.point.variant])["results"]
    merits = ranked_runs(usual).groupby("variant")["variant_merit"].first()
    assert merits.to_dict() == pytest.approx(usual.scored().groupby("variant")["accuracy"].mean().to_dict())
    # No model is less biased than one that guesses.
    by_bias = ranked_runs(replace(usual, runs=usual.runs.eval("validation_merit = -validation_merit")))
    assert by_bias["variant"].iloc[0] == "no_focal"
