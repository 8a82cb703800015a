"""`tuner.api.judge`: verdicts on anyone's predictions."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from analysis.statistics.scores import Measured
from benchmarks.procedure import Runs
from benchmarks.simulation import HARD_CASES
from benchmarks.worlds import drawn_runs, evaluation_set
from search_spaces import InputError
from tuner.api import judge

GOLD = pd.DataFrame({"label": np.resize([0, 1], 600), "group": np.repeat(["a", "b"], 300)})


def runs(accuracy, count, seed=0):
    right = np.random.default_rng([seed, accuracy]).random((count, len(GOLD))) < accuracy / 100
    return np.where(right, GOLD["label"], 1 - GOLD["label"]).tolist()


def test_each_name_is_judged_against_the_first_with_all_its_runs():
    given = {"old": runs(70, 5), "new": runs(90, 8), "same": runs(70, 4, seed=1)}
    found = judge(GOLD, given).set_index("variant")
    assert found["verdict"].to_dict() == {"new": "better", "same": "not distinguishable"}
    accuracy = {
        name: 100 * np.mean(np.array(each) == GOLD["label"].to_numpy()) for name, each in given.items()
    }
    assert found.loc["new", "difference"] == pytest.approx(accuracy["new"] - accuracy["old"])
    assert set(found["reference"]) == {"old"} and not found["exploratory"].any()
    assert len(judge(GOLD, given, all_pairs=True)) == 3
    assert judge(GOLD, given, planned=True)["low"][0] > found.loc["new", "low"]


def test_one_run_gets_a_verdict_only_if_its_system_has_no_seed():
    given = {"rules": runs(60, 1), "model": runs(90, 5)}
    assert judge(GOLD, given)["verdict"].tolist() == ["no verdict"]
    assert judge(GOLD, given, fixed=["rules"])["verdict"].tolist() == ["better"]


def test_rows_that_belong_together_count_once_whether_declared_or_found():
    given = {"old": np.tile(runs(70, 5), 4), "new": np.tile(runs(80, 5), 4)}
    copies = pd.concat([GOLD.assign(item=range(600), sentence=[f"w{n}" for n in range(600)])] * 4)
    apart, found, declared = (
        judge(copies.drop(columns=dropped), given, fold_by=by).eval("high - low")[0]
        for dropped, by in ((["sentence"], None), ([], None), (["sentence"], ["item"]))
    )
    assert apart < found == pytest.approx(declared, rel=0.05)


def test_classes_are_the_same_however_their_numbers_are_typed():
    plain = {"old": runs(70, 3), "new": runs(90, 3)}
    typed = {"old": np.array(plain["old"], float), "new": np.array(plain["new"], bool)}
    pd.testing.assert_frame_equal(judge(GOLD, plain), judge(GOLD.astype({"label": str}), typed))


@pytest.mark.parametrize(
    ("given", "options", "cause"),
    [
        ({"a": runs(70, 2)}, {}, "two systems"),
        ({"a": runs(70, 2), "b": runs(70, 1)[0]}, {}, "a list of runs"),
        ({"a": runs(70, 2), "b": [[0, 1]]}, {}, "2 predictions for 600 rows"),
        ({"a": runs(70, 2), "b": [["yes"] * 600]}, {}, "predicts 'yes'"),
        (
            {"a": runs(70, 2), "b": np.array(runs(70, 2)) + 1},
            {},
            "predicts '2', which `gold` lacks, and never '0'",
        ),
        ({"a": runs(70, 2), "b": [pd.Series(run)[::-1] for run in runs(70, 2)]}, {}, "another order"),
        ({"a": runs(70, 2), "b": runs(80, 2)}, {"fixed": ["b"]}, "one run"),
        ({"a": runs(70, 2), "b": runs(80, 2)}, {"metric": "content_effect"}, "cannot have"),
        ({"a": runs(70, 2), "b": runs(80, 2)}, {"fold_by": "item"}, "item"),
    ],
)
def test_bad_input_is_refused_with_its_cause(given, options, cause):
    with pytest.raises(InputError, match=cause):
        judge(GOLD, given, **options)


def test_the_simulation_gives_the_verdicts_that_users_get():
    world, metric = HARD_CASES["Unpaired seeds, deviation 2 against 5"]
    (rows, bootstrap), rng = evaluation_set(world.rows), np.random.default_rng(0)
    sides = [readings[0] for readings in drawn_runs(world, 6, rng)]
    simulated = Runs([[Measured(bootstrap, side, True, [metric])] for side in sides], bootstrap, "unpaired")
    given = {str(name): [seed[0].labels for seed in side] for name, side in enumerate(sides)}
    found = judge(rows[["label", "text"]].assign(group=rows["condition"]), given).iloc[0]
    expected = simulated.difference((0, 1), metric, 6, False).interval()
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=0.15)


def test_it_imports_nothing_heavy():
    code = (
        "import sys, pandas, tuner.api\n"
        "tuner.api.judge(pandas.DataFrame({'label': [0, 1]}), {'a': [[0, 1]] * 2, 'b': [[1, 1]] * 2})\n"
        "assert not {'torch', 'ray', 'mlflow'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


@pytest.mark.parametrize("mark", ["-", -1])
def test_rows_with_no_gold_label_are_dropped_and_are_no_worst_group(mark):
    gold = GOLD.astype(object).assign(label=GOLD["label"].astype(object).mask(GOLD.index % 20 == 0, mark))
    found = judge(gold, {"old": runs(55, 5), "new": runs(90, 5)}, metric="worst_group_accuracy", margin=5)
    assert found["verdict"].tolist() == ["better"] and found["difference"][0] > 30


def test_a_rare_minus_one_beside_one_other_class_is_a_class():
    labels = np.where(np.arange(1_000) % 20 == 0, -1, 1)
    systems = {"majority": [np.ones(1_000, int)], "model": [np.where(np.arange(1_000) % 5 == 0, -1, 1)]}
    found = judge(pd.DataFrame({"label": labels}), systems, fixed=list(systems), metric="balanced_accuracy")
    assert found["difference"][0] == pytest.approx(50 * (1 + 800 / 950) - 50)


def test_a_run_that_is_given_twice_is_no_further_seed():
    old, new = runs(70, 2), runs(90, 3)
    (found,) = judge(GOLD, {"old": [*old, *old], "new": new}).itertuples()
    assert found.verdict == "no verdict" and "runs 1 and 3 of old" in found.advice
    collapsed = [np.zeros(len(GOLD), int)] * 2
    assert judge(GOLD, {"old": [*old, *collapsed], "new": new})["verdict"][0] != "no verdict"


def test_the_group_column_may_have_its_other_names_and_a_gap_gets_a_verdict():
    unfair = np.where((GOLD["group"] == "b") & (GOLD.index % 4 == 0), 1, runs(90, 5))
    gold = GOLD.rename(columns={"group": "category"})
    found = judge(gold, {"even": runs(90, 5), "unfair": unfair}, metric="fpr_gap", positive=1)
    assert found["verdict"].tolist() == ["worse"]


def test_headers_are_in_any_case_and_training_rows_are_refused():
    given = {"old": runs(70, 5), "new": runs(90, 5)}
    found = [
        judge(gold, given, metric="worst_group_accuracy") for gold in (GOLD, GOLD.rename(columns=str.title))
    ]
    pd.testing.assert_frame_equal(*found)
    with pytest.raises(InputError, match="training rows"):
        judge(GOLD.assign(Split=np.resize(["train", "test"], len(GOLD))), given)


def test_a_few_refusals_to_answer_cost_macro_f1_little():
    refusing = [["refused", *run[1:]] for run in runs(90, 5)]
    assert -0.2 < judge(GOLD, {"a": runs(90, 5), "b": refusing}, metric="macro_f1")["difference"][0] < 0
