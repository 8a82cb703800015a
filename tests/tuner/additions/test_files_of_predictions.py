"""Files of predictions, in a study and in `judge`."""

import json
import re
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
from sklearn.metrics import f1_score

from analysis.report.tables.metrics import summary_table
from search_spaces import InputError
from tests.tuner.added import write_predictions
from tests.tuner.as_a_user import environment, in_process, mlflow_runs
from tests.tuner.without_ray import study
from trainables.files import read_json_lines
from tuner.api import load_store
from tuner.running import judging

pytestmark = pytest.mark.slow


@pytest.fixture
def gold(small, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(judging, "Mirror", lambda *_: nullcontext(mock.MagicMock()))
    rows = pd.read_csv(small["data"] / "validation.csv")
    rows.to_csv("gold.csv", index=False)
    for name, errors in (("a", (20, 21, 22, 19)), ("b", (1, 2, 1))):
        (tmp_path / name).mkdir()
        for seed, wrong in enumerate(errors):
            write_predictions(rows, tmp_path / name / f"{seed}.csv", wrong)
    return rows


def judged(capsys, *arguments):
    return json.loads(in_process(capsys, "judge", *arguments, "--json").out)


def confirmatory(summary):
    return [verdict for verdict in summary["verdicts"] if not verdict["exploratory"]]


@pytest.mark.parametrize("name", ["seed{}.csv", "seed{}/answers.csv"])
def test_a_run_below_chance_is_named_by_its_file_and_not_by_its_place(small, gold, capsys, name):
    for seed, wrong in ((0, 1), (2, len(gold) - 1), (10, 2)):
        (file := Path("c", name.format(seed))).parent.mkdir(parents=True, exist_ok=True)
        write_predictions(gold, file, wrong)
    pattern, flag = f"c/{name.format('*')}", f"c: below chance in {name.format(2)}."
    said = in_process(capsys, "judge", "gold.csv", "b=b", f"c={pattern}", "--verbose").out
    assert flag in " ".join(said.split())
    added = study(**small, variants="b,c", add={"b": "predictions:b", "c": f"predictions:{pattern}"})
    assert flag in summary_table(added["results"], "validation").notes


def test_judge_on_a_studys_own_files_gives_its_differences(small, gold, tmp_path, capsys):
    (tmp_path / "data").mkdir()
    gold.drop(columns="id").to_csv("data/validation.csv", index=False)
    (tmp_path / "data" / "train.csv").symlink_to(small["data"] / "train.csv")
    ours = study(**small | {"seeds": "1-3", "data": "data"}, variants="erm,jtt", set={"learning_rate": 0.02})
    for each in ours["runs"]:
        (tmp_path / f"{each['variant']}-{each['seed']}.jsonl").symlink_to(each["predictions"]["validation"])
    theirs = judged(capsys, "data/validation.csv", "erm=erm-*.jsonl", "jtt=jtt-*.jsonl")
    differences = [{v["metric"]: v["difference"] for v in each["verdicts"]} for each in (ours, theirs)]
    assert differences[0] == pytest.approx(differences[1]) and differences[0]["accuracy"] != 0
    files = [each["runs"][0]["predictions"].popitem()[1] for each in (ours, theirs)]
    assert read_json_lines(tmp_path / files[0]) == read_json_lines(tmp_path / files[1])


def test_it_is_a_study_with_a_report_and_the_same_verdict_as_in_an_ablation(small, gold, tmp_path, capsys):
    summary = judged(capsys, "gold.csv", "a=a", "b=b/*.csv", "--name", "two")
    (verdict,) = confirmatory(summary)
    assert (verdict["variant"], verdict["verdict"], verdict["evaluation"]) == ("b", "better", "test")
    assert verdict["difference"] == pytest.approx(100 * (20.5 - 4 / 3) / 40)
    in_process(capsys, "report", "two")
    methods = (tmp_path / "runs" / "reports" / "two" / "methods.txt").read_text()
    assert "40 rows of gold" in methods and "train" not in methods
    assert "two" in in_process(capsys, "status").out and len(load_store().predictions) == 7 * 40
    assert "leaves no model" in in_process(capsys, "export", "two", "x", status=2).err
    (added,) = confirmatory(study(**small, variants="a,b", add={"a": "predictions:a", "b": "predictions:b"}))
    assert [added[name] for name in ("low", "high", "verdict")] == [
        verdict[name] for name in ("low", "high", "verdict")
    ]


def test_a_line_says_how_each_kind_of_file_was_matched(gold, capsys):
    gold[["text"]].assign(pred=gold["label"]).to_csv("b/texts.csv", index=False)
    said = in_process(capsys, "judge", "gold.csv", "a=a", "b=b").err
    assert re.findall(r"^  (\w): .* matched by (\w+)", said, re.M) == [
        ("a", "id"),
        ("b", "id"),
        ("b", "text"),
    ]


def test_a_copy_of_the_gold_among_a_systems_files_is_no_perfect_seed(gold, capsys):
    gold[["id", "label"]].to_csv("b/copy.csv", index=False)
    assert "copy.csv is the gold label" in in_process(capsys, "judge", "gold.csv", "a=a", "b=b", status=2).err
    named = judged(capsys, "gold.csv", "a=a", "b=b/copy.csv", "--column", "b:label=label")
    assert named["runs"][-1]["metrics"]["test"]["accuracy"] == 100


def test_one_file_has_no_verdict_unless_it_is_fixed(gold, capsys):
    one = ("gold.csv", "a=a", "b=b/0.csv")
    assert [v["verdict"] for v in confirmatory(judged(capsys, *one))] == ["no verdict"]
    assert "fixed" in in_process(capsys, "judge", *one).out.partition("Conclusion")[2]
    assert [v["verdict"] for v in confirmatory(judged(capsys, *one, "--fixed", "b"))] == ["better"]
    both = judged(capsys, "gold.csv", "a=a/0.csv", "b=b/0.csv", "--fixed", "a,b")
    assert [v["verdict"] for v in confirmatory(both)] == ["better"]
    assert "a fixed system has one" in in_process(capsys, "judge", *one, "--fixed", "a", status=2).err


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: rows[rows["id"] != 50], "has no prediction for: '50'"),
        (lambda rows: pd.concat([rows, rows[rows["id"] == 51]]), "51"),
        (lambda rows: rows.replace({"id": {52: 999}}), "lacks: '999'"),
        (lambda rows: rows.drop(columns="id"), "--by-order"),
        (lambda rows: rows.assign(prediction=rows["prediction"].str[:3]), "--label b:"),
        (lambda rows: rows.assign(prob_positive=0.9, prob_negative=0.9), "sum to 1"),
    ],
)
def test_a_bad_file_is_refused_by_name_before_anything_is_stored_or_trained(
    small, gold, tmp_path, capsys, change, message
):
    change(pd.read_csv("b/1.csv")).to_csv("b/1.csv", index=False)
    refusal = in_process(capsys, "judge", "gold.csv", "a=a", "b=b", status=2).err
    assert message in refusal and "b/1.csv" in refusal and not (tmp_path / "runs").exists()
    with pytest.raises(InputError, match=message):
        study(**small, variants="erm", add={"b": "predictions:b"})
    assert not list(small["out"].glob("runs/*"))


def test_options_name_one_systems_columns_and_labels_and_its_probabilities_follow_their_rows(
    gold, tmp_path, capsys
):
    numbers = (gold["label"] == "positive").astype(int)
    shares = 0.2 + 0.6 * numbers + gold["id"] / 1000
    frame = pd.DataFrame({"text": gold["text"], "y": numbers, "prob_0": 1 - shares, "prob_1": shares})
    frame[::-1].to_excel("c.xlsx", index=False)
    hints = ["--column", "c:label=y", "--label", "c:0=negative", "--label", "c:1=positive", "--fixed", "c"]
    run = judged(capsys, "gold.csv", "a=a", "c=c.xlsx", *hints)["runs"][-1]
    lines = read_json_lines(tmp_path / run["predictions"]["test"])
    assert run["metrics"]["test"]["accuracy"] == 100
    assert [line["probabilities"]["positive"] for line in lines] == pytest.approx(list(shares))


def test_the_probability_of_a_label_that_is_never_predicted_counts_for_its_class(gold, tmp_path, capsys):
    good = 0.1 + 0.5 * (gold["label"] == "positive")
    shares = {"prob_good": good, "prob_great": gold["id"] / 1000, "prob_bad": 1 - good - gold["id"] / 1000}
    answers = (good > 0.5).map({True: "good", False: "bad"})
    gold[["id"]].assign(prediction=answers, **shares).to_csv("c.csv", index=False)
    command = ["gold.csv", "a=a", "c=c.csv", "--label", "c:good=positive", "--label", "c:bad=negative"]
    assert "--label c:great=CLASS" in in_process(capsys, "judge", *command, status=2).err
    for meaning, expected in (("positive", good + gold["id"] / 1000), ("-", good / (1 - gold["id"] / 1000))):
        run = judged(capsys, *command, "--label", f"c:great={meaning}")["runs"][-1]
        lines = read_json_lines(tmp_path / run["predictions"]["test"])
        assert [line["probabilities"]["positive"] for line in lines] == pytest.approx(list(expected))


def test_a_file_that_numbers_the_classes_the_other_way_round_is_refused_until_that_is_said(gold, capsys):
    numbers = (gold["label"] == "positive").astype(int)
    gold.assign(label=numbers).to_csv("numbers.csv", index=False)
    gold[["id"]].assign(label=1 - numbers, prediction=1 - numbers).to_csv("c.csv", index=False)
    assert "names another class" in in_process(capsys, "score", "numbers.csv", "c.csv", status=2).err
    said = ["--label", "predictions:0=1", "--label", "predictions:1=0", "--json"]
    assert json.loads(in_process(capsys, "score", "numbers.csv", "c.csv", *said).out)["accuracy"] == 100


def test_a_label_for_every_file_does_not_silently_recode_predictions_that_are_classes(gold, capsys):
    numbers = (gold["label"] == "positive").astype(int)
    gold.assign(label=1 + 4 * numbers).to_csv("stars.csv", index=False)
    gold[["id"]].assign(prediction=numbers).to_csv("c.csv", index=False)
    gold[["id"]].assign(prediction=1 + 4 * numbers).to_csv("d.csv", index=False)
    recoding = ["--label", "1=0", "--label", "5=1"]
    command = ["stars.csv", "c=c.csv", "d=d.csv", *recoding]
    assert "--label c:1=1" in in_process(capsys, "judge", *command, status=2).err
    assert (
        "predictions:1=1"
        in in_process(capsys, "score", "stars.csv", "c.csv", "--system", "classify", *recoding, status=2).err
    )
    runs = judged(capsys, *command, "--label", "c:1=1")["runs"]
    assert [run["metrics"]["test"]["accuracy"] for run in runs] == [100, 100]


def test_files_are_never_judged_on_validation_rows_that_we_split_off(small, gold):
    with pytest.raises(InputError, match="may have trained on it"):
        study(**small | {"data": "gold.csv"}, variants="erm", add={"b": "predictions:b"})


def test_a_plan_is_refused_once_its_comparison_has_been_seen(gold, capsys):
    planned = ("gold.csv", "a=a/[01].csv", "b=b/[01].csv", "--planned")
    assert judged(capsys, *planned)["verdicts"] == judged(capsys, *planned)["verdicts"]
    for change in (("--metric", "mcc"), ("--group", "long=length:6")):
        assert "may have been seen" in in_process(capsys, "judge", *planned, *change, status=2).err


def test_a_name_is_not_taken_from_other_runs(gold, capsys):
    judged(capsys, "gold.csv", "a=a/[01].csv", "b=b", "--name", "mine")
    assert len(judged(capsys, "gold.csv", "a=a", "b=b", "--name", "mine")["runs"]) == 7
    assert (
        "Give --name another"
        in in_process(capsys, "judge", "gold.csv", "a=a/0.csv", "b=b", "--name", "mine", status=2).err
    )


def test_judge_reaches_mlflow_and_imports_neither_torch_nor_ray(gold, tmp_path):
    script = """
import sys
from tuner.cli import main
assert main(["judge", "gold.csv", "a=a", "b=b"]) == 0
assert not {"torch", "ray", "transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], env=environment(), check=True)
    runs = mlflow_runs(tmp_path / "runs", "classify")[1]
    assert sorted(each.data.tags["verdict"].split()[0] for each in runs["config"]) == ["better", "reference"]
    assert (len(runs["seed"]), len(runs["study"])) == (7, 1)


def test_a_plan_cannot_gain_files(small, gold, tmp_path, capsys):
    against_rules = ("judge", "gold.csv", "rules=a/0.csv", "b=b", "--fixed", "rules", "--planned")
    options = small | {"seeds": "1,2", "variants": "erm", "add": {"b": "predictions:b"}, "planned": True}
    for _ in "12":
        in_process(capsys, *against_rules)
        study(**options)
    write_predictions(gold, tmp_path / "b" / "9.csv", 3)
    assert "cannot gain seeds" in in_process(capsys, *against_rules, status=2).err
    with pytest.raises(InputError, match="cannot gain seeds"):
        study(**options)


def test_a_name_stands_for_its_question(gold, capsys):
    judged(capsys, "gold.csv", "a=a", "b=b", "--name", "n", "--metric", "macro_f1")
    assert "--metric" in in_process(capsys, "judge", "gold.csv", "a=a", "b=b", "--name", "n", status=2).err


def test_a_file_cannot_count_for_two_systems(small, gold, capsys):
    assert "of both a and b" in in_process(capsys, "judge", "gold.csv", "a=?/*.csv", "b=b", status=2).err
    with pytest.raises(InputError, match="of both a and b"):
        study(**small, add={"a": "predictions:?/*.csv", "b": "predictions:b"})


def test_two_fixed_systems_have_their_verdict_in_the_table(gold, capsys):
    shown = in_process(
        capsys, "judge", "gold.csv", "a=a/0.csv", "b=b/0.csv", "--fixed", "a", "--fixed", "b"
    ).out
    assert "better" in shown and "one seed cannot" not in shown


def test_a_class_in_another_spelling_is_refused_and_a_strange_one_is_told_of(gold, capsys):
    arguments = ("judge", "gold.csv", "a=a", "llm=llm.csv", "--fixed", "llm")
    answers = gold[["id"]].assign(prediction=gold["label"].mask(gold.index == 0, "Positive."))
    answers.to_csv("llm.csv", index=False)
    assert "--label llm:Positive.=positive" in in_process(capsys, *arguments, status=2).err
    answers.replace("Positive.", "unsure").to_csv("llm.csv", index=False)
    assert "llm: No gold row has the predicted class 'unsure'" in in_process(capsys, *arguments).err


@pytest.mark.parametrize("predicted", [slice(None), slice(30, None)])
def test_a_gold_file_with_a_split_column_judges_by_its_test_rows_alone(gold, capsys, predicted):
    gold.assign(split=["train"] * 20 + ["dev"] * 10 + ["test"] * 10).to_csv("all.csv", index=False)
    answers = gold["label"].mask(
        gold.index >= 35, gold["label"].map({"positive": "negative", "negative": "positive"})
    )
    gold[["id"]].assign(prediction=answers)[predicted].to_csv("p.csv", index=False)
    scored = in_process(capsys, "score", "all.csv", "p.csv", "--json")
    assert json.loads(scored.out)["accuracy"] == 50 and "dropped 30 rows (in another split" in scored.err
    assert judged(capsys, "all.csv", "a=a", "p=p.csv", "--fixed", "p")["data"]["test"]["rows"] == 10
    assert judged(capsys, "all.csv", "a=a", "b=b", "--column", "split=-")["data"]["test"]["rows"] == 40


def test_an_answer_that_is_no_class_adds_none_to_macro_f1(gold, capsys):
    answers = gold["label"].mask(gold.index == 0, "refused")
    gold[["id"]].assign(prediction=answers).to_csv("p.csv", index=False)
    scored = json.loads(in_process(capsys, "score", "gold.csv", "p.csv", "--json").out)
    classes = ["negative", "positive"]
    assert scored["macro_f1"] == pytest.approx(
        100 * f1_score(gold["label"], answers, labels=classes, average="macro")
    )


def test_a_file_is_read_again_when_it_is_another_systems_with_other_hints(gold, capsys):
    flipped = ["--label", "b:positive=negative", "--label", "b:negative=positive"]

    def accuracies(*systems):
        runs = judged(capsys, "gold.csv", *systems, *flipped)["runs"]
        return {run["variant"]: run["metrics"]["test"]["accuracy"] for run in runs}

    slip, meant = accuracies("a=b", "b=a"), accuracies("a=a", "b=b")
    assert meant == pytest.approx({"a": 100 - slip["b"], "b": 100 - slip["a"]})


def test_a_study_of_files_alone_has_a_report_though_validation_is_unscored(small, gold, capsys):
    rows = pd.read_csv(small["data"] / "a.csv")
    for name, seed in ((name, seed) for name in "xy" for seed in (1, 2)):
        write_predictions(rows, Path(f"{name}{seed}.csv"), seed + ord(name) % 2 * 5)
    added = {name: f"predictions:{name}?.csv" for name in "xy"}
    done = study(**small, variants="x,y", add=added, eval={"held": small["data"] / "a.csv"})
    assert Path(in_process(capsys, "report", done["study"], "--out", small["out"]).out.strip()).exists()


def test_a_class_in_full_width_letters_is_not_counted_as_wrong(gold, capsys):
    answers = gold["label"].mask(gold.index == gold["label"].eq("positive").idxmax(), "\uff50ositive")
    gold[["id"]].assign(prediction=answers).to_csv("b/wide.csv", index=False)
    assert "another spelling" in in_process(capsys, "judge", "gold.csv", "a=a", "b=b", status=2).err
