"""Files that invite a confident wrong answer."""

import json
import subprocess
import sys

import pandas as pd
import pytest

from analysis.report.prose.conclusion import conclusion
from analysis.report.prose.reservations import truncated_shares
from search_spaces import InputError
from tests.support import CLASSIFY, ROOT
from tests.tuner.as_a_user import environment, in_process
from tests.tuner.pretend import plan_of
from tests.tuner.without_ray import study
from trainables.data.reader import RowReader

pytestmark = pytest.mark.slow

TRAPS = ROOT / "tests" / "cases" / "traps"


def read(name):
    return RowReader(CLASSIFY.layout).read(TRAPS / name, "training")


@pytest.fixture
def options(tmp_path):
    return {"system": "classify", "variants": "erm", "seeds": "1", "out": tmp_path / "runs"}


@pytest.mark.parametrize(
    ("name", "folds", "judged"), [("copies", None, "validation"), ("case_copies", 2, "held_out")]
)
def test_arbitrary_labels_of_copied_texts_cannot_be_learnt(options, name, folds, judged):
    options |= {"variants": "erm,fast", "own_variants": {"fast": {"learning_rate": 0.002}}, "seeds": "1-3"}
    done = study(**options, data=TRAPS / f"{name}.csv", folds=folds, keep_models="none")
    results = done["results"]
    assert done["data"]["held_out" if folds else "train"]["units"] <= 60
    assert not results.study.data.overlaps and "better" not in {each["verdict"] for each in done["verdicts"]}
    assert results.scored(judged)["accuracy"].mean() < 65


def test_a_sample_has_every_class_and_group_and_its_own_counts(options):
    plan = plan_of(**options, data=TRAPS / "rare.csv", set={"max_train_examples": 100})
    train, rows = plan.facts["train"], read("rare.csv")
    assert train.rows == sum(train.labels.values()) == sum(train.groups.values()) == 100
    assert set(train.labels) == set(rows["label"]) > {"refund"}
    assert set(train.groups) == set(rows["category"]) > {"book"}
    assert (
        study(**options, data=TRAPS / "rare.csv", set={"max_train_examples": 100})["runs"][0][
            "train_examples"
        ]
        == 100
    )


def test_a_model_remembers_its_headers(options, tmp_path, capsys):
    file, settings = TRAPS / "review_and_text.csv", {"epochs": 8, "learning_rate": 0.001}
    (run,) = study(**options, data=file, column={"text": "Review"}, set=settings)["runs"]
    in_process(capsys, "predict", run["model"], file, "--output", tmp_path / "a.csv")
    assert json.loads(in_process(capsys, "score", file, tmp_path / "a.csv", "--json").out)["accuracy"] > 95


def test_two_numbers_of_nli_are_never_guessed(capsys):
    files = (TRAPS / "nli12.csv", TRAPS / "nli12_perfect.json")
    command = ["score", "--system", "acda", *files, "--by-order", "--json"]
    assert "only the labels 1 and 2" in in_process(capsys, *command, status=2).err
    told = in_process(capsys, *command, "--label", "gold:1=entailment", "--label", "gold:2=contradiction")
    assert json.loads(told.out)["accuracy"] == 100


def test_a_script_that_the_tokenizer_lacks_is_refused_before_any_run(tmp_path, capsys):
    command = ["ablate", "--system", "classify", "--data", TRAPS / "amharic.csv", "--out", tmp_path / "runs"]
    refusal = in_process(capsys, *command, status=2).err
    assert "xlm-roberta" in refusal and "Starting Ray" not in refusal


def test_the_length_fits_the_texts(options):
    lengths = [
        plan_of(**options, data=TRAPS / name).points[0].config.max_length
        for name in ("rare.csv", "preamble.csv")
    ]
    assert lengths[0] == 128 < lengths[1] <= 512
    done = study(**options, data=TRAPS / "preamble.csv", set={"epochs": 1})
    assert {share for _, share in truncated_shares(done["results"])} == {0}


def test_runs_that_learnt_nothing_are_never_equivalent(options):
    options |= {"variants": "erm,balanced,focal", "seeds": "1-3", "set": {"max_length": 16}, "margin": 49}
    done = study(**options, data=TRAPS / "preamble.csv")
    assert done["verdicts"] and "equivalent" not in {each["verdict"] for each in done["verdicts"]}
    assert "No model is fit to use." in " ".join(conclusion(done["results"]))


def test_numbers_are_one_class_or_group_only_where_they_are_equal():
    assert read("label_thousand.csv")["label"].nunique() == 4
    assert set(read("group_floats.csv")["category"]) == {"1", "2"}


def test_bytes_are_utf_8_and_half_an_emoji_is_read():
    assert read("bytes.parquet")["text"][0].startswith("Café")
    assert read("surrogate.jsonl")["text"].str.contains("\N{REPLACEMENT CHARACTER}").sum() == 1


def test_stray_quotes_are_refused_and_a_text_of_several_lines_is_read(tmp_path):
    with pytest.raises(InputError, match="line 2: a quoted field runs on"):
        read("quote.csv")
    pd.DataFrame({"text": ["Good, and cheap.\nBad, at times.", "b"], "label": ["x", "y"]}).to_csv(
        tmp_path / "a.csv"
    )
    assert len(read(tmp_path / "a.csv")) == 2


def test_two_sheets_with_tables_are_refused():
    with pytest.raises(InputError, match="Save one alone"):
        read("two_sheets.xlsx")


@pytest.mark.parametrize(
    ("name", "said"), [("stray_cell.xlsx", "rows"), ("unpacks_to_7gb.parquet", "limit of")]
)
def test_a_small_file_cannot_fill_the_memory(name, said):
    program = f"""
from pathlib import Path
from search_spaces import InputError, classify
from trainables.data.reader import RowReader
try:
    print(len(RowReader(classify.SYSTEM.layout).read(Path({str(TRAPS / name)!r}), "training")), "rows")
except InputError as error:
    print(error)
print(Path("/proc/self/status").read_text().partition("VmHWM:")[2].split()[0])
"""
    if sys.platform != "linux":
        pytest.skip("it reads the peak memory from /proc")
    done = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, env=environment(), check=True
    )
    outcome, kilobytes = done.stdout.splitlines()
    assert said in outcome and int(kilobytes) < 1_000_000


def test_escape_codes_are_shown_as_text(options, tmp_path, capsys):
    file = TRAPS / "escapes.csv"
    (run,) = study(**options, data=file, column={"text": "the text"}, set={"max_train_examples": 32})["runs"]
    said = "".join(capsys.readouterr())
    for command in (
        ["predict", run["model"], file, "--output", tmp_path / "a.csv"],
        ["score", file, tmp_path / "a.csv"],
        ["status", "--out", options["out"]],
    ):
        said += "".join(in_process(capsys, *command))
    assert "\x1b" not in said and "\\x1b" in said
    assert not pd.read_csv(tmp_path / "a.csv", dtype=str).stack().str.startswith("=").any()
