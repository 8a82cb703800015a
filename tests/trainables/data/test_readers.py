import csv
import gzip
import io
import json

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_spaces import InputError
from tests.support import ACDA, MLACI
from trainables.data.facts import overlaps
from trainables.data.fingerprints import content_fingerprint
from trainables.data.formats import files
from trainables.data.formats.delimited import SEPARATORS
from trainables.data.reader import RowReader
from trainables.data.request import DataRequest

HEADER = ["id", "syllogism", "validity", "plausibility"]
ROWS = [
    ["007", 'All "cafés" are shops; so, yes.', True, True],
    ["008", "NA", True, False],
    ["x", "None", False, True],
    ["1e3", "=1+1", False, False],
]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def delimited(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def workbook(*sheets):
    content = io.BytesIO()
    with pd.ExcelWriter(content) as book:
        for number, rows in enumerate(sheets):
            pd.DataFrame(map(pd.Series, rows)).to_excel(
                book, sheet_name=f"s{number}", header=False, index=False
            )
            for cell in (cell for row in book.sheets[f"s{number}"].iter_rows() for cell in row):
                cell.data_type = "s" if cell.data_type == "f" else cell.data_type
    return content.getvalue()


def read(tmp_path, name, content, purpose="training", system=MLACI, **renamed):
    (tmp_path / "my data").mkdir(exist_ok=True)
    (tmp_path / "my data" / name).write_bytes(content)
    return RowReader(system.layout, renamed).read(tmp_path / "my data" / name, purpose)


SPELT = [[*row[:2], " Valid " if row[2] else "NO", "1.0" if row[3] else "FALSE"] for row in ROWS]
SAVED = {
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)).encode(),
    "mac.jsonl": "\r".join(map(json.dumps, RECORDS)).encode(),
    "lines.json": "\n".join(map(json.dumps, RECORDS)).encode(),
    "packed.JSON.gz": gzip.compress(json.dumps(RECORDS, indent=2).encode("utf-8-sig")),
    "excel.csv": b"\xef\xbb\xbf" + delimited([HEADER, *ROWS], delimiter=";"),
    "titled.csv": delimited(
        [["Syllogism", ""], [], [f" {name.upper()} " for name in HEADER], *SPELT, [""] * 4]
    ),
    "mac.tsv": delimited([HEADER, *ROWS], delimiter="\t", lineterminator="\r"),
    "decomposed.csv": delimited([HEADER, *ROWS]).replace("é".encode(), "e\u0301".encode()),
    "indexed.csv": pd.DataFrame(RECORDS).to_csv().encode(),
    "indexed.parquet": pd.DataFrame(RECORDS).set_index("id").to_parquet(),
    "table.parquet": pd.DataFrame(RECORDS).to_parquet(),
    "book.xlsx": workbook([["Notes"]], [["My study"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them_read_like_the_clean_one(tmp_path, name):
    rows = read(tmp_path, name, SAVED[name])
    assert rows.drop(columns="condition").to_numpy().tolist() == ROWS
    assert rows["condition"].tolist() == ["pv", "iv", "pi", "ii"]


@given(
    st.lists(
        st.text(
            st.characters(categories=["L", "N", "P", "S", "Zs"]) | st.sampled_from('",;\n|'), min_size=1
        ).filter(str.strip),
        min_size=4,
        max_size=4,
    ),
    st.sampled_from(SEPARATORS),
    st.sampled_from(["\n", "\r\n"]),
    st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
)
def test_any_text_survives_any_separator(tmp_path, texts, separator, ending, quoting):
    rows = [[row[0], text, *row[2:]] for row, text in zip(ROWS, texts, strict=True)]
    clean = read(
        tmp_path, "a.json", json.dumps([dict(zip(HEADER, row, strict=True)) for row in rows]).encode()
    )
    saved = delimited([HEADER, *rows], delimiter=separator, lineterminator=ending, quoting=quoting)
    assert content_fingerprint(read(tmp_path, "a.csv", saved)) == content_fingerprint(clean)


@given(st.sampled_from(sorted(SAVED)), st.integers(0, 400), st.binary(max_size=6), st.integers(0, 30))
def test_a_damaged_file_gives_rows_or_a_message_that_names_it(tmp_path, name, place, noise, cut):
    try:
        rows = read(tmp_path, name, SAVED[name][:place] + noise + SAVED[name][place + cut :])
    except InputError as error:
        assert name in str(error)
    else:
        assert len(rows) == 4


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.csv", delimited([HEADER, *ROWS]).decode().encode("cp1252"), "not UTF-8"),
        ("a.csv", delimited([HEADER, *ROWS, ["9", "t", "maybe", 1]]), "line 6: unknown validity 'maybe'"),
        ("a.csv", delimited([HEADER, *ROWS, ["9", " ", 1, 1]]), "line 6: the syllogism is empty"),
        (
            "a.csv",
            delimited([HEADER, *ROWS, *([number, " ", 1, 1] for number in range(90, 93))]),
            r"line 6: the syllogism is empty\. .* 3 of 7\. See also lines 7, 8\.$",
        ),
        (
            "a.csv",
            delimited([HEADER, *ROWS, *([number, "t", "", 1] for number in range(90, 990))]),
            "line 6: the validity is empty.* See also lines 7, .* 16, …",
        ),
        ("a.csv", delimited([HEADER, *ROWS, ["9", "t" * 1_000_001, 1, 1]]), "limit of 1,000,000"),
        ("a.csv", delimited([HEADER, *ROWS[:3]]), "no rows for the condition ii"),
        ("a.csv", delimited([HEADER]) + b"1,so, then,1,1", "line 2: 5 fields under a header of 4"),
        ("a.csv", delimited([HEADER]) + b'1,"open,1,1\n2,t,1,1', "line 2.*must end with one"),
        (
            "a.csv",
            delimited([["argument", "validity"], ["t", 1]]),
            "--column syllogism=HEADER --column plausibility=HEADER",
        ),
        ("a.json", b'[{"id": 1},\n oops]', "line 2: not valid JSON"),
        ("a.json", b"[1]", "item 1: expected an object"),
        ("a.json", b"", "is empty"),
        ("a.tsv", b'syllogism\tvalidity\n"So.\t1\nNo."\t0\t', "line 2: a quoted field runs on"),
        ("a.xlsx", workbook([HEADER, *ROWS], [HEADER, *ROWS]), "Save one alone"),
        ("a.docx", b"", "must end in"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_bad_files_are_refused_with_the_cause(tmp_path, name, content, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, name, content)


def test_a_file_that_unpacks_past_the_limit_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_FILE_BYTES", 1000)
    with pytest.raises(InputError, match="more than the limit"):
        read(tmp_path, "a.csv.gz", gzip.compress(b" " * 5000))


def test_other_column_names(tmp_path):
    rows = read(tmp_path, "a.csv", delimited([["id", "My Text", *HEADER[2:]], *ROWS]), syllogism="my text")
    assert rows["syllogism"][1] == "NA"
    with pytest.raises(InputError, match="no column 'corected'"):
        read(tmp_path, "a.csv", delimited([HEADER, *ROWS]), validity="corected")


def test_glue_has_no_quoting_and_its_gold_label_comes_last(tmp_path):
    header = "index\tsentence1_binary_parse\tsentence1\tsentence2\tlabel1\tgold_label\n"
    content = (
        header
        + '0\t()\t"Hi\tho"\tneutral\tentailment\n1\t()\ta\tb\tneutral\tneutral\tneutral\tcontradiction\n'
    )
    rows = read(tmp_path, "dev.tsv", content.encode(), "evaluation", ACDA)
    assert rows[["premise", "label"]].to_numpy().tolist() == [['"Hi', "entailment"], ["a", "contradiction"]]


def test_two_numeric_labels_are_ambiguous(tmp_path):
    with pytest.raises(InputError, match="only the labels 0 and 1"):
        read(tmp_path, "a.csv", b"premise,hypothesis,label\na,b,0.0\nc,d,1", "evaluation", ACDA)


@pytest.mark.parametrize(
    ("name", "size", "quotes"),
    [
        ("snli_original.jsonl", 490, None),
        ("glue_snli.tsv", 48, None),
        ("glue_mnli_leading_quote.tsv", 48, '"'),
        ("glue_mnli_unbalanced_quotes.tsv", 48, '"'),
        ("cad_quoted.tsv", 1000, '"'),
    ],
)
def test_distributed_files(shared_data, name, size, quotes):
    rows = RowReader(ACDA.layout).read(shared_data / "formats" / name, "training")
    text = " ".join([*rows["premise"], *rows["hypothesis"]])
    assert len(rows) == size and '""' not in text and (quotes or "") in text


@pytest.mark.parametrize(
    ("source", "splits"),
    [("snli", ["validation", "test"]), ("mnli", ["validation_matched", "validation_mismatched"])],
)
def test_hub_data_sets_load_from_parquet_with_the_hubs_schema(tmp_path, monkeypatch, source, splits):
    import datasets

    features = datasets.Features(
        premise=datasets.Value("string"),
        hypothesis=datasets.Value("string"),
        label=datasets.ClassLabel(names=list(ACDA.layout.classes)),
    )
    files = {split: str(tmp_path / f"{split}.parquet") for split in ["train", *splits]}
    for file in files.values():
        datasets.Dataset.from_dict(
            {"premise": list("abcd"), "hypothesis": list("efgh"), "label": [2, -1, 0, 1]}, features
        ).to_parquet(file)
    asked, load = [], datasets.load_dataset
    monkeypatch.setattr(datasets.config, "HF_HUB_OFFLINE", True)
    monkeypatch.setattr(
        datasets,
        "load_dataset",
        lambda name: asked.append(name) or load("parquet", data_files=files, cache_dir=tmp_path),
    )
    dataset = DataRequest.of(ACDA, source).read()
    assert asked == [{"snli": "stanfordnlp/snli", "mnli": "nyu-mll/multi_nli"}[source]]
    assert list(dataset.evaluations) == ["validation", *["mismatched"] * (source == "mnli")]
    assert dataset.train[["id", "label"]].to_numpy().tolist() == [
        [0, "contradiction"],
        [2, "entailment"],
        [3, "neutral"],
    ]
    assert dataset.readings["train"].dropped == {"no gold label": 1}
    assert overlaps(dataset, "train")["validation"] == 3


def test_a_folders_test_split_is_read_only_when_asked_for(tmp_path):
    for name in ("train", "dev", "test"):
        (tmp_path / f"{name}.json").write_text(json.dumps(RECORDS))
    assert list(DataRequest.of(MLACI, str(tmp_path)).read().evaluations) == ["validation"]
    assert list(DataRequest.of(MLACI, str(tmp_path), test=True).read().evaluations) == [
        "validation",
        "test",
    ]
    (tmp_path / "train.csv").write_text("")
    with pytest.raises(InputError, match="Keep one"):
        DataRequest.of(MLACI, str(tmp_path)).read()
