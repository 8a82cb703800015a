import random

import numpy as np
import pandas as pd
import pytest

from search_spaces import InputError
from tests.support import ACDA, CLASSIFY, MLACI
from trainables.data.groups import groups_of
from trainables.data.request import DataRequest
from trainables.data.splitting import halves
from trainables.data.units import find_units

WORDS = [f"{first}{second}" for first in "bcdfghjklmnpqrstvwz" for second in range(300)]


@pytest.fixture
def dealt(tmp_path):
    def dealt(rows, folds=None, system=MLACI, **request):
        rows.drop(columns="condition", errors="ignore").to_csv(tmp_path / "rows.csv", index=False)
        return DataRequest.of(system, str(tmp_path / "rows.csv"), folds=folds, **request).read()

    return dealt


def parts(split):
    return [rows.rows for rows in split.sets.values()]


def random_table(seed):
    """A family is copies of a text, a template with several fillings, or edits of a text."""
    rng, rows = random.Random(seed), []
    groups = ["north"] * 12 + ["south"] * 6 + [""]
    for family in range(rng.randint(120, 300)):
        words, kind = rng.sample(WORDS, rng.randint(14, 24)), rng.choice(["one", "copy", "template", "edit"])
        place = rng.randrange(len(words))
        for _ in range(1 if kind == "one" else rng.randint(2, 6)):
            changed = list(words)
            if kind == "template":
                changed[place : place + 1] = rng.sample(WORDS, rng.randint(1, 2))
            elif kind == "edit":
                changed = [*rng.sample(words, len(words)), rng.choice(WORDS)]
            text = rng.choice([str.upper, str.title, str])(rng.choice([" ", ", "]).join(changed))
            group = "rare" if family < seed % 8 else rng.choice(groups)
            rows.append((text, "a" if group == "rare" else rng.choice("aabbc"), group, family))
    rng.shuffle(rows)
    return pd.DataFrame(rows, columns=["text", "label", "group", "family"]).rename_axis("id").reset_index()


@pytest.mark.parametrize("seed", range(40))
def test_no_unit_crosses_a_split_and_no_row_is_lost_or_used_twice(dealt, seed):
    table, folds = random_table(seed), [None, 2, 3, 5][seed % 4]
    dataset = dealt(table, folds, CLASSIFY)
    for split in dataset.splits:
        ids = [part["id"].astype(int) for part in parts(split)]
        assert sorted(pd.concat(ids)) == table["id"].tolist()
        assert sum(table["family"][each].nunique() for each in ids) == table["family"].nunique()
        for rows, each in zip(split.sets.values(), ids, strict=True):
            assert rows.units.tolist() == pd.factorize(table["family"][each])[0].tolist()
            assert set(rows.rows["label"]) == set("abc")
        validation = split.sets["validation"]
        second = halves(validation.rows["label"], groups_of(validation.rows), validation.units, seed)
        assert second.any() and not set(validation.units[second]) & set(validation.units[~second])
        if seed % 8 >= 2 and not folds:
            assert all("rare" in set(part["category"]) for part in parts(split))
    if folds:
        held_out = pd.concat(split.evaluations["held_out"] for split in dataset.splits)
        assert sorted(held_out["id"].astype(int)) == table["id"].tolist()


def test_folds_are_stratified_by_condition():
    for fold in DataRequest.of(MLACI, "generated", folds=5).read().splits:
        assert fold.evaluations["held_out"]["condition"].value_counts().between(46, 50).tolist() == [True] * 4


def test_many_small_classes_fill_every_fold_alike(dealt):
    rows = pd.DataFrame({"text": WORDS[:300], "label": WORDS[:100] * 3})
    assert [len(fold.sets["held_out"]) for fold in dealt(rows, 5, CLASSIFY).splits] == [60] * 5


def test_pairs_with_one_premise_are_a_unit_unless_it_is_a_topic():
    pairs = pd.DataFrame({"first": [*WORDS[:30] * 3, *["the topic"] * 30], "second": WORDS[100:220]})
    assert find_units(pairs).tolist() == [*list(range(30)) * 3, *range(30, 60)]


@pytest.mark.parametrize("count", [6, 19])
def test_a_few_large_templates_stay_whole(count):
    texts = [" ".join([*WORDS[6 * n : 6 * n + 6], filler]) for n in range(count) for filler in WORDS[-30:]]
    assert find_units(pd.DataFrame({"text": texts})).tolist() == np.repeat(range(count), 30).tolist()


def test_templates_that_chain_are_split_into_templates_and_not_into_rows():
    texts = [f"I {verb} all these {who} so much" for verb in WORDS[:40] for who in WORDS[-8:]]
    units = find_units(pd.DataFrame({"text": texts}))
    assert np.bincount(units).tolist() == [40] * 8


def test_a_large_unit_is_split_again_until_only_copies_are_left():
    texts = [*(f"the film was {word}" for word in WORDS[:50]), *["Dull.", "dull"] * 25]
    assert np.bincount(find_units(pd.DataFrame({"text": texts}))).tolist() == [1] * 50 + [50]


@pytest.mark.parametrize("folds", [None, 4])
@pytest.mark.parametrize("column", ["premise", "Author"])
def test_a_named_column_keeps_its_rows_together(dealt, pairs, column, folds):
    rows = pairs.train.assign(author=pd.factorize(pairs.train["premise"])[0] // 3)
    by_id = rows.set_index("id")[column.lower()]
    for fold in dealt(rows, folds, ACDA, fold_by=(column,)).splits:
        assert sum(by_id[part["id"].astype(int)].nunique() for part in parts(fold)) == by_id.nunique()


def test_a_set_that_only_judges_may_have_its_own_column(dealt, tmp_path):
    rows = pd.DataFrame({"text": WORDS[:60], "label": list("ab") * 30})
    rows.assign(case=rows.index // 10).to_csv(tmp_path / "suite.csv")
    dataset = dealt(rows, None, CLASSIFY, eval={"suite": tmp_path / "suite.csv"}, fold_by=("suite:case",))
    assert dataset.sets["suite"].units.tolist() == (rows.index // 10).tolist()


def test_a_column_that_agrees_with_the_near_copies_is_offered(dealt):
    table = random_table(0)
    table["source"] = table.pop("family") // 2
    assert dealt(table, None, CLASSIFY).notes[0].endswith("--fold-by source")
    assert not dealt(table.assign(source=table["id"] // 4), None, CLASSIFY).notes


def test_an_empty_value_joins_no_rows_and_a_dropped_row_shifts_none(dealt):
    rows = pd.DataFrame(
        {"text": WORDS[:90], "label": ["-", "a", *"ab" * 44], "author": ["", *"aaa", *[""] * 86]}
    )
    assert dealt(rows, 2, CLASSIFY, fold_by=("author",)).sets["held_out"].units.tolist() == [0, 0, *range(87)]
    with pytest.raises(InputError, match=r"Unknown column of .* 'autor'. Did you mean 'author'"):
        dealt(rows, 2, CLASSIFY, fold_by=("autor",))


def test_the_datas_own_validation_rows_serve_every_fold(tmp_path, syllogisms):
    for name, rows in {"train": syllogisms.train[:60], "validation": syllogisms.train[60:90]}.items():
        rows.drop(columns="condition").to_csv(tmp_path / f"{name}.csv", index=False)
    for fold in DataRequest.of(MLACI, str(tmp_path), folds=3).read().splits:
        assert list(map(len, parts(fold))) == [40, 30, 20]


def test_too_few_rows_are_refused_and_a_few_large_units_are_enough(dealt, syllogisms):
    with pytest.raises(InputError, match="too few rows"):
        dealt(syllogisms.train.groupby("condition").head(2), 2)
    rows = syllogisms.train.assign(author=syllogisms.train["id"] % 6)
    assert len(dealt(rows, 3, fold_by=("author",)).splits) == 3
    with pytest.raises(InputError, match=r"too few rows for 7 folds.* in 6 units"):
        dealt(rows, 7, fold_by=("author",))


def test_the_papers_split_is_kept_in_any_format(shared_data, tmp_path):
    file = shared_data / "semeval" / "train.json"
    pd.read_json(file).drop(columns="id").to_excel(tmp_path / "mine.xlsx", index=False)
    found = [DataRequest.of(MLACI, str(each)).read() for each in (file, file.parent, tmp_path / "mine.xlsx")]
    assert [list(map(len, parts(each))) for each in found] == [[816, 144]] * 3
    assert len({tuple(each.train["syllogism"]) for each in found}) == 1


def test_real_near_copies_are_found_and_unrelated_rows_are_not_joined(shared_data):
    file = shared_data / "cebab" / "train.csv.gz"
    table = pd.read_csv(file, dtype=str)
    for fold_by, most in (((), 0.55), (("original_id",), 0)):
        dataset = DataRequest.of(CLASSIFY, str(file), fold_by=fold_by).read()
        train, validation = (table["original_id"][rows.positions] for rows in dataset.sets.values())
        assert validation.isin(train).mean() <= most
    units = find_units(pd.read_csv(shared_data / "stormfront" / "sentences.csv.gz")[["text"]])
    assert np.mean(np.bincount(units)[units] > 1) <= 0.1
