"""Data as people keep it. Unless a test says otherwise, a file is 12 good rows and 12 bad ones."""

import csv
import json
import shlex

import datasets
import pandas as pd
import pytest

from analysis.report.prose.conclusion import conclusion
from analysis.report.tables.main import main_table
from analysis.report.tables.metrics import metrics_table, seeds_table
from search_spaces import InputError
from tests.support import CLASSIFY, ROOT
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import plan_of, pretend
from tests.tuner.without_ray import study
from trainables.data.request import DataRequest
from tuner.api import run_study

pytestmark = pytest.mark.slow

CASES = ROOT / "tests" / "cases" / "layouts"
NESTED = {"text": "data.text", "label": "annotations.0.result.0.value.choices.0"}
RANGES = {">=0.5": "good", "<0.5": "bad"}
# The options of each case that is one file.
FILES = {
    "accept_reject.jsonl": {},
    "class_folders": {},
    "no_header.tsv": {"column": {"text": "#4", "label": "#2"}, "label": {"0": "bad", "1": "good"}},
    "no_header_quoted.csv": {"column": {"text": "#3", "label": "#1"}, "label": {"1": "bad", "2": "good"}},
    "no_header_no_suffix": {"column": {"text": "#2", "label": "#1"}},
    "latin1.csv": {"encoding": "cp1252", "column": {"text": "v2", "label": "v1"}},
    "some_empty_texts.csv": {},
    "some_empty_labels.csv": {},
    "repeated_ids.csv": {},
    "label_named_category.csv": {"column": {"label": "category"}},
    "fraction_label.csv": {"column": {"text": "comment", "label": "share"}, "label": RANGES},
    "one_item_lists.jsonl": {},
    "nested_export.json": {"column": NESTED},
}


def read(source, **options):
    return DataRequest.of(CLASSIFY, str(CASES / source), **options).read()


def all_rows(dataset):
    return pd.concat(rows.rows for rows in dataset.sets.values())


def good_texts(rows):
    return rows["label"].isin(["good", "1"]).tolist()


@pytest.fixture
def dry_run(capsys, tmp_path):
    def dry_run(source, *options, status=0):
        command = ["ablate", "--system", "classify", "--data", CASES / source, "--variants", "erm", *options]
        output = in_process(
            capsys, *command, "--dry-run", "--json", "--out", tmp_path / "runs", status=status
        )
        return output.err if status else json.loads(output.out)["data"]

    return dry_run


@pytest.mark.parametrize("name", FILES)
def test_each_file_is_its_24_rows(name):
    rows = all_rows(read(name, **FILES[name]))
    assert len(rows) == 24
    if name != "accept_reject.jsonl":
        assert good_texts(rows) == rows["text"].str.contains("works well").tolist()


@pytest.mark.parametrize("name", [name for name in (*FILES, "split_column.csv") if name.endswith("sv")])
@pytest.mark.parametrize(("separator", "ending"), [(";", "\r\n"), ("\t", "\r"), (",", "\r\n")])
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_a_file_saved_again_by_a_spreadsheet_is_the_same(tmp_path, name, separator, ending, quoting):
    options = FILES.get(name, {})
    lines = (CASES / name).read_text(options.get("encoding", "utf-8")).splitlines()
    grid = list(csv.reader(lines, delimiter=max("\t;,", key=lines[0].count)))
    with (tmp_path / "a.csv").open("w", newline="", encoding="utf-8-sig") as file:
        csv.writer(file, delimiter=separator, lineterminator=ending, quoting=quoting).writerows([*grid, []])
    pd.DataFrame(grid).to_excel(tmp_path / "a.xlsx", header=False, index=False)
    clean = all_rows(read(name, **options))
    for saved in ("a.csv", "a.xlsx"):
        assert all_rows(read(tmp_path / saved, **options | {"encoding": "utf-8"})).equals(clean)


@pytest.mark.parametrize("name", ["split_column.csv", "hub_shards", "prefixed_splits", "saved_to_disk"])
def test_the_users_three_splits_are_kept(name, dry_run):
    sets = read(name, test=True).sets
    assert {name: len(rows) for name, rows in sets.items()} == {"train": 24, "validation": 12, "test": 12}
    assert not set(sets["train"].rows["text"]) & set(sets["test"].rows["text"])
    data = dry_run(name)
    assert [each["rows"] for each in data.values()] == [24, 12] and "--test" in data["train"]["reading"]


def test_eval_is_validation():
    assert [len(rows) for rows in read("eval_is_validation").sets.values()] == [24, 12]


def test_each_parquet_file_has_its_own_class_names():
    for rows in read("parquet_class_names", test=True).sets.values():
        assert good_texts(rows.rows) == rows.rows["text"].str.contains("works well|glad").tolist()


def test_a_missing_group_is_named_wherever_the_worst_group_is(tmp_path):
    options = {
        "system": "classify",
        "variants": "erm,balanced",
        "metric": "worst_group_accuracy",
        "test": True,
    }
    done = pretend(plan_of(**options, data=CASES / "group_missing_from_test", out=tmp_path))
    assert [each["rows"] for each in done["data"].values()] == [24, 12, 9]
    assert done["data"]["validation"]["missing_groups"] == ["bad × east", "good × east"]
    assert done["data"]["test"]["missing_groups"] == ["bad × east", "good × east", "good × south"]
    results = done["results"]
    tables = (main_table(results), metrics_table(results, "test"), seeds_table(results))
    for notes in (conclusion(results), *(table.notes for table in tables)):
        assert "test has no rows of bad × east, good × east and good × south" in " ".join(notes)


def test_a_column_that_is_passed_over_is_named(dry_run):
    assert dry_run("accept_reject.jsonl")["train"]["passed_over"] == ["the column 'answer'"]


@pytest.mark.parametrize(
    ("name", "offered"),
    [
        ("no_header.tsv", ["text=#4", "label=#2"]),
        ("no_header_quoted.csv", ["text=#3", "label=#1"]),
        ("no_header_no_suffix", ["text=#2", "label=#1"]),
        ("label_named_category.csv", ["label=category"]),
        ("nested_export.json", [f"{name}={header}" for name, header in NESTED.items()]),
        ("latin1.csv", ["cp1252", "text=v2", "label=v1"]),
        ("fraction_label.csv", ["text=comment", "label=share", ">=0.5=high", "<0.5=low"]),
    ],
)
def test_a_refusal_offers_the_options_that_read_the_file(dry_run, name, offered):
    options = []
    while len(options) < 2 * len(offered):
        refusal = dry_run(name, *options, status=2)
        assert ("has no header" in refusal) == name.startswith("no_header")
        options += shlex.split(refusal.rpartition("add: ")[2])
    assert options[1::2] == offered
    assert sum(each["rows"] for each in dry_run(name, *options).values()) == 24


def test_another_encoding_keeps_its_letters():
    texts = all_rows(read("latin1.csv", **FILES["latin1.csv"]))["text"]
    assert (texts.str.contains("£") & texts.str.contains("é")).sum() == 3


@pytest.mark.parametrize("column", ["text", "label"])
def test_a_few_empty_rows_are_dropped_aloud_and_many_are_refused(dry_run, tmp_path, column):
    name = f"some_empty_{column}s.csv"
    train = dry_run(name)["train"]
    assert train["dropped"] == {f"empty {column}": 2} and "dropped 2 rows" in train["reading"]
    rows = pd.read_csv(CASES / name)
    rows.loc[rows[column].dropna().index[0], column] = ""
    rows.to_csv(tmp_path / name, index=False)
    assert "3 of 26" in dry_run(tmp_path / name, status=2)


@pytest.mark.parametrize("suffix", ["csv", "json", "jsonl"])
def test_predict_passes_over_an_empty_text_and_score_finds_the_rows_again(small, tmp_path, capsys, suffix):
    gold, output = CASES / "some_empty_texts.csv", tmp_path / f"labels.{suffix}"
    (run,) = study(**small | {"data": gold}, variants="erm")["runs"]
    assert "2 of 26" in in_process(capsys, "predict", run["model"], gold, "--output", output).err
    found = pd.read_csv(output) if suffix == "csv" else pd.read_json(output, lines=suffix == "jsonl")
    rows = pd.read_csv(gold, na_values=" ")
    assert found["label"].isna().tolist() == rows["text"].isna().tolist()
    rows[::-1].to_csv(tmp_path / "reversed.csv", index=False)
    rows.assign(label=rows["label"].where(rows.index < 7, "bad")).sample(frac=1, random_state=0).to_csv(
        tmp_path / "other.csv", index=False
    )
    for file in (gold, tmp_path / "reversed.csv", tmp_path / "other.csv"):
        both = pd.read_csv(file, na_values=" ").dropna().merge(found, on="text")
        scored = json.loads(in_process(capsys, "score", file, output, "--json").out)
        assert scored["accuracy"] == pytest.approx(100 * (both["label_x"] == both["label_y"]).mean())


def test_a_long_text_is_cut_like_any_other(small):
    rows = all_rows(read("one_long_text.csv"))
    assert len(rows) == 25 and rows["text"].str.len().max() > 21_000
    assert study(**small | {"data": CASES / "one_long_text.csv"}, variants="erm")["trained"] == 1


def test_repeated_ids_are_refused_only_where_the_user_named_them(dry_run):
    assert "so it is not the id" in dry_run("repeated_ids.csv")["train"]["reading"]
    assert "the id '0' is repeated" in dry_run("repeated_ids.csv", "--column", "id=id", status=2)


def test_a_group_may_cross_two_columns():
    rows = all_rows(read("two_group_columns.csv", column={"group": "region,channel"}))
    assert rows.groupby(["label", "category"]).size().tolist() == [6] * 8


def test_an_unlabelled_test_set_is_for_predict(dry_run):
    assert "predict" in dry_run("unlabelled_test", "--column", "label=target", "--test", status=2)
    assert "test" not in dry_run("unlabelled_test", "--column", "label=target")


def test_any_other_layout_comes_in_as_data_frames(dry_run, tmp_path):
    assert "pass the data frame" in dry_run("splits_in_one.json", status=2)
    splits = json.loads((CASES / "splits_in_one.json").read_text())
    frames = {name: pd.DataFrame(rows, columns=["text", "label"]) for name, rows in splits.items()}
    options = {"system": "classify", "variants": "erm", "dry_run": True, "out": tmp_path / "runs"}
    extra = {"more": datasets.Dataset.from_pandas(frames["test"][:5])}
    data = run_study(**options, data=frames, test=True, eval=extra).summary["data"]
    assert [each["rows"] for each in data.values()] == [24, 12, 12, 5]
    assert (
        sum(each["rows"] for each in run_study(**options, data=frames["train"]).summary["data"].values())
        == 24
    )
    with pytest.raises(InputError, match="split in data 'trian'"):
        run_study(**options, data={"trian": frames["train"]})
