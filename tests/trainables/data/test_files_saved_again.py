"""Tables that are right in one file, and would be misread by a rule made for another."""

import csv

import pandas as pd
import pytest

from search_spaces import InputError
from tests.support import CLASSIFY
from trainables.data.reader import RowReader
from trainables.data.units import find_units


@pytest.mark.parametrize("quoting", [csv.QUOTE_NONE, csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC])
def test_a_tsv_with_parse_columns_has_the_same_rows_however_it_is_quoted(tmp_path, quoting):
    texts = ['"Stop', 'He said "go".', "Plain."]
    rows = pd.DataFrame({"sentence1_binary_parse": "( x )", "sentence1": texts, "sentence2": "A b."})
    unquoted = {"quotechar": None} if quoting == csv.QUOTE_NONE else {}
    rows.assign(gold_label=["a", "b", "-"]).to_csv(
        tmp_path / "t.tsv", sep="\t", index=False, quoting=quoting, **unquoted
    )
    read = RowReader(CLASSIFY.layout).read(tmp_path / "t.tsv", "training")
    assert (read["text"].tolist(), read["label"].tolist()) == (texts[:2], ["a", "b"])


def test_ranges_for_stars_do_not_make_one_class_of_zeros_and_ones(tmp_path):
    pd.DataFrame({"text": ["x", "y"], "label": [0, 1]}).to_csv(tmp_path / "t.csv", index=False)
    layout = CLASSIFY.layout.shaped({"classes": ["neg", "pos"], "texts": ["text"]})
    with pytest.raises(InputError, match="make them all 'neg'"):
        RowReader(layout, labels={">=4": "pos", "<=2": "neg"}).read(tmp_path / "t.csv", "evaluation")


def test_pairs_that_share_a_text_are_one_unit_whichever_text_it_is():
    pairs = pd.DataFrame(
        {"evidence": [f"e{row // 3}" for row in range(90)], "claim": map("c{}".format, range(90))}
    )
    assert find_units(pairs).max() == find_units(pairs[["claim", "evidence"]]).max() == 29
