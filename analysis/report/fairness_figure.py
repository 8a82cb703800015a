"""The picture of accuracy against the gaps between groups."""

from collections.abc import Iterator
from itertools import cycle

from matplotlib.figure import Figure

from analysis.report.cells import meanings, metric_title, shown_variants
from analysis.report.figures import BLUE, GREEN, GREY, MOST_CURVES, ORANGE, PAGE_INCHES, Chart
from analysis.report.tables.fairness import gaps_of
from analysis.results import Results

COLOURS, MARKERS = (GREY, BLUE, ORANGE, GREEN, "#CC79A7"), "os^vDPX"


def fairness_charts(results: Results) -> Iterator[Chart]:
    if not (gaps := gaps_of(results)):
        return
    figure, variants = Figure((PAGE_INCHES, 2.6)), shown_variants(results)[:MOST_CURVES]
    panels = figure.subplots(1, len(gaps), sharey=True, squeeze=False)[0]
    for axes, gap in zip(panels, gaps, strict=True):
        for (variant, seeds), colour, marker in zip(variants, cycle(COLOURS), cycle(MARKERS)):
            axes.plot(seeds[gap.name], seeds["accuracy"], marker, color=colour, ms=2.5, alpha=0.35)
            axes.plot(
                seeds[gap.name].mean(), seeds["accuracy"].mean(), marker, color=colour, ms=6, label=variant
            )
        axes.set(xlabel=f"{metric_title(gap.name)} (points; lower is better)", xlim=(0, None))
    panels[0].set_ylabel("Accuracy (%)")
    figure.legend(panels[0].lines[1::2], [name for name, _ in variants], loc="outside right upper")
    caption = (
        f"Accuracy against the gaps on {results.printed(results.headline)}, with {results.positive} as the "
        "positive class. Large marks are means over seeds."
    )
    caption = " ".join([caption, *meanings(gap.name for gap in gaps)])
    yield Chart("fairness", caption, figure)
