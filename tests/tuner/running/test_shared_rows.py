"""Rows that trained a run or chose it are named wherever they also judge it."""

import json

import pandas as pd
import pytest

from analysis.report.card import variant_figures
from analysis.report.prose.conclusion import conclusion
from search_spaces import InputError
from tests.trainables.data.test_splits import random_table
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import plan_of, pretend
from tuner.planning.notes import checked_notes


def with_rows_of(small, source, count, folder):
    """A set of 30 new rows, and `count` of the source's."""
    new, known = (pd.read_csv(small["data"] / f"{name}.csv") for name in ("a", source))
    pd.concat([new, known[:count]]).to_csv(folder / "mixed.csv", index=False)
    return {"mixed": folder / "mixed.csv"}


def test_dfr_is_not_judged_on_the_rows_that_it_fits(small, tmp_path):
    sets = with_rows_of(small, "validation", 20, tmp_path)
    with pytest.raises(
        InputError, match="dfr fits on the validation rows, which have 20 of the 50 rows of mixed"
    ):
        checked_notes(plan_of(**small, variants="erm,dfr", eval=sets))
    plan = plan_of(**small, variants="erm", eval=sets)
    assert "20 of the 50 rows of mixed are also validation rows." in checked_notes(plan)
    said = "The validation rows also have the texts of 20 of the 50 rows of mixed."
    assert said in conclusion(pretend(plan)["results"])
    # Its halves predict the very same rows under any name, and a stray copy is only named.
    for sets in ({"same": small["data"] / "validation.csv"}, with_rows_of(small, "validation", 1, tmp_path)):
        assert "also validation rows" in " ".join(checked_notes(plan_of(**small, variants="dfr", eval=sets)))


def test_compare_names_the_side_that_trained_on_the_shared_rows(small, tmp_path, capsys):
    options = small | {"variants": "erm", "seeds": "1-3", "eval": {"a": small["data"] / "a.csv"}}
    pretend(plan_of(**options, name="clean"))
    pretend(plan_of(**options | {"data": with_rows_of(small, "train", 48, tmp_path)["mixed"]}, name="leaky"))
    output = in_process(capsys, "compare", "clean", "leaky", "--out", small["out"], "--json")
    assert "texts of leaky:erm's training rows" in json.loads(output.out)["verdicts"][0]["advice"]
    assert "training rows" in " ".join(output.err.partition("Verdicts against")[2].split())


def test_copies_among_the_held_out_rows_are_counted(small, tmp_path):
    pd.concat([pd.read_csv(small["data"] / "train.csv").drop(columns="id")] * 5).to_csv(
        tmp_path / "copied.csv", index=False
    )
    plan = plan_of(**small | {"data": tmp_path / "copied.csv"}, variants="erm", folds=2)
    assert "the 240 rows of held_out count as 42." in " ".join(conclusion(pretend(plan)["results"]))


@pytest.mark.parametrize("fold_by", [(), ("source",)])
def test_a_column_that_ties_rows_across_the_split_is_named_with_the_figures(small, tmp_path, fold_by):
    table = random_table(0)
    table.assign(source=table.pop("family") // 2).to_csv(tmp_path / "tied.csv", index=False)
    plan = plan_of(**small | {"data": tmp_path / "tied.csv"}, variants="erm", fold_by=fold_by)
    results = pretend(plan)["results"]
    for said in (" ".join(conclusion(results)), variant_figures(results, results.study.points[0].row)):
        assert ("Rows with one source seem related" in said) == (not fold_by)
