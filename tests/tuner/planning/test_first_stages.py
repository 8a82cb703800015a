"""The baselines in whole studies: keys, first stages, and what the tables say."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from analysis.report.tables.metrics import epochs_table, summary_table
from search_spaces import InputError, with_baselines
from tests.support import MLACI
from tests.tuner.pretend import plan_of, pretend
from tests.tuner.without_ray import study
from tuner.api import run_study
from tuner.planning.notes import checked_notes

pytestmark = pytest.mark.slow


def keys_of(**options):
    plan = plan_of(**options)
    return {point.variant: plan.keys.of_point(point) for point in plan.points}


def by_variant(summary):
    return {run["variant"]: run for run in summary["runs"]}


@pytest.mark.parametrize("keep", ["all", "best", "none"])
def test_each_first_stage_trains_once_whatever_is_kept(small, keep):
    dry = run_study(**small, keep_models=keep, dry_run=True).summary["estimate"]
    done = study(**small, keep_models=keep)
    runs = by_variant(done)
    # dfr starts from the erm run, and poe and bias_reweight share a bias model.
    assert (len(runs), done["trained"], done["reused"], len(done["jobs"]), dry["runs"]) == (7, 9, 0, 9, 9)
    assert len(list(small["out"].glob("runs/*/model"))) == {"all": 9, "best": 1, "none": 0}[keep]
    assert (runs["dfr"]["steps"], runs["dfr"]["first_stage_steps"]) == (0, runs["erm"]["steps"])
    steps = sum(json.loads(file.read_text())["steps"] for file in small["out"].glob("runs/*/record.json"))
    assert dry["least"]["steps"] <= steps <= dry["most"]["steps"]
    table = summary_table(done["results"], "validation")
    shown = {row[0]: (row[table.header.index("Steps")], row[-1]) for row in table.rows}
    assert (shown["poe"], shown["dfr"], shown["balanced"]) == (
        ("9", "–"),
        ("4", "validation"),
        ("4", "training"),
    )
    assert study(**small, keep_models=keep)["jobs"] == []


def test_jtt_repeats_just_the_rows_that_its_stored_first_stage_got_wrong(small):
    done = study(**small, variants="jtt")
    lines = [json.loads(line) for line in Path(done["jobs"][1].first_stages[0]).read_text().splitlines()]
    wrong = sum(line["label"] != line["prediction"] for line in lines)
    assert len(lines) == 48 and 0 < wrong < 48 and done["runs"][0]["train_examples"] == 48 + 6 * wrong


def test_dfr_brings_back_an_erm_model_that_was_not_kept(small, capsys):
    erm = study(**small, variants="erm", keep_models="none")["runs"][0]
    later = study(**small, variants="dfr", keep_models="none")
    assert "no model was kept, and a second stage needs one" in capsys.readouterr().err
    assert (later["trained"], len(later["runs"]), list(small["out"].glob("runs/*/model"))) == (2, 1, [])
    assert study(**small, variants="erm", keep_models="none")["runs"][0]["metrics"] == erm["metrics"]


def test_a_first_stage_trains_inside_each_fold_and_tuned_values_share_it(small):
    done = study(**small, variants="jtt", folds=2, tune={"jtt_repeats": [2, 3]})
    stages = [file for job in done["jobs"] for file in job.first_stages]
    assert (done["trained"], len(stages), len(set(stages))) == (6, 4, 2)
    assert {len(Path(file).read_text().splitlines()) for file in stages} == {24}


def test_what_depends_on_a_failed_first_stage_fails_with_its_cause(small):
    failed = study(
        **small, variants="erm,poe,bias_reweight", failing=lambda job: job.config["method"] == "shallow"
    )
    assert [run["status"] for run in failed["runs"]] == ["done", "failed", "failed"] and len(
        failed["jobs"]
    ) == 2
    assert "shallow bias model" in failed["runs"][2]["error"] and "it broke" in failed["runs"][2]["error"]
    assert study(**small, variants="erm,poe,bias_reweight")["trained"] == 3


def test_groups_are_in_the_key_of_just_the_runs_that_read_them(small, tmp_path):
    other = shutil.copytree(small["data"], tmp_path / "other")
    rows = pd.read_csv(other / "train.csv")
    rows.assign(group=rows["group"][::-1].to_numpy()).to_csv(other / "train.csv", index=False)

    def changed(**options):
        before, after = keys_of(**small | options), keys_of(**small | options | {"data": other})
        return [name for name in before if before[name] != after[name]]

    assert changed() == ["balanced", "group_dro", "dfr"]
    assert changed(variants="erm,poe", set={"bias_model": "category"}) == ["poe"]
    assert changed(variants="erm", metric="worst_group_accuracy", set={"report_epoch": "best"}) == ["erm"]


def test_erm_is_an_alias_and_a_study_file_may_have_its_own_of_that_name(tmp_path):
    for system, name in (("mlaci", "vanilla"), ("acda", "baseline")):
        assert len(set(keys_of(system=system, variants=f"erm,{name}", out=tmp_path).values())) == 1
    own = plan_of(own_variants={"erm": {"epochs": 9}}, variants="erm", out=tmp_path)
    assert own.points[0].config.epochs == 9
    with pytest.raises(ValueError, match="has taken"):
        with_baselines(MLACI)


def test_the_metric_chooses_the_epoch_only_where_one_is_chosen(small):
    best = {"variants": "erm", "set": {"report_epoch": "best", "epochs": 6, "learning_rate": 0.02}}
    assert keys_of(**small) == keys_of(**small, metric="mcc")
    assert (
        len({keys_of(**small, **best, metric=name)["erm"] for name in ("accuracy", "mcc", "macro_f1")}) == 3
    )
    assert keys_of(metric="score", out=small["out"]) == keys_of(out=small["out"])
    results = study(**small, **best, metric="worst_group_accuracy")["results"]
    assert results.runs["best_epoch"][0] == results.epochs["worst_group_accuracy"].argmax() + 1
    assert results.metrics[0].name == results.study.question.objective.name == "worst_group_accuracy"


def test_the_metric_chooses_tuned_values(tmp_path):
    def chosen(metric):
        plan = plan_of(
            variants="full",
            tune={"epochs": [1, 2]},
            metric=metric,
            out=tmp_path,
            set={"report_epoch": "last"},
        )
        runs = pretend(plan, lambda run, _: {1: 0.6, 2: 0.9}[run.config.epochs])["runs"]
        means = {
            chosen: sum(r["metrics"]["validation"][metric] for r in runs if r["chosen"] == chosen)
            for chosen in (True, False)
        }
        return means[True] - means[False]

    assert chosen("content_effect") < 0 < chosen("mcc")


def test_a_fallback_is_named_and_what_cannot_be_is_refused(small, tmp_path):
    pd.read_csv(small["data"] / "train.csv").drop(columns="group").to_csv(tmp_path / "plain.csv", index=False)
    plain = small | {"data": tmp_path / "plain.csv"}
    table = summary_table(
        study(**plain, variants="balanced,poe", set={"shallow_rows": 30})["results"], "validation"
    )
    notes = " ".join(table.notes)
    assert table.rows[0][-1] == "classes only" and "balanced: the training rows have no group column" in notes
    assert "shallow run on 20 rows" in notes and "the worst group means little" in notes
    for options, message in (
        ({"variants": "group_adversary"}, "several groups"),
        ({"variants": "poe", "set": {"bias_model": "category"}}, "several groups"),
        ({"variants": "poe", "set": {"bias_model": "second_text"}}, "one text"),
        ({"metric": "content_effect"}, "Unknown metric"),
    ):
        with pytest.raises(InputError, match=message):
            run_study(**plain, **options, dry_run=True)


def test_the_table_says_that_mlaci_reads_groups_too(tmp_path):
    def used(**options):
        results = pretend(plan_of(variants="full,erm,balanced", seeds="1", out=tmp_path, **options))[
            "results"
        ]
        return [row[-1] for row in summary_table(results, "validation").rows]

    # The score, which chooses the epoch, reads validation's conditions.
    assert used() == ["training, validation", "validation", "training, validation"]
    assert used(set={"report_epoch": "last"}) == ["training", "–", "training"]


def test_search_varies_a_baselines_own_settings(small):
    assert list(plan_of("search", **small, variants="group_dro").spaces.popitem()[1]) == [
        "learning_rate",
        "dro_step_size",
    ]
    assert list(plan_of("search", variants="jtt", out=small["out"]).spaces[None]) == [
        "learning_rate",
        "jtt_epochs",
        "jtt_repeats",
    ]
    assert study("search", **small, variants="dfr", trials=2, keep_models="none")["trained"] == 4


@pytest.mark.parametrize(
    ("options", "rows"),
    [
        ({}, 60),
        ({"set": {"max_train_examples": 200}}, 10),
        ({"set": {"shallow_rows": 2_000}}, 2_000),
        ({"system": "acda", "set": {"bias_model": "shallow", "max_train_examples": 100}}, 5),
        # It has no effect here, and another value would change the key.
        ({"system": "acda"}, 2_000),
    ],
)
def test_a_shallow_bias_model_gets_a_twentieth_of_the_rows_unless_told(tmp_path, options, rows):
    plan = plan_of(**{"system": "classify", "out": tmp_path} | options, variants="poe,bias_reweight,conf_reg")
    assert [point.config.shallow_rows for point in plan.points] == [rows] * 3
    assert (f"only {rows} rows" in " ".join(checked_notes(plan))) == (rows < 100)


def test_a_shallow_bias_model_is_searched_and_set_only_where_it_is_the_one(small):
    assert "shallow_rows" in plan_of("search", **small, variants="poe").spaces.popitem()[1]
    on_pairs = {"system": "acda", "variants": "poe", "out": small["out"]}
    assert "shallow_rows" not in plan_of("search", **on_pairs).spaces[None]
    with pytest.raises(InputError, match="shallow_rows has no effect in poe"):
        plan_of("search", **on_pairs, fields="shallow_rows")
    with pytest.raises(InputError, match="--set bias_model=shallow"):
        checked_notes(plan_of(**on_pairs, tune={"shallow_rows": [100, 200]}))


def test_the_method_is_no_field_to_tune(small):
    with pytest.raises(InputError, match="--variants"):
        plan_of(**small, variants="erm", tune={"method": ["erm", "group_dro"]})


def test_a_run_with_two_first_stages_shares_each_and_counts_both(small):
    done = study(**small, variants="erm,poe,conf_reg")
    runs = {run["variant"]: run for run in done["runs"]}
    assert len(done["jobs"]) == 4 and done["failed"] == 0
    assert runs["conf_reg"]["first_stage_steps"] == runs["poe"]["first_stage_steps"] + runs["erm"]["steps"]


def test_it_fails_once_if_either_first_stage_does(small):
    for method in ("erm", "shallow"):
        failing = lambda job, method=method: job.config["method"] == method  # noqa: E731
        (run,) = study(**small | {"out": small["out"] / method}, variants="conf_reg", failing=failing)["runs"]
        assert run["status"] == "failed" and "Its first stage" in run["error"]


def test_a_refit_is_shown_with_no_chosen_epoch(small):
    table = epochs_table(study(**small, variants="erm,dfr", set={"epochs": 1})["results"])
    assert [row[:2] for row in table.rows] == [["erm", "1"], ["dfr", "–"]]
