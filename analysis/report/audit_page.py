"""Writes an audit's page."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from scipy import stats

from analysis.report.figures import GREY, ORANGE, PAGE_INCHES, Chart
from analysis.report.page import Section, rendered, saved_charts
from analysis.report.prose.audit import summary
from analysis.report.tables.audit import copies_table, examples_table, findings_table, reliance_table
from analysis.shortcuts.audit import Audit

MOST_PANELS, MOST_NUMBERED = 6, 10


def write_audit(audit: Audit, folder: Path) -> Path:
    """Into an empty folder. Returns the page's path."""
    reliance = [reliance_table(audit)] if audit.results else []
    sections = [
        Section("Findings", [findings_table(audit)], saved_charts(lambda: _features(audit), folder)),
        Section("Reliance", reliance, []),
        Section("Copies", [copies_table(audit)], []),
        Section("Example rows", [examples_table(audit, each) for each in audit.findings], []),
    ]
    sections = [Section(s.title, [table for table in s.tables if table.rows], s.pictures) for s in sections]
    page = rendered(
        "audit.html",
        audit=audit,
        summary=summary(audit),
        sections=[s for s in sections if s.tables or s.pictures],
    )
    (folder / "index.html").write_text(page, "utf-8")
    return folder / "index.html"


def _features(audit: Audit) -> list[Chart]:
    tried = audit.search.tried
    if tried.empty:
        return []
    labels = list(
        dict.fromkeys(
            [*(each.label for each in audit.cues if each.label is not None), *tried["label"].unique()]
        )
    )
    labels = labels[:MOST_PANELS]
    columns = min(len(labels), 3)
    rows = -(-len(labels) // columns)
    figure = Figure((PAGE_INCHES, 0.4 + 2.3 * rows))
    panels = figure.subplots(rows, columns, sharex=True, sharey=True, squeeze=False).ravel()
    sizes = np.unique(np.geomspace(tried["units"].min(), tried["units"].max(), 60).round())
    for axes, label in zip(panels, labels, strict=False):
        ours = tried[tried["label"] == label]
        base = ours["base_share"].iloc[0]
        for is_beyond, colour in ((False, GREY), (True, ORANGE)):
            part = ours[ours["is_beyond_chance"] == is_beyond].round(3).drop_duplicates()
            axes.plot(part["units"], 100 * part["share"], ".", color=colour, ms=2, alpha=0.5, rasterized=True)
        needed = (stats.binom.isf(audit.search.level, sizes, base) + 1) / sizes
        axes.plot(sizes[needed <= 1], 100 * needed[needed <= 1], color="black", lw=0.8)
        axes.axhline(100 * base, color="black", lw=0.6, ls=":")
        numbered = set()
        for number, each in enumerate(audit.cues[:MOST_NUMBERED], start=1):
            if each.label == label and each.units and each.z and each.z not in numbered:
                numbered.add(each.z)
                share = base + each.z * np.sqrt(base * (1 - base) / each.units)
                axes.annotate(
                    str(number), (each.units, 100 * share), xytext=(2, 1), textcoords="offset points"
                )
        axes.set(xscale="log", title=str(label)[:30], ylim=(0, 107))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
    for axes in panels[len(labels) :]:
        axes.remove()
    figure.supxlabel("Training rows with the feature, counting copies once", fontsize=8)
    figure.supylabel("Share with the label (%)", fontsize=8)
    caption = (
        "Every feature that was tried, under the label that it points to most. The dotted line is the "
        "label's base share. Above the solid line a feature is beyond chance, allowing for the number tried. "
        "The numbers are those of the table."
    )
    return [Chart("features", caption, figure)]
