import csv

import pytest

from analysis.metrics import BUILT_IN
from analysis.report.front import pareto_front
from analysis.report.page import write_report
from analysis.report.tables.metrics import summary_table
from tests.analysis.studies import HOSTILE, assert_compiles, simulated_results
from tests.tuner.as_a_user import needs


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    accuracies = {"full": 70, HOSTILE: 97, "optuna point": 80}
    results = simulated_results(accuracies, failed=[("optuna point", 3)], field="λ", size=960)
    return write_report(results, tmp_path_factory.mktemp("report"))


def test_the_deviation_is_the_sample_one_and_chance_is_flagged():
    results = simulated_results({"full": 90, "coin": 50})
    table, accuracies = summary_table(results, "validation"), results.scored()["accuracy"][:3]
    assert table.rows[0][2] == f"{accuracies.mean():.1f} ± {accuracies.std(ddof=1):.1f}"
    assert any(note.startswith("coin: near chance") for note in table.notes)


def test_models_are_never_averaged_together():
    parts = list(simulated_results({"full": 80}, models=("a", "b")).by_model)
    assert [(part.model, summary_table(part, "validation").rows[0][1]) for part in parts] == [
        ("a", "3"),
        ("b", "3"),
    ]


def test_the_front_drops_beaten_points_and_those_that_lack_a_seed():
    results = simulated_results({"full": 70, "best": 99, "partial": 100}, failed=[("partial", 1)])
    assert pareto_front(results, "validation") == ["best"]


def test_every_table_says_that_runs_failed(report):
    tables = list((report.parent / "tables").iterdir())
    assert {table.suffix for table in tables} == {".csv", ".md", ".tex"}
    assert [table.name for table in tables if "Incomplete" not in table.read_text("utf-8")] == []


def test_every_figure_is_a_png_and_a_pdf(report):
    names = [*(f"effects-{metric.name}" for metric in BUILT_IN if metric.in_brief), "sweep", "conditions"]
    names += ["learning-curves", "front", "optuna-history"]
    expected = {f"{name}.{suffix}" for name in names for suffix in ("png", "pdf")}
    assert {file.name for file in (report.parent / "figures").iterdir()} == expected


def test_users_text_stays_text_in_html_csv_and_markdown(report):
    assert "<script" not in report.read_text("utf-8")
    with (report.parent / "tables" / "sweep.csv").open(encoding="utf-8-sig", newline="") as file:
        assert list(csv.reader(file))[2][0] == f"'{HOSTILE}"
    assert r"\<script\>" in (report.parent / "tables" / "sweep.md").read_text("utf-8")


@pytest.mark.slow
def test_every_latex_table_compiles_with_any_text(report):
    assert_compiles(report.parent)


@pytest.mark.slow
def test_the_page_opens_offline_with_the_conclusion_first(report):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=needs("chromium"), args=["--host-resolver-rules=MAP * ~NOTFOUND"]
        )
        page, requests = browser.new_page(offline=True), []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report.as_uri())
        assert page.locator("h2").first.inner_text() == "Conclusion"
        assert page.locator("td.better").first.is_visible()
        assert page.title() == "s" and page.locator("#command").inner_text() == HOSTILE
        assert page.evaluate(
            "[...document.images].filter(image => image.naturalWidth > 0).length"
        ) == 5 + sum(metric.in_brief for metric in BUILT_IN)
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
        assert requests == [report.as_uri()]
