"""Rows that choose never judge."""

import json

import numpy as np
import pytest

from analysis.metrics.counts import Predicted
from analysis.report.prose.conclusion import conclusion
from analysis.report.tables.metrics import main_tables
from tests.tuner.pretend import plan_of, pretend
from trainables.worker.epoch_file import EPOCHS, write_epochs
from tuner.api import run_study
from tuner.store.outcome import Outcome
from tuner.store.results import results_of

TWO = {"variants": "full,no_focal", "seeds": "1-3"}


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def as_if_chosen_among_epochs(plan):
    """A finished study whose runs say that they had two epochs, as those of the first release do."""
    pretend(plan)
    for file in plan.store.root.glob("runs/*/record.json"):
        record = json.loads(file.read_text())
        file.write_text(json.dumps(record | {"history": record["history"] * 2}))
    study = plan.store.study(plan.name)
    return study.model_copy(update={"verdicts": study.verdicts.model_copy(update={"basis": None})})


def test_the_best_of_many_guesses_is_judged_to_be_a_guess():
    plan, rng = plan_of(**TWO), np.random.default_rng(0)
    study = as_if_chosen_among_epochs(plan)
    labels, best = plan.inputs.dataset.evaluations["validation"]["label"].to_numpy(), []
    for key in sorted(study.keys):
        guesses = rng.random((300, len(labels))) < 0.5
        best.append(100 * (guesses == labels).mean(axis=1).max())
        write_epochs(plan.store.run_folder(key) / EPOCHS, list(map(Predicted.of_all, guesses)))
    results = results_of(Outcome(plan.store, study))
    assert np.mean(best) > 58 and results.judged.scored()["accuracy"].mean() == pytest.approx(50, abs=4)
    # The table that mirrors the paper's keeps the runs' own figures.
    assert float(next(main_tables(results)).rows[0][2].split()[0]) > 70


def test_a_run_without_its_epochs_trains_again_only_for_a_verdict_on_validation(capsys):
    plan = plan_of(**TWO)
    results = results_of(Outcome(plan.store, as_if_chosen_among_epochs(plan)))
    assert "run the study's command" in " ".join(conclusion(results))
    assert run_study(**TWO, dry_run=True).summary["estimate"]["runs"] == 6
    assert "each epoch's predictions" in capsys.readouterr().err
    assert run_study(variants="full", seeds="1-3", dry_run=True).summary["estimate"]["runs"] == 0
    as_if_chosen_among_epochs(plan_of(**TWO, folds=2))
    assert run_study(**TWO, folds=2, dry_run=True).summary["estimate"]["runs"] == 0


def test_a_tuned_value_has_no_verdict_on_validation_and_the_study_says_so_first(capsys):
    summary = pretend(plan_of(**TWO, tune={"epochs": "1,2"}))
    assert "This study will give no verdict" in capsys.readouterr().err
    assert {(v["verdict"], "--folds 5" in v["advice"]) for v in summary["verdicts"]} == {("no verdict", True)}


def test_optunas_points_have_no_verdict_on_the_folds_that_it_saw():
    summary = pretend(plan_of("sweep", values="0,1", seeds="1,2", folds=2, extra_trials=1))
    origins = {run["variant"]: run["origin"] for run in summary["runs"]}
    found = {(origins[v["variant"]], v["verdict"] == "no verdict") for v in summary["verdicts"]}
    assert found == {("grid", False), ("optuna", True)}


def test_a_first_stages_epoch_is_warned_of_before_training(capsys):
    run_study(variants="vanilla,dfr", dry_run=True)
    assert "This study will give no verdict," in capsys.readouterr().err
    run_study(variants="vanilla,balanced,dfr", dry_run=True)
    assert "This study will give no verdict on dfr," in " ".join(capsys.readouterr().err.split())
