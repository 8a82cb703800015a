"""`--group`: rules make groups, change no split, and train only what reads groups."""

import json
from pathlib import Path

import pandas as pd
import pytest

from analysis.metrics.counts import BOTH
from analysis.report.page import write_report
from search_spaces import InputError
from tests.support import CLASSIFY, ROOT
from tests.tuner.as_a_user import in_process
from tests.tuner.without_ray import study
from trainables.data.request import DataRequest

IDENTITIES = ROOT / "tests/cases/layouts/identity_columns.csv"
COLUMNS = {name: f"column:{name}" for name in ("kitchen", "outdoor", "gift")}
RULES = {"long": "length:9", "the": "words:the"}


def categories(tmp_path, rows, **group):
    rows = pd.DataFrame(rows)
    for name in ("train", "validation"):
        rows.assign(label=[*["a"] * (len(rows) - 1), "b"]).to_csv(tmp_path / f"{name}.csv", index=False)
    return DataRequest.of(CLASSIFY, str(tmp_path), group=group).read().train["category"].tolist()


def test_identity_columns_give_groups_that_overlap(tmp_path, capsys):
    options = [word for name, rule in COLUMNS.items() for word in ("--group", f"{name}={rule}")]
    gold = pd.read_csv(IDENTITIES)
    is_missed = (gold["kitchen"] == 1) & (gold["outdoor"] == 1) & (gold["label"] == "good")
    gold[["text"]].assign(prediction=gold["label"].mask(is_missed, "bad")).to_csv(
        tmp_path / "p.csv", index=False
    )
    output = in_process(
        capsys, "score", IDENTITIES, tmp_path / "p.csv", *options, "--positive", "good", "--json"
    )
    assert (
        "kitchen 24, outdoor 16" in output.err and "gift 12" in output.err and "passed over" not in output.err
    )
    missed = 100 * is_missed[(gold["outdoor"] == 1) & (gold["label"] == "good")].mean()
    found = json.loads(output.out)
    assert found["worst_group_accuracy"] == pytest.approx(100 - missed) and found["tpr_gap"] == pytest.approx(
        missed
    )


def test_a_column_of_categories_is_refused_with_the_option_that_takes_it_whatever_its_header(tmp_path):
    rows = {"text": ["one", "two", "three"], "kind {x}": ["tea", "jam", "tea"]}
    with pytest.raises(InputError, match=r"has 'tea'.*--column group='kind \{x\}'"):
        categories(tmp_path, rows, g="column:kind {x}")


def test_each_kind_of_rule_takes_its_rows(tmp_path):
    rows = {
        "premise": ["A dog runs.", "Two cats sleep.", "Nobody came."],
        "hypothesis": ["A DOG!", "Hotdog stands are not open.", "They didn't come to New York"],
        "rated": ["0,5", "", "FALSE"],
    }
    (tmp_path / "list.words").write_bytes(b"\xef\xbb\xbfdog\r\nNew York\r\n\r\n")
    for rule, expected in {
        "words:dog": "g--",
        "words:n't,not": "-gg",
        f"words:@{tmp_path / 'list.words'}": "g-g",
        "premise.words:nobody": "--g",
        "overlap:1": "g--",
        "length:5": "-gg",
        "column:rated": "g--",
    }.items():
        assert categories(tmp_path, rows, g=rule) == [{"g": "g", "-": "other"}[each] for each in expected], (
            rule
        )
    assert categories(tmp_path, rows, b="words:dog", a="overlap:1")[0] == f"a{BOTH}b"


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("word:a", "no rule"),
        ("overlap:50", "no rule"),
        ("overlap:0.5", "needs two texts"),
        ("words:!", "Punctuation"),
        ("words:@nowhere.txt", "cannot be read"),
        ("words:zebra", "takes no row"),
        ("title.words:a", "Unknown text"),
        ("column:sex", "has 'female'"),
        ("column:sx", "Unknown column"),
    ],
)
def test_a_rule_that_cannot_be_what_was_meant_is_refused(tmp_path, rule, cause):
    with pytest.raises(InputError, match=cause):
        categories(tmp_path, {"text": ["a b", "c d"], "sex": ["female", "male"]}, g=rule)


def test_a_rule_changes_no_split_and_no_sample(small):
    def ids(**options):
        dataset = DataRequest.of(CLASSIFY, str(small["data"] / "train.csv"), folds=2, **options).read()
        return [
            rows.sample(9).rows["id"].tolist() for split in dataset.splits for rows in split.sets.values()
        ]

    assert ids(group=RULES) == ids()


def test_a_rule_is_another_look_at_stored_predictions_for_runs_that_read_no_groups(small, tmp_path):
    options = small | {
        "variants": "erm,jtt,balanced",
        "seeds": "1,2",
        "keep_models": "none",
        "metric": "macro_f1",
    }
    options |= {
        "set": {"report_epoch": "best", "max_train_examples": 40},
        "eval": {"a": small["data"] / "a.csv"},
    }
    before, after = study(**options), study(**options, group=RULES)
    assert {job.config["method"] for job in after["jobs"]} == {"balanced"}
    for old, new in list(zip(before["runs"], after["runs"], strict=True))[:4]:
        assert Path(old["predictions"]["a"]).read_bytes() == Path(new["predictions"]["a"]).read_bytes()
        assert {"accuracy_category_long", "fpr_gap", "auroc"} <= new["metrics"]["a"].keys()
    write_report(after["results"], tmp_path / "report")
    groups = pd.read_csv(tmp_path / "report/tables/fpr-by-group.csv")["Group"]
    assert set(groups) <= {"long", "the", "other"} and (tmp_path / "report/figures/fairness.png").exists()


def test_another_positive_class_swaps_the_gaps_and_trains_nothing(small, tmp_path):
    rows = pd.read_csv(small["data"] / "validation.csv")
    is_missed = rows["group"] == rows["group"][0]
    rows[["id"]].assign(prediction=rows["label"].mask(is_missed, "negative")).to_csv(
        tmp_path / "p.csv", index=False
    )
    options = small | {"variants": "mine,erm", "add": {"mine": f"predictions:{tmp_path / 'p.csv'}"}}
    one, other = (study(**options, positive=name) for name in ("positive", "Negative"))
    first, second = (each["runs"][0]["metrics"]["validation"] for each in (one, other))
    assert not other["jobs"] and first["fpr_gap"] != first["tpr_gap"]
    assert (first["fpr_gap"], first["tpr_gap"]) == pytest.approx((second["tpr_gap"], second["fpr_gap"]))


def test_a_gap_can_choose_epochs_and_is_refused_where_there_are_no_groups(small):
    options = small | {"variants": "erm", "metric": "tpr_gap", "set": {"report_epoch": "best"}}
    keys = {study(**options, positive=name)["runs"][0]["key"] for name in ("positive", "negative")}
    assert len(keys) == 2
    with pytest.raises(InputError, match="needs validation rows in 2 to 30 groups"):
        study(**options, column={"group": "-"})
