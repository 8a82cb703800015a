import pandas as pd
import pytest

from search_spaces import InputError
from tests.support import ACDA, MLACI
from trainables.data.corpus import DataRequest


@pytest.fixture
def dealt(tmp_path):
    def dealt(rows, folds, system=MLACI, **request):
        rows.drop(columns="condition").to_csv(tmp_path / "rows.csv", index=False)
        return DataRequest(system, str(tmp_path / "rows.csv"), folds=folds, **request).read()

    return dealt


def parts(fold):
    return fold.train, fold.evaluations["validation"], fold.evaluations["held_out"]


def test_each_row_is_held_out_once_in_folds_stratified_by_condition():
    corpus = DataRequest(MLACI, "generated", folds=5).read()
    held_out = pd.concat(fold.evaluations["held_out"] for fold in corpus.folds)
    assert sorted(held_out["id"]) == list(range(960))
    for fold in corpus.folds:
        assert sorted(pd.concat(parts(fold))["id"]) == list(range(960))
        assert fold.evaluations["held_out"]["condition"].value_counts().tolist() == [48] * 4


def test_rows_with_one_text_stay_on_one_side(dealt, syllogisms):
    twice = pd.concat([syllogisms.train[:120]] * 2).assign(id=range(240))
    for fold in dealt(twice, 3).folds:
        texts = [set(part["syllogism"]) for part in parts(fold)]
        assert sum(map(len, texts)) == 120
        assert abs(len(fold.evaluations["held_out"]) - 80) <= 4


@pytest.mark.parametrize("column", ["premise", "Author"])
def test_a_named_column_keeps_its_rows_together(dealt, pairs, column):
    rows = pairs.train.assign(author=pairs.train["id"] // 9)
    by_id = rows.set_index("id")[column.lower()]
    for fold in dealt(rows, 4, ACDA, fold_by=column).folds:
        assert sum(by_id[part["id"].astype(int)].nunique() for part in parts(fold)) == by_id.nunique()


def test_an_empty_value_joins_no_rows_and_a_dropped_row_shifts_none(dealt, pairs):
    rows = pairs.train[:90].assign(author=["", *["a"] * 3, *[""] * 86])
    rows.loc[0, "label"] = "-"
    corpus = dealt(rows, 2, ACDA, fold_by="author")
    units = corpus.evaluations["held_out"]["unit"]
    assert "are 87 groups" in corpus.notes[-1] and "86 rows have no value" in corpus.notes[-1]
    assert units[:3].nunique() == 1 and units.nunique() == 87
    with pytest.raises(InputError, match=r"Unknown column of .* 'autor'. Did you mean 'author'"):
        dealt(rows, 2, ACDA, fold_by="autor")


def test_the_datas_own_validation_rows_serve_every_fold(tmp_path, syllogisms):
    for name, rows in {"train": syllogisms.train[:60], "validation": syllogisms.train[60:90]}.items():
        rows.drop(columns="condition").to_csv(tmp_path / f"{name}.csv", index=False)
    for fold in DataRequest(MLACI, str(tmp_path), folds=3).read().folds:
        assert list(map(len, parts(fold))) == [40, 30, 20]


def test_too_few_rows_are_refused_with_the_most_folds_that_work(dealt, syllogisms):
    rows = syllogisms.train.groupby("condition").head(7)
    with pytest.raises(InputError, match="The largest that works is --folds 7"):
        dealt(rows, 8)
    assert len(dealt(rows, 7).folds) == 7
    with pytest.raises(InputError, match="No number of folds works"):
        dealt(syllogisms.train.groupby("condition").head(2), 2)


def test_a_few_large_groups_are_enough(dealt, syllogisms):
    rows = syllogisms.train.assign(author=syllogisms.train["id"] % 6)
    assert len(dealt(rows, 3, fold_by="author").folds) == 3
