"""The report's figures, sized for one column of a paper. Shape as well as colour tells marks apart."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import cycle
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from analysis.report.cells import (
    as_in,
    condition_metrics,
    condition_title,
    epoch_notes,
    metric_title,
    reference_shown,
    shown,
    shown_variants,
)
from analysis.report.front import pareto_front, traded_metric, whole_points
from analysis.results import Results
from analysis.statistics.verdicts import verdicts
from analysis.study.names import VALIDATION

COLUMN_INCHES, PAGE_INCHES = 3.3, 6.8
MOST_VARIANTS, MOST_CURVES, MOST_LABELS = 30, 12, 14
CROWDED = 0.07
# Okabe and Ito's palette.
BLUE, ORANGE, GREEN, GREY = "#0072B2", "#D55E00", "#009E73", "#777777"
VERDICT_MARKS = {
    "better": (BLUE, "^"),
    "worse": (ORANGE, "v"),
    "equivalent": (GREEN, "s"),
    "not distinguishable": (GREY, "o"),
}
STYLE: Any = {
    "font.size": 8,
    "axes.titlesize": 8,
    "legend.fontsize": 7,
    "legend.frameon": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
    # Users' names may hold a $.
    "text.parse_math": False,
    "pdf.fonttype": 42,
}


@dataclass(frozen=True)
class Chart:
    name: str
    caption: str
    figure: Figure


def charts(results: Results) -> Iterator[Chart]:
    """Those that the results of one model allow. Call it, and save them, under `STYLE`."""
    yield from _effects(results)
    yield from _sweep(as_in("sweep", results))
    yield from _conditions(as_in("conditions", results))
    for draw in (_learning_curves, _front, _history):
        yield from draw(results)


def _effects(results: Results) -> Iterator[Chart]:
    metrics = {metric.name for metric in results.brief_metrics()}
    judged = pd.DataFrame(v for v in verdicts(results) if v.difference is not None and v.metric in metrics)
    for metric, found in judged.groupby("metric", sort=False) if len(judged) else ():
        found = found.head(MOST_VARIANTS).reset_index(drop=True)
        figure = Figure((COLUMN_INCHES, 1.0 + 0.2 * len(found)))
        axes = figure.subplots()
        axes.axvline(0, color="black", linewidth=0.6)
        if margin := results.study.question.margin:
            axes.axvspan(-margin, margin, color=GREEN, alpha=0.1, linewidth=0)
        for verdict, part in found.groupby("verdict"):
            colour, marker = VERDICT_MARKS[str(verdict)]
            margins = [part["difference"] - part["low"], part["high"] - part["difference"]]
            axes.errorbar(
                part["difference"],
                part.index,
                xerr=margins,
                fmt=marker,
                color=colour,
                ms=4,
                lw=1,
                label=verdict,
            )
        axes.set_yticks(found.index, [shown(results, variant) for variant in found["variant"]])
        axes.set(ylim=(len(found) - 0.5, -0.5), xlabel=f"{metric_title(str(metric))}: difference (points)")
        figure.legend(loc="outside upper center", ncols=2, handletextpad=0.3, columnspacing=1)
        caption = (
            f"Each variant minus {reference_shown(results)} on {results.printed(results.headline)}, with "
            "its 95% interval."
        )
        caption += " The band is the margin." if margin else ""
        if len(found) > 1:
            caption += " A verdict allows for the number of variants, so it is stricter than the interval."
        caption += " These verdicts are exploratory." if found["exploratory"].all() else ""
        yield Chart(f"effects-{metric}", caption, figure)


def _sweep(results: Results) -> Iterator[Chart]:
    field, scored, metrics = (
        results.study.question.field,
        results.scored(),
        [metric.name for metric in results.brief_metrics()],
    )
    if not field or not pd.api.types.is_numeric_dtype(scored["value"]):
        return
    figure = Figure((COLUMN_INCHES, 0.8 + 1.1 * len(metrics)))
    panels = figure.subplots(len(metrics), sharex=True, squeeze=False)[:, 0]
    for axes, metric in zip(panels, metrics, strict=True):
        for origin, marker, colour in (("grid", "o", GREY), ("optuna", "x", ORANGE)):
            if len(part := scored[scored["origin"] == origin]):
                label = "one seed (Optuna)" if origin == "optuna" else "one seed"
                axes.plot(part["value"], part[metric], marker, color=colour, ms=3, alpha=0.7, label=label)
        for (base, runs), dashes in zip(scored.groupby("base"), cycle(["-", "--", ":", "-."]), strict=False):
            axes.plot(
                runs.groupby("value")[metric].mean(), dashes, color=BLUE, lw=1.2, label=f"mean {base}".strip()
            )
        axes.set_ylabel(metric_title(metric))
    grid = np.unique(scored.loc[scored["origin"] == "grid", "value"])
    positive = grid[grid > 0]
    if len(positive) > 1 and positive[-1] / positive[0] > 20 and grid[0] >= 0:
        panels[-1].set_xscale("symlog", linthresh=positive[0], linscale=0.35)
    if len(grid) <= 8:
        panels[-1].set_xticks(grid, [f"{value:g}" for value in grid])
    panels[-1].minorticks_off()
    panels[-1].set_xlabel(field)
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=3, handletextpad=0.3
    )
    yield Chart(
        "sweep",
        f"Results on {results.printed(results.headline)} against {field}, with each seed shown."
        + _flattery(results, results.headline),
        figure,
    )


def _conditions(results: Results) -> Iterator[Chart]:
    metrics, variants = condition_metrics(results, results.headline), shown_variants(results)[:MOST_VARIANTS]
    if len(metrics) > MOST_CURVES:
        return
    means = np.array([runs[metrics].mean() for _, runs in variants])
    figure = Figure((COLUMN_INCHES, 0.7 + 0.22 * len(variants)))
    axes = figure.subplots()
    axes.imshow(means, cmap="cividis", aspect="auto")
    for (row, column), mean in np.ndenumerate(means):
        axes.text(
            column,
            row,
            f"{mean:.0f}",
            ha="center",
            va="center",
            color="black" if mean > means.min() + 0.55 * np.ptp(means) else "white",
        )
    titles = [condition_title(results, metric) for metric in metrics]
    slanted: Any = (
        {"rotation": 25, "ha": "right", "rotation_mode": "anchor"} if max(map(len, titles)) > 4 else {}
    )
    axes.set_xticks(range(len(metrics)), titles, **slanted)
    axes.set_yticks(range(len(variants)), [name for name, _ in variants])
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    rows = results.rows[results.headline]
    kind = "class" if rows["condition"].nunique() == rows["label"].nunique() else "condition"
    yield Chart(
        "conditions",
        f"Accuracy (%) on {results.printed(results.headline)} by {kind}, as the mean over seeds."
        + _flattery(results, results.headline),
        figure,
    )


def _learning_curves(results: Results) -> Iterator[Chart]:
    curved = set(results.epochs["key"][results.epochs["epoch"] > 1])
    variants = [pair for pair in shown_variants(results) if curved & set(pair[1]["key"])][:MOST_CURVES]
    if not variants:
        return
    columns = min(4 if len(variants) > 6 or len(variants) == 4 else 3, len(variants))
    rows = -(-len(variants) // columns)
    figure = Figure((PAGE_INCHES if columns > 2 else COLUMN_INCHES, 0.6 + 1.25 * rows))
    panels = figure.subplots(rows, columns, sharey=True, squeeze=False).ravel()
    for axes, (variant, runs) in zip(panels, variants, strict=False):
        for _, history in results.epochs[
            results.epochs["key"].isin(results.runs_of(runs)["key"][:10])
        ].groupby("key"):
            axes.plot(
                history["epoch"], history["train_accuracy"], "--", color=ORANGE, lw=0.8, label="training"
            )
            axes.plot(history["epoch"], history["accuracy"], "-", color=BLUE, lw=0.8, label="validation")
        axes.set_title(variant.replace(" ", "\n") if len(variant) > 28 else variant)
        axes.xaxis.set_major_locator(MaxNLocator(5, integer=True))
    for axes in panels[len(variants) :]:
        axes.remove()
    figure.supxlabel("Epoch", fontsize=8)
    figure.supylabel("Accuracy (%)", fontsize=8)
    figure.legend(handles=panels[0].lines[:2], loc="outside upper center", ncols=2)
    caption = "Each run's accuracy on validation after an epoch, and on its training batches during it."
    yield Chart("learning-curves", caption, figure)


def _front(results: Results) -> Iterator[Chart]:
    """Of a search, it has the figures of the search's table. Otherwise it has those of the main table."""
    is_search = (results.runs["origin"] == "optuna").any()
    results, rows = (results, VALIDATION) if is_search else (results.judged, results.headline)
    points, front = whole_points(results, rows), pareto_front(results, rows)
    if len(points) < 2 or not front:
        return
    traded = str(traded_metric(results, rows))
    means = {name: (runs[traded].mean(), runs["accuracy"].mean()) for name, runs in points.items()}
    named = list(means if len(means) <= MOST_LABELS else front)[:MOST_LABELS]
    figure = Figure((COLUMN_INCHES, 2.5 + 0.13 * len(named)))
    axes = figure.subplots()
    axes.plot(*zip(*(means[name] for name in front), strict=True), color=BLUE, lw=0.8, zorder=0)
    # Names would overlap where points crowd, so each point has a letter, and close points share a label.
    crowds: dict[tuple[float, float], str] = {}
    near = CROWDED * np.ptp(list(means.values()), axis=0)
    for letter, name in zip("ABCDEFGHIJKLMN", named, strict=False):
        spot = next(
            (spot for spot in crowds if (abs(np.subtract(spot, means[name])) <= near).all()), means[name]
        )
        crowds[spot] = f"{crowds.get(spot, '')} {letter}"
        axes.plot([], [], " ", label=f"{letter}  {name}")
    for spot, letters in crowds.items():
        axes.annotate(letters, spot, xytext=(1, 5), textcoords="offset points", fontsize=7)
    for name, point in means.items():
        axes.plot(*point, "s" if name in front else "o", color=BLUE if name in front else GREY, ms=3.5)
    axes.set(xlabel=f"{metric_title(traded)} (lower is better)", ylabel="Accuracy (%)")
    axes.margins(0.08)
    figure.legend(
        loc="outside lower center",
        ncols=2 if max(map(len, named)) < 26 else 1,
        handlelength=0,
        columnspacing=0.5,
    )
    caption = f"Means over seeds on {results.printed(rows)}. Squares mark the Pareto front."
    yield Chart("front", caption + _flattery(results, rows), figure)


def _flattery(results: Results, evaluation: str) -> str:
    """For a caption, where the figures are not the main table's."""
    notes = [] if results.is_cross_fitted else epoch_notes(results, evaluation)
    return "".join(f" {note}" for note in notes)


def _history(results: Results) -> Iterator[Chart]:
    points = results.runs.drop_duplicates("variant").reset_index(drop=True).dropna(subset="objective")
    if not (points["origin"] == "optuna").any():
        return
    objective, values = results.study.question.objective, points["objective"].astype(float)
    figure = Figure((COLUMN_INCHES, 2.2))
    axes = figure.subplots()
    for origin, label, marker, colour in (("grid", "grid", "o", GREY), ("optuna", "Optuna", "x", ORANGE)):
        if len(part := values[points["origin"] == origin]):
            axes.plot(part.index + 1, part, marker, color=colour, ms=4, label=label)
    best = values.cummax() if objective.direction == "maximize" else values.cummin()
    axes.step(best.index + 1, best, where="post", color=BLUE, lw=1, label="best so far")
    axes.set(xlabel="Point, in the order tried", ylabel=metric_title(objective.name))
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(loc="outside upper center", ncols=3)
    yield Chart("optuna-history", "The objective on validation, as the mean over seeds.", figure)
