"""A report's figures, tables and sentences say the same of one study."""

import re

import numpy as np
import pandas as pd
import pytest

from analysis.metrics.counts import Predicted
from analysis.report.cells import spread
from analysis.report.figures import charts
from analysis.report.prose.citations import Citations
from analysis.report.prose.conclusion import conclusion
from analysis.report.prose.groups import group_accuracies
from analysis.report.prose.methods_paragraph import methods_paragraph
from analysis.report.prose.next_steps import settling
from analysis.report.tables.groups import groups_table
from analysis.report.tables.main import main_table
from analysis.report.tables.metrics import conditions_table, main_tables, metrics_table
from analysis.report.tables.published import published_tables
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import plan_of, pretend
from tests.tuner.protocols.test_choosing_rows import as_if_chosen_among_epochs
from trainables.worker.epoch_file import EPOCHS, write_epochs
from tuner.store.outcome import Outcome
from tuner.store.results import results_of

TWO = {"variants": "full,no_focal", "seeds": "1-2"}


def test_the_front_has_the_main_tables_figures_and_a_flattered_picture_says_so(tmp_path):
    plan, rng = plan_of(**TWO, out=tmp_path), np.random.default_rng(0)
    study = as_if_chosen_among_epochs(plan)
    for key in sorted(study.keys):
        guesses = rng.random((2, study.data.sizes["validation"])) < 0.5
        write_epochs(plan.store.run_folder(key) / EPOCHS, list(map(Predicted.of_all, guesses)))
    results = results_of(Outcome(plan.store, study))
    drawn = {chart.name: chart for chart in charts(results)}
    marks = [line for line in drawn["front"].figure.axes[0].lines if line.get_marker() in ("s", "o")]
    in_the_table = [float(row[1].split()[0]) for row in main_table(results).rows]
    assert [mark.get_ydata()[0] for mark in marks] == pytest.approx(in_the_table, abs=0.051)
    assert "flatter" in drawn["conditions"].caption and "flatter" not in drawn["front"].caption
    for table in [*main_tables(results), *published_tables(results)]:
        assert "tends to flatter them" in " ".join(table.notes), table.name
    for table in (metrics_table, groups_table, conditions_table):
        assert "in two halves" in " ".join(table(results.judged, "validation").notes)


def test_the_folds_own_validation_is_averaged_alike_everywhere_and_is_not_in_the_main_table(tmp_path):
    results = pretend(plan_of(**TWO, folds=3, out=tmp_path))["results"]
    means = results.scored("validation").groupby("variant")["accuracy_pv"].mean()
    by_group = group_accuracies(results, "validation")
    assert {name: each.loc["PV"].mean() for name, each in by_group.items()} == pytest.approx(means.to_dict())
    assert set(main_table(results).spans) == {"", "held_out"}


@pytest.mark.parametrize("folds", [None, 2])
def test_the_papers_split_is_not_said_to_keep_near_copies_together(tmp_path, monkeypatch, capsys, folds):
    monkeypatch.setattr("trainables.data.dataset.has_a_published_split", lambda rows: True)
    results = pretend(plan_of(**TWO, folds=folds, out=tmp_path))["results"]
    for text in (" ".join(conclusion(results)), methods_paragraph(results, Citations())):
        assert ("have near copies in training" in text) == (folds is None)
    audit = in_process(capsys, "audit", results.study.name, "--out", tmp_path).out
    assert ("The splits that we make keep" in audit) == (folds is not None)


def test_a_bias_model_that_is_not_shallow_shows_no_shallow_settings(tmp_path):
    results = pretend(plan_of(system="acda", variants="erm,poe", seeds="1", out=tmp_path))["results"]
    shown = {name for point in results.study.points for name in point.settings}
    assert "method" in shown and not shown & {"shallow_rows", "bias_model", "lora_alpha"}


def test_a_group_that_some_folds_cannot_choose_by_is_named(small):
    rows = pd.read_csv(small["data"] / "train.csv")[["text", "label"]]
    rows.loc[rows.index[rows["label"] == rows["label"][0]][:6], "text"] += " Zebra."
    rows.to_csv(file := small["out"].parent / "zebras.csv", index=False)
    options = {"data": file, "variants": "erm", "folds": 5, "group": {"rare": "words:zebra"}}
    results = pretend(plan_of(**small | options, metric="worst_group_accuracy"))["results"]
    notes = " ".join(conditions_table(results, "validation").notes)
    assert re.search(rf"Some folds have no validation rows of [^.]*{rows['label'][0]} × rare", notes)
    assert "Some folds" not in " ".join(conditions_table(results, "held_out").notes)


def test_judge_does_not_take_rows_whose_texts_it_did_not_read_for_independent(tmp_path, capsys):
    gold = pd.DataFrame({"id": range(40), "label": ["yes", "no"] * 20})
    gold["Scene"] = [f"A person walks down street {number // 4} at night." for number in gold["id"]]
    gold.to_csv(tmp_path / "gold.csv", index=False)
    words = ["judge", tmp_path / "gold.csv", "--out", tmp_path / "runs"]
    for answer in ("yes", "no"):
        gold[["id"]].assign(prediction=answer).to_csv(tmp_path / f"{answer}.csv", index=False)
        words.append(f"{answer}={tmp_path / answer}.csv")
    assert "--column text=Scene" in in_process(capsys, *words, status=2).err


@pytest.mark.parametrize("rules", [{"a": "words:film"}, {"a": "words:film", "b": "length:6"}])
def test_the_methods_paragraph_says_what_is_balanced_where_groups_overlap(small, rules):
    results = pretend(plan_of(**small, variants="erm,balanced", group=rules))["results"]
    assert ("each combination" in methods_paragraph(results, Citations())) == (len(rules) > 1)


def test_a_reference_with_one_file_is_named_as_the_side_that_lacks_runs(tmp_path, capsys):
    gold, rng = pd.DataFrame({"id": range(40), "label": ["yes", "no"] * 20}), np.random.default_rng(0)
    gold.to_csv(tmp_path / "gold.csv", index=False)
    for name in ("base", "mine-1", "mine-2"):
        guesses = gold[["id"]].assign(prediction=rng.permutation(gold["label"]))
        guesses.to_csv(tmp_path / f"{name}.csv", index=False)
    systems = [f"base={tmp_path}/base.csv", f"mine={tmp_path}/mine-*.csv"]
    said = in_process(capsys, "judge", tmp_path / "gold.csv", *systems, "--out", tmp_path / "runs").out
    assert "because base has one run" in said and "--fixed base" in said


def test_a_mean_of_some_seeds_says_how_many():
    assert spread(pd.Series([3.0, np.nan, 5.0, 4.0])) == "4.0 ± 1.0 (3 of 4 seeds)"
    assert spread(pd.Series([3.0, 5.0, 4.0])) == "4.0 ± 1.0"


def test_runs_near_chance_are_laid_only_to_the_variants_that_are_still_open(tmp_path):
    plan = plan_of(variants="full,no_focal,vanilla", folds=2, out=tmp_path)
    results = pretend(plan, lambda run, _: 0.95 if run.point.variant == "vanilla" else 0.5)["results"]
    assert "many runs of no_focal and full are near chance" in " ".join(settling(results))
