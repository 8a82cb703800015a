"""Cross-validated and growing studies, with real training."""

import random

import pandas as pd
import pytest

from tests.tuner.as_a_user import (
    command_line,
    kill_family,
    mlflow_runs,
    predictions,
    records,
    run,
    running,
    wait_for,
)

pytestmark = pytest.mark.slow
GROWING = [
    "ablate",
    "--variants",
    "full,no_augmentation",
    "--seeds",
    "1,2",
    "--folds",
    "2",
    "--max-seeds",
    "4",
]
# Runs that learn nothing gain no seeds.
GROWING += ["--set", "max_train_examples=200", "--set", "learning_rate=1e-3", "--set", "epochs=3"]
GROWING += ["--keep-models", "none", "--json"]


def test_with_random_labels_and_each_row_twice_the_held_out_rows_are_at_chance(tmp_path):
    rng, words = random.Random(0), "dog cat tree rock river house car book table bird fish road".split()
    texts = [" ".join(rng.sample(words, 4)) for _ in range(200)]
    rows = pd.DataFrame({"syllogism": list(dict.fromkeys(texts))})
    rows = rows.assign(
        validity=rng.choices([0, 1], k=len(rows)), plausibility=rng.choices([0, 1], k=len(rows))
    )
    pd.concat([rows, rows]).to_csv(tmp_path / "twice.csv", index=False)
    study = [
        "ablate",
        "--data",
        "twice.csv",
        "--eval",
        "seen=twice.csv",
        "--variants",
        "vanilla",
        "--seeds",
        "1",
    ]
    settings = [
        word
        for setting in ("epochs=20", "learning_rate=1e-3", "report_epoch=last")
        for word in ("--set", setting)
    ]
    runs = run(*study, "--folds", "4", *settings, "--json", cwd=tmp_path).json["runs"]
    held_out, seen = (
        sum(run["metrics"][name]["accuracy"] for run in runs) / 4 for name in ("held_out", "seen")
    )
    # The models do learn their rows by heart, so a twin among them would show.
    assert seen > 67 and 40 < held_out < 60


def test_a_growing_cross_validated_study_that_is_killed_twice_ends_as_an_unbroken_one(tmp_path):
    unbroken, store = run(*GROWING, "--out", tmp_path / "unbroken").json, tmp_path / "killed"
    assert unbroken["trained"] == 16
    for finished in (3, 10):
        with running(command_line(*GROWING, "--out", store), tmp_path / "log") as driver:
            wait_for(lambda finished=finished: len(records(store)) >= finished)
            kill_family(driver)
    resumed = run(*GROWING, "--out", store).json
    assert 0 < resumed["trained"] <= 6 and resumed["verdicts"] == unbroken["verdicts"]
    assert [run["key"] for run in resumed["runs"]] == [run["key"] for run in unbroken["runs"]]
    assert predictions(resumed) == predictions(unbroken)
    mirrored = mlflow_runs(store)[1]
    assert (len(mirrored["seed"]), len(mirrored["config"])) == (16, 2)
    means = {
        parent.info.run_name: parent.data.metrics["held_out_content_effect_mean"]
        for parent in mirrored["config"]
    }
    (found,) = [
        v for v in resumed["verdicts"] if (v["metric"], v["evaluation"]) == ("content_effect", "held_out")
    ]
    assert means["no_augmentation"] - means["full"] == pytest.approx(found["difference"], abs=0.01)
