"""What an audit finds in rows whose shortcuts are known."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from analysis.shortcuts.cues import Texts
from analysis.shortcuts.search import search
from analysis.shortcuts.words import Words, spaced
from benchmarks.audit import pairs, share_with_a_finding
from trainables.data.units import find_units


def noise(count, seed=0, share=0.5):
    rng = np.random.default_rng(seed)
    texts = [" ".join(f"w{word}" for word in row) for row in rng.integers(150, size=(count, 8))]
    return pd.DataFrame({"text": texts, "label": np.where(rng.random(count) < share, "yes", "no")})


def found_in(rows):
    names = [name for name in rows if name not in ("label", "category")]
    return search(Texts(rows, names), find_units(rows[names]), ["category"]).findings


def test_a_planted_phrase_is_one_finding_with_the_z_of_the_formula():
    rows = noise(1_000)
    chosen = [*rows.index[rows["label"] == "yes"][:170], *rows.index[rows["label"] == "no"][:30]]
    rows.loc[chosen, "text"] += " Blue moon!"
    first, *others = found_in(rows)
    base = (rows["label"] == "yes").mean()
    assert (first.feature, first.label, first.rows, first.share) == ("blue", "yes", 200, 0.85)
    assert first.z == pytest.approx((0.85 - base) / np.sqrt(base * (1 - base) / 200))
    assert {'"moon"', '"blue moon"'} <= set(first.also) and first.rule == "blue=words:blue" and not others


def test_copies_of_one_row_are_one_piece_of_evidence():
    copies = pd.DataFrame({"text": ["buy cheap pills now"] * 200, "label": "yes"})
    assert found_in(pd.concat([noise(500), copies], ignore_index=True)) == []


def test_a_finding_never_points_to_a_label_that_is_rarer_in_its_rows():
    rows = noise(1_000)
    rows.loc[rows.index[rows["label"] == "yes"][:80], "text"] += " paid"
    copies = pd.DataFrame({"text": ["they paid us"] * 120, "label": "no"})
    assert [each.feature for each in found_in(rows)] == ["paid"]
    assert "paid" not in [each.feature for each in found_in(pd.concat([rows, copies], ignore_index=True))]


def test_one_text_alone_is_never_right_by_having_been_fitted_on_the_row():
    rows = noise(600).rename(columns={"text": "hypothesis"})
    rows.insert(0, "premise", noise(600, seed=1)["text"])
    texts = Texts(rows, ["premise", "hypothesis"])
    for alone in search(texts, np.arange(600), []).texts_alone:
        assert alone.cue.rows_of(texts).mean() == pytest.approx(0.5, abs=0.06)


def test_a_group_is_listed_even_where_a_word_has_its_rows():
    rows = noise(600)
    rows["category"] = np.where((rows["label"] == "yes") ^ (rows.index % 10 == 0), "forum", "news")
    rows["text"] += " " + rows["category"]
    assert [each.kind for each in found_in(rows)] == ["word", "group", "group"]


def test_pairs_are_tried_for_overlap_and_for_each_text_alone():
    rows = pairs(6_000, 0)
    assert {each.kind for each in found_in(rows)} == {"overlap"}
    rows["hypothesis"] += " " + rows["label"].where(rows.index % 2 == 0, "")
    (alone,) = (each for each in found_in(rows) if each.kind == "partial_input")
    assert alone.feature == "the hypothesis alone" and 0.6 < alone.share < 0.75


@pytest.mark.parametrize("by_unit", [False, True])
def test_shuffled_labels_seldom_give_a_finding_even_with_many_copies_and_a_rare_class(by_unit):
    rows = noise(300, share=0.1)
    rows = rows.loc[rows.index.repeat(1 + 9 * (rows.index % 3 == 0))].reset_index(drop=True)
    assert share_with_a_finding(Texts(rows, ["text"]), find_units(rows[["text"]]), 200, by_unit) <= 6.5


def test_words_are_split_as_a_reader_would():
    texts = ["Don’t, do n't!", "The Muslim's CAFÉ", "cafe\u0301", "好片😀x", "..."]
    assert spaced(texts).to_pylist() == ["do n't do n't", "the muslim s café", "café", "好 片 😀 x", ""]


@settings(max_examples=50)
@given(st.lists(st.lists(st.sampled_from("abc"), max_size=5).map(" ".join), min_size=1, max_size=8))
def test_a_rule_and_the_audit_take_just_the_rows_with_the_phrase(texts):
    words, phrases = Words.of(pd.Series(texts)), ["a", "z", "a b", "c c", "z a"]
    expected = np.array([[f" {phrase} " in f" {text} " for phrase in phrases] for text in texts])
    assert (words.table(phrases).toarray() == expected).all()
    assert (np.column_stack([words.have_any([phrase]) for phrase in phrases]) == expected).all()
    assert words.have_any(["a b c", "c"]).tolist() == ["c" in text for text in texts]
