"""The layouts of public sets, in small made-up files, and tables for `classify`."""

import csv
import json
import shlex
from pathlib import Path

import pandas as pd
import pytest

from analysis.metrics.counts import NO_GROUP
from search_spaces import InputError
from tests.support import ACDA, CLASSIFY, MLACI
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import plan_of
from trainables.data import streaming
from trainables.data.fingerprints import fingerprint
from trainables.data.reader import RowReader
from trainables.data.request import DataRequest

CASES = Path(__file__).with_name("cases")
NLI = ["entailment", "neutral", "contradiction"]
FACTS = {"SUPPORTS": "entailment", "REFUTES": "contradiction", "NOT ENOUGH INFO": "neutral"}
E, N = "entailment", "non-entailment"
# The file, its system, --column, --label, and its labels.
READINGS = [
    ("unquoted.tsv", ACDA, {"premise": "sentence", "hypothesis": "question"}, {}, [E, E, N, E, N]),
    ("numbered_two_way.tsv", ACDA, {}, {"0": E, "1": N}, [E, N, E, N]),
    ("letters.jsonl", ACDA, {}, {}, NLI),
    (
        "verdict_words.jsonl",
        ACDA,
        {"premise": "evidence", "hypothesis": "claim"},
        FACTS,
        list(FACTS.values()),
    ),
    ("verdict_words.jsonl", CLASSIFY, {"text": "evidence", "text_pair": "claim"}, {}, list(FACTS)),
    ("contradictory.tsv", ACDA, {}, {}, ["contradiction", E, "neutral"]),
    ("one_condition_missing.csv", MLACI, {}, {}, [True, False, True]),
    ("translated.json", MLACI, {"syllogism": "syllogism_t"}, {}, [True, False]),
    (
        "groups_with_gaps.csv",
        CLASSIFY,
        {"text": "comment", "label": "gold", "group": "topic"},
        {},
        ["complaint", "praise"] * 3,
    ),
]


def grid_of(file):
    if file.suffix in (".json", ".jsonl"):
        frame = pd.read_json(file, lines=file.suffix == ".jsonl", dtype=False)
        return [list(frame.columns), *frame.to_numpy().tolist()]
    lines = file.read_text("utf-8").splitlines()
    return [line.split("\t") for line in lines] if file.suffix == ".tsv" else list(csv.reader(lines))


def saved_otherwise(file, folder):
    """With each separator and line ending, in upper-case headers; then as it is, but for its line endings."""
    header, *rows = grid_of(file)
    for number, (separator, ending) in enumerate(zip(",;\t|", ["\r\n", "\n", "\r", "\r\n"], strict=True)):
        with (folder / f"{file.stem}{number}.csv").open("w", newline="", encoding="utf-8") as saved:
            csv.writer(saved, delimiter=separator, lineterminator=ending).writerows(
                [[*map(str.upper, header)], *rows]
            )
        yield Path(saved.name)
    for ending in (b"\r\n", b"\r"):
        (folder / file.name).write_bytes(file.read_bytes().replace(b"\n", ending))
        yield folder / file.name


def read(file, system, columns=None, labels=None, purpose="evaluation"):
    reader = RowReader(system.layout, columns, labels)
    return reader.read(file, purpose), reader.reading("")


def table(tmp_path, rows, name="a.csv", header=("text", "label")):
    pd.DataFrame(rows, columns=header).to_csv(tmp_path / name, index=False)
    return tmp_path / name


@pytest.mark.parametrize(
    ("name", "system", "columns", "labels", "gold"), READINGS, ids=[r[0] for r in READINGS]
)
def test_each_layout_reads_rightly_however_it_is_saved(tmp_path, name, system, columns, labels, gold):
    rows, _ = read(CASES / name, system, columns, labels)
    assert rows["label"].tolist() == gold
    for file in saved_otherwise(CASES / name, tmp_path):
        assert read(file, system, columns, labels)[0].astype(str).equals(rows.astype(str))


def test_labels_in_another_letter_case_are_the_same(tmp_path):
    for name, system, columns, labels, gold in READINGS:
        header, *rows = grid_of(CASES / name)
        file = table(tmp_path, [[str(cell).swapcase() for cell in row] for row in rows], header=header)
        found = read(file, system, columns, labels)[0]["label"]
        assert [str(label).lower() for label in found] == [str(label).lower() for label in gold]


@pytest.mark.parametrize("separator", "\t|;")
def test_quotes_are_text_in_a_file_that_does_not_quote(tmp_path, separator):
    (tmp_path / "a.tsv").write_text((CASES / "unquoted.tsv").read_text().replace("\t", separator))
    rows, line = read(tmp_path / "a.tsv", *READINGS[0][1:3])
    assert rows["premise"].tolist() == [row[2] for row in grid_of(CASES / "unquoted.tsv")[1:]]
    assert 'each " is text' in line


@pytest.mark.parametrize(
    ("lines", "texts"),
    [
        ('"a\tx\nb"\ty', ['"a', 'b"']),
        ('"a"\tx\n5" b\ty', ['"a"', '5" b']),
        ('"a ""b"""\tx\nc\ty', ['a "b"', "c"]),
        ('"a"\tx\n"b"\ty', ["a", "b"]),
        ('"a\nb"\tx\nc\ty', ["a b", "c"]),
    ],
)
def test_a_tsv_is_read_by_whether_it_quotes(tmp_path, lines, texts):
    (tmp_path / "a.tsv").write_text(f"text\tlabel\n{lines}\n")
    assert read(tmp_path / "a.tsv", CLASSIFY)[0]["text"].tolist() == texts


@pytest.mark.parametrize("labels", [{}, {"0": "entailment"}, {"1": "entailment"}, {"0": "non-entailment"}])
def test_what_a_number_means_is_never_guessed(labels):
    with pytest.raises(InputError, match=r"--label [01]="):
        read(CASES / "numbered_two_way.tsv", ACDA, {}, labels)


def test_the_line_of_a_set_says_how_it_was_read():
    assert "the column 'syllogism_t' (it looks like a text)" in read(CASES / "translated.json", MLACI)[1]
    line = read(CASES / "one_condition_missing.csv", MLACI)[1]
    assert "3 rows" in line and "true 2, false 1" in line
    assert "no content effect or score, for lack of rows of the condition ii" in line
    rows, line = read(CASES / "groups_with_gaps.csv", *READINGS[-1][1:3])
    assert rows["category"].tolist()[3:] == ["food", NO_GROUP, NO_GROUP]
    assert "text from 'comment'" in line and "2 rows have no group" in line


def test_one_refusal_names_every_files_problems_and_its_options_mend_them(tmp_path, capsys):
    names = [
        "unquoted.tsv",
        "numbered_two_way.tsv",
        "letters.jsonl",
        "verdict_words.jsonl",
        "contradictory.tsv",
    ]
    command = ["ablate", "--system", "acda", "--variants", "erm", "--dry-run", "--out", tmp_path]
    command += [word for name in names for word in ("--eval", f"{name[:3]}={CASES / name}")]
    refusal = in_process(capsys, *command, status=2).err
    assert [name for name in names if name in refusal] == [names[0], names[1], names[3]]
    assert "'evidence', 'claim'" in refusal and "'SUPPORTS', 'REFUTES', 'NOT ENOUGH INFO'" in refusal
    options = shlex.split(refusal.rpartition("add: ")[2])
    options = [f"{word[:-5]}{FACTS[word[4:-6]]}" if word.endswith("=CLASS") else word for word in options]
    assert "5 unq, 4 num, 3 let, 3 ver, 3 con" in in_process(capsys, *command, *options).err


def test_a_hint_for_one_set_leaves_the_others_alone(tmp_path):
    sets = {"de": CASES / "translated.json", "en": CASES / "translated.json"}
    read = (
        DataRequest.of(MLACI, "generated", eval=sets, column={"de:syllogism": "syllogism_t"})
        .read()
        .evaluations
    )
    assert [read[name]["syllogism"][0][:5] for name in sets] == ["Alle ", "All o"]
    for renamed, message in (({"ge:syllogism": "x"}, "Unknown set"), ({"en:validity": "x"}, "no column 'x'")):
        with pytest.raises(InputError, match=message):
            DataRequest.of(MLACI, "generated", eval=sets, column=renamed).read()


def test_a_study_file_holds_hints_and_hub_sets(tmp_path):
    file = tmp_path / "study.toml"
    file.write_text(
        f'system = "acda"\nvariants = "erm"\n[eval]\nrte = "{CASES / "numbered_two_way.tsv"}"\n'
        '[column]\n"rte:id" = "idx"\n[label]\n"rte:0" = "entailment"\n"rte:1" = "non-entailment"\n'
    )
    assert plan_of(study=file, out=tmp_path).inputs.dataset.evaluations["rte"]["label"].tolist() == [
        E,
        N,
        E,
        N,
    ]
    file.write_text('[eval]\nrte = "nyu-mll/glue:rte"\n')
    assert plan_of(study=file, out=tmp_path).inputs.request.uses_the_hub


def test_score_needs_no_text(tmp_path, capsys):
    gold, predictions = CASES / "gold_without_text.json", CASES / "gold_without_text.predictions.json"
    for pair in [
        (gold, predictions),
        *zip(*(list(saved_otherwise(f, tmp_path)) for f in (gold, predictions)), strict=True),
    ]:
        scored = json.loads(in_process(capsys, "score", *pair, "--json").out)
        assert (scored["accuracy"], scored["content_effect"]) == (75, 50)


def test_score_takes_the_prediction_and_not_the_gold_label_beside_it(tmp_path, capsys):
    rows = [[1, "Yes!", "Yes!"], [2, "No!", "Maybe"], [3, "No!", "no!"], [4, "No!", "Yes!"]]
    file = table(tmp_path, rows, header=["key", "Answer", "pred"])
    scored = in_process(
        capsys, "score", file, file, "--column", "id=key", "--column", "label=Answer", "--json"
    )
    assert json.loads(scored.out)["accuracy"] == 50 and "'Maybe', so it counts as wrong" in scored.err


def test_score_refuses_where_it_may_have_taken_the_gold_label_for_the_prediction(tmp_path, capsys):
    file = table(tmp_path, [[1, "good", "bad"], [2, "bad", "good"]], header=["id", "label", "mine"])
    assert "may be in 'mine'" in in_process(capsys, "score", file, file, status=2).err
    told = in_process(capsys, "score", file, file, "--column", "predictions:label=mine", "--json")
    assert json.loads(told.out)["accuracy"] == 0


def test_score_on_hans_as_it_is_published(shared_data, capsys):
    files = [shared_data / "challenge" / name for name in ("hans.tsv.gz", "hans_bert_preds.txt")]
    scored = json.loads(
        in_process(capsys, "score", "--system", "acda", "--column", "id=pairID", *files, "--json").out
    )
    assert (round(scored["accuracy"], 2), round(scored["worst_group_accuracy"], 2)) == (54.80, 3.86)
    assert sum(name.startswith("accuracy_group_") for name in scored) == 6


def test_classes_are_as_spelt_and_minus_one_is_one(tmp_path):
    reader = RowReader(CLASSIFY.layout, labels={"-1": "-1"})
    rows = reader.read(table(tmp_path, enumerate(["Good", "-1", "good", "Good", "-", "2.0"])), "training")
    assert reader.layout.classes == ("-1", "2", "Good")
    assert rows["label"].tolist() == rows["condition"].tolist() == ["Good", "-1", "Good", "Good", "2"]


@pytest.mark.parametrize("labels", [[0, 1, 2], ["a", "b", "c"], [0, 1] * 9])
def test_minus_one_may_be_no_label(tmp_path, labels):
    file = table(tmp_path, enumerate([*labels, -1]))
    with pytest.raises(InputError, match=r"add: --label -1=-$"):
        read(file, CLASSIFY)
    assert [len(read(file, CLASSIFY, {}, {"-1": meaning})[0]) for meaning in ("-", "-1")] == [
        len(labels),
        len(labels) + 1,
    ]


def test_a_header_alone_has_no_rows(tmp_path):
    with pytest.raises(InputError, match="has no rows"):
        DataRequest.of(CLASSIFY, str(table(tmp_path, [], header=["text", "label", "split"]))).read()


def test_half_of_a_pair_is_never_taken_for_the_text():
    with pytest.raises(InputError, match="add: --column text=question --column text_pair=sentence"):
        read(CASES / "unquoted.tsv", CLASSIFY, purpose="training")
    assert (
        "text_pair" not in read(CASES / "unquoted.tsv", CLASSIFY, {"text": "sentence"}, purpose="training")[0]
    )


def test_classes_that_look_like_a_slip_are_joined_or_vouched_for(tmp_path):
    file = table(tmp_path, enumerate(["good.", "good", "good", "1", "-2"]))
    with pytest.raises(InputError, match=r"look alike: 'good', 'good.'.* add: --label good.=good$"):
        read(file, CLASSIFY)
    assert [read(file, CLASSIFY, {}, {"good.": to})[0]["label"].nunique() for to in ("good", "good.")] == [
        3,
        4,
    ]


def test_short_rows_do_not_merge_at_a_quote_and_one_column_is_not_guessed(tmp_path):
    (tmp_path / "a.tsv").write_text('text\tlabel\tnote\n"a\tx\nb"\ty\nc\tx\tseen\n')
    assert read(tmp_path / "a.tsv", CLASSIFY)[0]["text"].tolist() == ['"a', 'b"', "c"]
    (tmp_path / "a.tsv").write_text('id\ttext\tlabel\n1\t"a\nb"\tx\n2\tc\ty\n')
    assert read(tmp_path / "a.tsv", CLASSIFY)[0]["text"].tolist() == ["a b", "c"]
    (tmp_path / "a.tsv").write_text('syllogism\n"a\nb"\nc\n')
    with pytest.raises(InputError, match="one text or several"):
        read(tmp_path / "a.tsv", MLACI, purpose="prediction")


@pytest.mark.parametrize("classes", [[-1, 0, 1], [0, 1, 2], [0, 1, 3]])
def test_score_takes_numbered_classes_as_they_are(tmp_path, capsys, classes):
    gold = table(
        tmp_path, [[n, "t", label] for n, label in enumerate(classes)], header=["id", "text", "label"]
    )
    guesses = table(tmp_path, enumerate([classes[1], *classes[1:]]), "b.csv", ["id", "label"])
    assert json.loads(in_process(capsys, "score", gold, guesses, "--json").out)["accuracy"] == pytest.approx(
        200 / 3
    )


def test_score_matches_rows_by_their_order_only_when_told_to(tmp_path, capsys):
    gold = table(tmp_path, [[1, "good"], [0, "bad"]], header=["review_id", "label"])
    guesses = table(tmp_path, enumerate(["bad", "good"]), "b.csv", ["id", "label"])
    assert "--by-order" in in_process(capsys, "score", gold, guesses, status=2).err
    assert json.loads(in_process(capsys, "score", gold, guesses, "--by-order", "--json").out)["accuracy"] == 0
    by_id = in_process(capsys, "score", gold, guesses, "--column", "gold:id=review_id", "--json")
    assert "order" not in by_id.err and json.loads(by_id.out)["accuracy"] == 100


def test_a_quoted_header_outweighs_a_stray_quote(tmp_path):
    (tmp_path / "a.tsv").write_text('"text"\t"label"\n"a"\t"x"\n5" b\t"y"\n')
    assert read(tmp_path / "a.tsv", CLASSIFY)[0]["text"].tolist() == ["a", '5" b']


def test_rows_with_no_group_are_not_the_group_called_none(tmp_path):
    file = table(tmp_path, [["a", "x", "none"], ["b", "y", ""]], header=["text", "label", "group"])
    assert read(file, CLASSIFY)[0]["category"].tolist() == ["none", NO_GROUP]


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([0.5, 3.8, 2.25] * 9, "a number to regress"),
        (list(range(40)), "a number to regress"),
        (["a", "b", "a;b"] * 9, "lists of labels"),
        ([["a"], ["a", "b"]] * 9, "lists of labels"),
        ([0.5, 3.8, 2.25, "NA"] * 9, "a number to regress.*--label 0.5=0.5"),
        (["5%", "12%", "80%"] * 9, "a number to regress"),
        (["toxic", "clean", "toxic;insult"] * 9, "lists of labels"),
        (["('a',)", "('a', 'b')"] * 9, "lists of labels"),
        (["{a}", "{a, b}"] * 9, "lists of labels"),
        (["+", "-", "0"] * 9, "--label \\+=plus --label -=minus"),
        (["a"] * 9, "has 1 classes"),
        ([f"c{number}" for number in range(1001)], "2 to 1,000"),
        (["a", "b"] * 20 + ["rare"], "too few rows \\('rare' has 1"),
        (["a", "b", ""], "line 4: the label is empty"),
    ],
)
def test_a_label_column_that_is_no_set_of_classes_is_refused(tmp_path, labels, message):
    with pytest.raises(InputError, match=message):
        DataRequest.of(CLASSIFY, str(table(tmp_path, enumerate(labels)))).read()


@pytest.mark.parametrize(
    ("labels", "given", "classes"),
    [
        (["+", "-", "0"], {"+": "plus", "-": "minus"}, ["0", "minus", "plus"]),
        (["Arts", "Arts, crafts", "(not sure)"], {}, ["(not sure)", "Arts", "Arts, crafts"]),
        (["News", "News|World"], {"News": "News"}, ["News", "News|World"]),
        (["401.9", "250.01", "428.3"], {"401.9": "401.9"}, ["250.01", "401.9", "428.3"]),
        (["1", "2", "3", "other"], {}, ["1", "2", "3", "other"]),
    ],
)
def test_classes_that_only_resemble_those_are_read(tmp_path, labels, given, classes):
    dataset = DataRequest.of(CLASSIFY, str(table(tmp_path, enumerate(labels * 20))), label=given).read()
    assert sorted(dataset.train["label"].unique()) == classes


def test_a_misspelt_set_in_a_label_is_refused(tmp_path):
    extra = {"fever": table(tmp_path, [["a", "positive"], ["b", "negative"]])}
    with pytest.raises(InputError, match=r"set in --label 'fevr'.*fever"):
        DataRequest.of(CLASSIFY, "generated", eval=extra, label={"fevr:positive": "negative"}).read()


def test_a_class_that_only_an_evaluation_set_has_is_refused(tmp_path):
    extra = {"new": table(tmp_path, [["a", "positive"], ["b", "Mixed"]])}
    with pytest.raises(
        InputError, match=r"(?s)unknown label 'Mixed'.*'negative', 'positive'.*--label new:Mixed=CLASS"
    ):
        DataRequest.of(CLASSIFY, "generated", eval=extra).read()
    assert (
        len(
            DataRequest.of(CLASSIFY, "generated", eval=extra, label={"new:mixed": "-"})
            .read()
            .evaluations["new"]
        )
        == 1
    )


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "json", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize("ids", [None, range(5, 12), [*range(6), "x"]])
def test_a_file_in_chunks_is_the_file_whole(tmp_path, monkeypatch, suffix, ids):
    monkeypatch.setattr(streaming, "CHUNK_ROWS", 3)
    frame = pd.DataFrame({"premise": list("abcdefg"), "hypothesis": 'é "x"', "label": [0, 0, 0, 1, 1, 1, 2]})
    frame, file = frame.assign(id=ids) if ids else frame, tmp_path / f"a.{suffix}"
    if suffix == "parquet":
        (frame.set_index("id") if isinstance(ids, range) else frame.astype(str)).to_parquet(file)
    elif "json" in suffix:
        frame.to_json(file, orient="records", lines=suffix == "jsonl")
    elif suffix == "xlsx":
        frame.to_excel(file, index=False)
    else:
        frame.to_csv(file, index=False, sep="," if suffix == "csv" else "\t")
    chunks = list(streaming.RowStream(RowReader(ACDA.layout), file))
    whole = read(file, ACDA, purpose="prediction")[0]
    assert len(chunks) == 3 and pd.concat(chunks).to_dict("records") == whole.to_dict("records")


def test_an_id_repeated_in_a_later_chunk_is_refused_before_any_prediction(tmp_path, monkeypatch):
    monkeypatch.setattr(streaming, "CHUNK_ROWS", 2)
    file = table(tmp_path, [[name, "t"] for name in "abcdb"], header=["id", "text"])
    with pytest.raises(InputError, match="line 6: the id 'b' is repeated"):
        streaming.RowStream(RowReader(MLACI.layout, {"id": "id"}), file)
    assert not streaming.RowStream(RowReader(MLACI.layout), file).has_ids


def test_a_hub_data_set_has_configs_and_splits_of_its_own(tmp_path, monkeypatch):
    """A folder in the hub's layout stands in for the hub."""
    import datasets

    names = datasets.ClassLabel(names=["not_entailment", "entailment"])
    features = datasets.Features(
        sentence1=datasets.Value("string"), sentence2=datasets.Value("string"), label=names
    )
    for split, size in (("train_r1", 6), ("dev_r1", 4)):
        rows = {
            "sentence1": [f"{split} {n}" for n in range(size)],
            "sentence2": ["b"] * size,
            "label": [0, 1] * (size // 2),
        }
        datasets.Dataset.from_dict(rows, features).to_parquet(tmp_path / "set" / f"{split}.parquet")
    files = "".join(f"  - {{split: {name}, path: {name}.parquet}}\n" for name in ("train_r1", "dev_r1"))
    configs = "".join(f"- config_name: {name}\n  data_files:\n{files}" for name in ("rte", "other"))
    (tmp_path / "set" / "README.md").write_text(f"---\nconfigs:\n{configs}---\n")
    load = datasets.load_dataset
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(
        datasets,
        "load_dataset",
        lambda _, *config: load(str(tmp_path / "set"), *config, cache_dir=str(tmp_path)),
    )
    assert len(DataRequest.of(CLASSIFY, "some/set:rte:train_r1,dev_r1").read().train) == 6
    rte = (
        DataRequest.of(ACDA, "generated", eval={"rte": Path("some/set:rte:dev_r1")}).read().evaluations["rte"]
    )
    assert rte["label"].tolist() == [N, E, N, E]
    for source, message in (
        ("some/set", "some/set:CONFIG"),
        ("some/set:rte", "has train_r1, dev_r1"),
        ("some/set:rte:x", "Unknown split"),
    ):
        with pytest.raises(InputError, match=message):
            DataRequest.of(CLASSIFY, source).read()


@pytest.mark.parametrize(
    ("name", "system", "released"),
    [
        ("semeval/train.json", MLACI, "519b6a30561d41782980"),
        ("challenge/hans.tsv.gz", ACDA, "8d7d2dafeeb2cfc44fd4"),
        ("formats/cad_quoted.tsv", ACDA, "48bfb483b3666894b175"),
        ("formats/glue_mnli_unbalanced_quotes.tsv", ACDA, "84f3454e791120387b9f"),
        ("formats/snli_original.jsonl", ACDA, "25ed88fe00c50c03a398"),
    ],
)
def test_public_files_keep_their_released_fingerprints(shared_data, name, system, released):
    assert fingerprint(read(shared_data / name, system)[0]) == released
