"""Splits, groups and labels that a file holds in a way that is easy to miss."""

import csv

import pandas as pd
import pytest

from analysis.metrics.counts import NO_GROUP
from search_spaces import InputError
from tests.support import ACDA, CLASSIFY
from trainables.data.reader import RowReader
from trainables.data.request import DataRequest
from tuner.api import run_study

ROWS = pd.DataFrame({"text": [f"word{number}" for number in range(60)], "label": ["good", "bad"] * 30})
SPLITS = {"train": ROWS[:40], "dev": ROWS[40:50], "test": ROWS[50:]}


def read(path, **options):
    return DataRequest.of(CLASSIFY, str(path), **options).read()


def sizes(dataset):
    return [len(rows) for rows in dataset.sets.values()]


@pytest.mark.parametrize(
    ("header", "kept", "held"),
    [
        ("set", "train", "holdout"),
        ("set", "", "test"),
        ("fold", "fold0", "test"),
        ("part", "train_set", "dev_set"),
        ("source_file", "train.csv", "test.csv"),
        ("Usage", "Training", "PublicTest"),
        ("data_split", "a", "b"),
        ("is_test", "0", "1"),
        ("test", "False", "True"),
        ("split_id", "1", "2"),
        ("is_valid", "False", "True"),
        ("is_val", "0", "1"),
        ("train_flag", "1", "0"),
        ("testMask", "False", "True"),
        ("set", "train", "unseen"),
        ("is_eval", "0", "1"),
        ("subset", "0", "2"),
        ("set", "tr", "te"),
        ("dataset", "TrainData", "DevData"),
        ("set", "trainingData", "testData"),
        ("kind", "traindata", "testdataset"),
        ("part", "tr", "va"),
        ("held_out", "no", "yes"),
        ("file", "/My Drive/Our data set/train.csv", "/My Drive/Our data set/test.csv"),
    ],
)
def test_a_column_that_may_hold_splits_is_asked_about(tmp_path, header, kept, held):
    ROWS.assign(split="all", **{header: [kept] * 50 + [held] * 10}).to_csv(file := tmp_path / "a.csv")
    with pytest.raises(InputError, match=r"--column train:split=-.* --label .*=SPLIT"):
        read(file)
    assert sizes(read(file, label={f"split:{kept}": "train", f"split:{held}": "validation"})) == [50, 10]
    assert sizes(read(file, column={"split": "-"})) == [51, 9]


def test_a_class_named_like_a_split_is_a_class(tmp_path):
    ROWS.assign(label=["train", "test"] * 30, kind=["protest", "valid"] * 30).to_csv(tmp_path / "a.csv")
    assert sizes(read(tmp_path / "a.csv")) == [51, 9]


@pytest.mark.parametrize("names", [["split", "row"], None])
def test_splits_in_an_index_are_kept(tmp_path, names):
    frame = pd.concat(SPLITS, names=names)
    frame.to_parquet(tmp_path / "a.parquet")
    frame.to_excel(tmp_path / "a.xlsx")
    for name in ("a.parquet", "a.xlsx"):
        assert sizes(read(tmp_path / name, test=True)) == [40, 10, 10]
    done = run_study(system="classify", data=frame, test=True, dry_run=True, out=tmp_path / "runs")
    assert [each["rows"] for each in done.summary["data"].values()] == [40, 10, 10]


def test_a_split_within_nested_json_is_kept(tmp_path):
    parts = [rows.assign(meta=[{"split": name}] * len(rows)) for name, rows in SPLITS.items()]
    pd.concat(parts).to_json(tmp_path / "a.jsonl", orient="records", lines=True)
    assert sizes(read(tmp_path / "a.jsonl")) == [40, 10]


@pytest.mark.parametrize(
    ("header", "values"), [("split", ["dev", "test"]), ("split", ["dev", "testing"]), ("is_test", [0, 1])]
)
def test_test_rows_in_the_validation_file_are_refused(tmp_path, header, values):
    ROWS[:40].to_csv(tmp_path / "train.csv")
    ROWS[40:].assign(**{header: values * 10}).to_csv(tmp_path / "dev.csv")
    with pytest.raises(InputError, match="has test rows"):
        read(tmp_path)
    assert sizes(read(tmp_path, column={"validation:split": "-"})) == [40, 20]


def test_validation_rows_in_the_test_file_never_judge(tmp_path):
    ROWS[:40].to_csv(tmp_path / "train.csv")
    ROWS[40:].assign(split=["dev"] * 8 + ["test"] * 12).to_csv(tmp_path / "test.csv")
    assert sizes(read(tmp_path, test=True, eval={"again": tmp_path / "test.csv"}))[2:] == [12, 12]
    ROWS[40:].assign(split=["dev", "blind"] * 10).to_csv(tmp_path / "test.csv")
    with pytest.raises(InputError, match="no test rows"):
        read(tmp_path, test=True)


@pytest.mark.parametrize("header", ["text_b", "text2", "Question"])
def test_the_other_half_of_a_pair_is_asked_about_beside_text(tmp_path, header):
    ROWS.assign(title="a few words", **{header: "is it so"}).to_csv(file := tmp_path / "a.csv")
    with pytest.raises(InputError, match=f"text_pair={header}"):
        read(file)
    assert read(file, column={"text": "text"}).layout.text_names == ["text"]


def test_a_merged_cell_is_the_value_of_each_of_its_rows(tmp_path):
    ROWS.assign(group=["x"] * 30 + ["y"] * 30).rename_axis("id").reset_index().set_index(
        ["group", "id"]
    ).to_excel(tmp_path / "a.xlsx")
    assert read(tmp_path / "a.xlsx", folds=2).train["category"].tolist() == ["x"] * 30 + ["y"] * 30


@pytest.mark.parametrize(
    ("other", "group"), [("film", NO_GROUP), ("TRUE", NO_GROUP), ("NO", NO_GROUP), ("EU", "NA")]
)
def test_na_is_no_group_unless_the_others_are_codes(tmp_path, other, group):
    ROWS.assign(group=[other] * 59 + ["NA"]).to_csv(tmp_path / "a.csv")
    assert read(tmp_path / "a.csv", folds=2).train["category"].iloc[-1] == group
    ROWS.assign(a=[other] * 59 + ["NA"], b="x").to_csv(tmp_path / "a.csv")
    crossed = read(tmp_path / "a.csv", folds=2, column={"group": "a,b"}).train["category"].iloc[-1]
    assert crossed == (NO_GROUP if group == NO_GROUP else "NA × x")


@pytest.mark.parametrize("name", ["val_data.csv", "dev_set.csv", "valset.csv", "data-validation.csv"])
def test_a_validation_file_is_found_whatever_filler_its_name_has(tmp_path, name):
    ROWS[:40].to_csv(tmp_path / "train.csv")
    ROWS[40:].to_csv(tmp_path / name)
    ROWS[:10].to_csv(tmp_path / "train_data.csv")
    assert sizes(read(tmp_path)) == [40, 20]


@pytest.mark.parametrize("name", ["dev_clean", "eval_clean", "devel", "validate", "edosDev"])
def test_a_file_that_may_be_the_validation_set_is_never_replaced_by_our_split(tmp_path, name):
    ROWS[:40].to_csv(tmp_path / "train.csv")
    ROWS[40:].to_csv(tmp_path / f"{name}.csv")
    with pytest.raises(InputError, match=rf"{name}\.csv may be the validation set"):
        read(tmp_path)


def test_categorical_columns_are_read_like_any_other(tmp_path):
    rows = ROWS.assign(split=["train"] * 50 + ["dev"] * 10, group=["x"] * 59 + [None])
    rows.astype("category").to_parquet(tmp_path / "a.parquet")
    rows.to_csv(tmp_path / "a.csv")
    for ours, plain in zip(
        *(read(tmp_path / name).sets.values() for name in ("a.parquet", "a.csv")), strict=True
    ):
        pd.testing.assert_frame_equal(ours.table, plain.table)


@pytest.mark.parametrize("orient", ["index", "columns"])
def test_json_that_is_keyed_by_row_is_refused(tmp_path, orient):
    ROWS.to_json(tmp_path / "a.json", orient=orient)
    with pytest.raises(InputError, match="not a list of rows"):
        read(tmp_path / "a.json")


def test_a_file_of_texts_alone_keeps_its_commas_and_its_empty_rows(tmp_path):
    texts = ["Good food, bad wine.", "Fine.", "Slow, cold, dear."]
    (tmp_path / "a.txt").write_text("\n".join([*texts, "", ""]))
    pd.DataFrame({"text": ["a", "", "b"]}).to_csv(tmp_path / "a.csv", index=False)
    for name, columns, read_as in (("a.txt", {"text": "#1"}, texts), ("a.csv", {}, ["a", "", "b"])):
        assert (
            RowReader(CLASSIFY.layout, columns).read(tmp_path / name, "prediction")["text"].tolist()
            == read_as
        )


def test_a_sheet_named_as_a_split_is_never_passed_over(tmp_path):
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        ROWS.rename(columns={"text": "Comment"}).to_excel(book, sheet_name="train")
        ROWS.to_excel(book, sheet_name="test")
    with pytest.raises(InputError, match="Save one alone"):
        read(tmp_path / "a.xlsx")


def test_a_class_of_minus_one_is_never_dropped_whole(tmp_path):
    ROWS.assign(label=[0, 1] * 30).to_csv(tmp_path / "train.csv")
    ROWS.assign(label=[-1, 1] * 30).to_csv(tmp_path / "dev.csv")
    with pytest.raises(InputError, match="--label validation:-1=CLASS"):
        read(tmp_path)


def test_no_value_is_no_class_and_neither_is_a_repeated_header(tmp_path):
    (file := tmp_path / "a.csv").write_bytes(ROWS.to_csv(index=False).encode("utf-8-sig") * 3)
    assert read(file).layout.classes == ("bad", "good")
    ROWS.assign(label=["good", "bad", "NA"] * 20).to_csv(file)
    with pytest.raises(InputError, match=r"add: --label NA=-$"):
        read(file)
    assert [sum(sizes(read(file, label={"NA": meaning}))) for meaning in ("-", "NA")] == [40, 60]


@pytest.mark.parametrize("columns", [["text", "label"], ["label", "text"]])
def test_lines_that_a_backslash_joins_are_refused(tmp_path, columns):
    rows = ROWS.replace("word3", "two\nlines")[columns]
    rows.to_csv(tmp_path / "a.tsv", sep="\t", quoting=csv.QUOTE_NONE, escapechar="\\", index=False)
    with pytest.raises(InputError, match=r"line 5: a .* next line"):
        read(tmp_path / "a.tsv")


def test_a_folder_is_read_by_its_plainest_names_and_its_shards_must_fit(tmp_path):
    (tmp_path / "data").mkdir()
    ROWS[:10].to_csv(tmp_path / "train_sample.csv")
    (tmp_path / "dev.xls").touch()
    first, second = (tmp_path / "data" / f"train-0000{number}-of-00002.csv" for number in (0, 1))
    ROWS[:30].to_csv(first, index=False)
    ROWS[30:].to_csv(second, index=False)
    dataset = read(tmp_path)
    assert sizes(dataset) == [51, 9] and dataset.readings["train"].passed_over == [
        "'dev.xls'",
        "'train_sample.csv'",
    ]
    ROWS[30:].rename(columns={"text": "sentence"}).to_csv(second, index=False)
    with pytest.raises(InputError, match="different columns"):
        read(tmp_path)
    second.rename(first.with_suffix(".tsv"))
    with pytest.raises(InputError, match="Keep one"):
        read(tmp_path)


def test_a_label_column_that_disagrees_with_the_gold_one_is_never_taken_for_it(tmp_path):
    ROWS.assign(gold_label=ROWS["label"].map({"good": 1, "bad": 0})).to_csv(file := tmp_path / "a.csv")
    assert read(file).layout.classes == ("bad", "good")
    ROWS.assign(gold_label=["good"] * 30 + ["bad"] * 30).to_csv(file)
    with pytest.raises(InputError, match="--column label=gold_label"):
        read(file)
    assert read(file, column={"label": "gold_label"}, folds=2).train["label"][:30].eq("good").all()


@pytest.mark.parametrize("columns", [["text", "label"], ["label", "text"]])
def test_a_text_of_several_lines_with_no_quotes_is_never_cut(tmp_path, columns):
    lines = ["\t".join(row) for row in [columns, *ROWS.replace("word3", "two\nlines")[columns].to_numpy()]]
    (tmp_path / "a.tsv").write_text("\n".join(lines))
    with pytest.raises(InputError, match="one field under a header of 2"):
        read(tmp_path / "a.tsv")


def test_declared_units_still_keep_a_premise_on_one_side(tmp_path):
    rows = pd.concat([ROWS] * 2).assign(text_pair=[f"claim{number}" for number in range(120)])
    # Each premise is under two sources, and twenty rows are too many for a unit that is found.
    rows.assign(source=[f"{n % 60 // 10}{n // 60}" for n in range(120)]).to_csv(
        tmp_path / "a.csv", index=False
    )
    dataset = read(tmp_path / "a.csv", fold_by=("source",))
    assert set(dataset.train["text"]).isdisjoint(dataset.evaluations["validation"]["text"])


@pytest.mark.parametrize("order", [("contradiction", "entailment", "neutral"), ACDA.layout.classes])
def test_pairs_whose_numbers_are_in_another_order_are_refused(tmp_path, pairs, order):
    rows = pairs.train[["premise", "hypothesis", "label"]]
    rows.assign(label=rows["label"].map(order.index)).to_csv(file := tmp_path / "a.csv")
    labels = {}
    if order != ACDA.layout.classes:
        with pytest.raises(InputError, match="--label 0=CLASS"):
            DataRequest.of(ACDA, str(file)).read()
        labels = {str(number): name for number, name in enumerate(order)}
    found = DataRequest.of(ACDA, str(file), label=labels, folds=2).read().train
    assert found["label"].tolist() == rows["label"].tolist()
