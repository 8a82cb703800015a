"""Writes a study's report: one self-contained page, and each table and figure as files."""

import base64
import io
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import jinja2
import matplotlib

from analysis.report.cells import table_of
from analysis.report.fairness_figure import fairness_charts
from analysis.report.figures import COLUMN_INCHES, STYLE, Chart, charts
from analysis.report.paper import Paper
from analysis.report.prose.conclusion import conclusion
from analysis.report.prose.next_steps import ShellLine
from analysis.report.render.table import Table
from analysis.report.tables.examples import changed_rows_table, small_set_tables
from analysis.report.tables.fairness import fairness_tables
from analysis.report.tables.groups import groups_table
from analysis.report.tables.main import main_table
from analysis.report.tables.metrics import (
    categories_table,
    epochs_table,
    main_tables,
    metrics_table,
    models_table,
)
from analysis.report.tables.pairs import pair_tables
from analysis.report.tables.published import published_tables
from analysis.report.tables.search import search_table
from analysis.report.tables.verdicts import verdict_tables
from analysis.results import Results

DOTS_PER_INCH = 220
PIXELS_PER_INCH_ON_PAGE = 135


@dataclass(frozen=True)
class Section:
    title: str
    tables: list[Table]
    pictures: list[dict[str, Any]]


def write_report(results: Results, folder: Path, metrics: Sequence[str] = ()) -> Path:
    """Into an empty folder. `metrics` are those of the main table. Returns the page's path."""
    (folder / "tables").mkdir(parents=True)
    study, models = results.study, [part for part in results.by_model if len(part.scored())]
    sections: list[Section] = []
    paper = Paper(study.name if study.question.is_named else f"{study.question.system}-{study.question.kind}")

    def add(
        title: str,
        part: Results,
        prefix: str,
        tables: Iterable[Table],
        pictures: Iterable[dict[str, Any]] = (),
    ) -> None:
        section = Section(title, [table for table in tables if table.rows], list(pictures))
        for table in section.tables:
            name = f"{prefix}{table.name}"
            latex = paper.table(replace(table, context=part.plain_context), name)
            for suffix, text in (("csv", table.to_csv()), ("md", table.to_markdown()), ("tex", latex)):
                # Excel takes a CSV for UTF-8 only if it has a byte-order mark.
                encoding = "utf-8-sig" if suffix == "csv" else "utf-8"
                (folder / "tables" / f"{name}.{suffix}").write_text(text, encoding, newline="")
        for picture in section.pictures:
            paper.figure(picture["name"], picture["caption"], picture["is_wide"])
        if section.tables or section.pictures:
            sections.append(section)

    for number, part in enumerate(models, start=1):
        prefix, of = (f"model{number}-", f": {part.model}") if len(models) > 1 else ("", "")
        add(f"Main table{of}", part, prefix, [main_table(part, metrics)])
        add(f"Figures{of}", part, prefix, [], saved_charts(partial(charts, part), folder, prefix))
        add(f"Verdicts{of}", part, prefix, verdict_tables(part))
        gaps = saved_charts(partial(fairness_charts, part.judged), folder, prefix)
        add(f"Fairness{of}", part, prefix, fairness_tables(part.judged), gaps)
        searched = [search_table(part)] if (part.runs["origin"] == "optuna").any() else []
        # Files of predictions may leave a set unscored.
        scored = [name for name in study.data.sets if len(part.scored(name))]
        categories = [categories_table(part.judged, name) for name in scored if "category" in part.rows[name]]
        of_sets = [table(part.judged, name) for table in (metrics_table, groups_table) for name in scored]
        add(
            f"Results{of}",
            part,
            prefix,
            [*main_tables(part), epochs_table(part), *searched, *of_sets, *categories],
        )
        add(f"Beside the paper{of}", part, prefix, published_tables(part))
        add(
            f"Single rows{of}",
            part,
            prefix,
            [changed_rows_table(part.judged), *small_set_tables(part.judged)],
        )
    add("Further verdicts", results, "", pair_tables(results) if models else ())
    if models and (len(models) > 1 or "models" in study.question.tables):
        add("Encoders", results, "", [models_table(results)])
    add("Settings", results, "", [_settings_table(results)])
    methods = paper.write(results, folder) if models else ""
    lines = [(line, isinstance(line, ShellLine)) for line in conclusion(results)]
    page = rendered("report.html", results=results, conclusion=lines, sections=sections, methods=methods)
    (folder / "index.html").write_text(page, "utf-8")
    return folder / "index.html"


def rendered(template: str, **values: Any) -> str:
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("analysis.report.render", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    return templates.get_template(template).render(**values)


def saved_charts(draw: Callable[[], Iterable[Chart]], folder: Path, prefix: str = "") -> list[dict[str, Any]]:
    # A missing glyph is only a warning, and shows as a box.
    with matplotlib.rc_context(STYLE), warnings.catch_warnings(action="ignore", category=UserWarning):
        return [_save(chart, folder, prefix) for chart in draw()]


def _save(chart: Chart, folder: Path, prefix: str) -> dict[str, Any]:
    (folder / "figures").mkdir(exist_ok=True)
    png = io.BytesIO()
    chart.figure.savefig(png, format="png", dpi=DOTS_PER_INCH)
    chart.figure.set_layout_engine("none")
    (folder / "figures" / f"{prefix}{chart.name}.png").write_bytes(png.getvalue())
    chart.figure.savefig(folder / "figures" / f"{prefix}{chart.name}.pdf", metadata={"CreationDate": None})
    width = round(chart.figure.get_figwidth() * PIXELS_PER_INCH_ON_PAGE)
    is_wide = chart.figure.get_figwidth() > COLUMN_INCHES
    return {
        "name": f"{prefix}{chart.name}",
        "is_wide": is_wide,
        "caption": chart.caption,
        "png": base64.b64encode(png.getvalue()).decode(),
        "width": width,
    }


def _settings_table(results: Results) -> Table:
    points = results.study.points
    usual = results.study.usual_point
    rows = [
        [
            results.printed(point.variant),
            ", ".join(
                f"{name}={results.plain_name(str(value)) if name in ('model', 'wordnet') else value}"
                for name, value in point.settings.items()
                if point is usual or (name, value) not in usual.settings.items()
            ),
        ]
        for point in [usual, *(point for point in points if point is not usual)]
        if point.settings
    ]
    return table_of(
        results,
        "settings",
        "Settings",
        ["Variant", "Settings"],
        rows,
        "Later rows list what differs from the first.",
    )
