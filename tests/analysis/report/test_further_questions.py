"""All pairs, several models, and what is only exploratory."""

import pytest

from analysis.report.prose.conclusion import conclusion
from analysis.report.render.latex import latex_table
from analysis.report.tables.main import main_table
from analysis.report.tables.pairs import pair_tables
from analysis.report.tables.verdicts import verdict_tables
from analysis.statistics.verdicts import all_verdicts, confirmatory
from search_spaces.mlaci import SYSTEM
from tests.analysis.studies import simulated_results
from tests.support import generated
from tests.tuner.pretend import plan_of, pretend

ACCURACIES = {"full": 70, "good": 92, "also good": 91, "bad": 50}


def test_all_pairs_are_one_family_with_a_table_and_the_unbeaten():
    usual, every = (
        simulated_results(ACCURACIES, range(6), size=600, all_pairs=asked) for asked in (False, True)
    )
    assert (len(confirmatory(usual)), len(confirmatory(every))) == (3, 6)
    assert all(a.p_holm <= b.p_holm for a, b in zip(confirmatory(usual), confirmatory(every), strict=False))
    assert "Of all pairs, no other variant is shown to beat good and also good." in conclusion(every)
    (table,) = pair_tables(every)
    assert [getattr(cell, "mark", "") for cell in table.rows[0][1:]] == ["", "▼", "▼", "▲"]
    assert table.rows[0][2].parts["difference"] == -table.rows[1][1].parts["difference"]


def test_each_variant_is_also_judged_against_itself_with_the_first_model():
    results = simulated_results({"full": 70, "good": 92}, range(5), models=("m", "n"))
    across = [verdict.sides for verdict in confirmatory(results) if verdict.reference_model]
    assert across == [(("n", "full"), ("m", "full")), (("n", "good"), ("m", "good"))]
    assert [row[0] for row in next(pair_tables(results)).rows] == ["full with n", "good with n"]


@pytest.fixture(scope="module")
def with_a_hard_set(tmp_path_factory):
    folder = tmp_path_factory.mktemp("hard")
    rows = generated(SYSTEM).train
    for name, part in {"test": rows[:400], "revised": rows[400:]}.items():
        part.to_csv(folder / f"{name}.csv")
    sets = {name: folder / f"{name}.csv" for name in ("test", "revised")}

    def skill(run, rows):
        return 0.45 if (run.point.variant, rows) == ("no_focal", "revised") else 0.8

    return pretend(plan_of(variants="full,no_focal", eval=sets, out=folder), skill)["results"]


def test_only_the_primary_metric_on_the_headline_set_is_confirmatory(with_a_hard_set):
    found = all_verdicts(with_a_hard_set)
    assert [(v.evaluation, v.metric) for v in found if not v.exploratory] == [("test", "accuracy")]
    titles = [table.title for table in verdict_tables(with_a_hard_set, in_brief=True)]
    assert [title.endswith("(exploratory)") for title in titles] == [False, *[True] * (len(titles) - 1)]
    table = main_table(with_a_hard_set, ["accuracy"])
    assert table.rows[1][2].mark == "▽" and r"$\bigtriangledown$" in latex_table(table, "tab:x")


def test_the_conclusion_reports_a_large_fall_on_another_set(with_a_hard_set):
    (fall,) = (line for line in conclusion(with_a_hard_set) if "falls" in line)
    assert fall.startswith("From test to revised") and "no_focal" in fall and "full" not in fall
