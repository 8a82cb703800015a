"""The trade between accuracy and a bias, and the best point by the study's objective. All on validation."""

import pandas as pd

from analysis.cells import metric_title, shown_variants, spread, table_of
from analysis.groups import missing_groups_notes
from analysis.results import Results
from analysis.study import VALIDATION
from analysis.table import Table


def whole_points(results: Results) -> dict[str, pd.DataFrame]:
    """A point counts only with all its seeds."""
    variants = shown_variants(results, VALIDATION)
    return {variant: seeds for variant, seeds in variants if len(seeds) >= len(results.study.seeds)}


def traded_metric(results: Results) -> str | None:
    """The first for which lower is better."""
    return next((metric.name for metric in results.metrics_on(VALIDATION) if metric.lower_is_better), None)


def pareto_front(results: Results) -> list[str]:
    """The points that no other beats on both accuracy and the traded metric, the most accurate first."""
    if not (traded := traded_metric(results)):
        return []
    means = [
        (-seeds["accuracy"].mean(), seeds[traded].mean(), name)
        for name, seeds in whole_points(results).items()
    ]
    front, last = [], (0.0, float("inf"))
    for loss, bias, name in sorted(means):
        if bias < last[1] or (loss, bias) == last:
            front.append(name)
            last = (loss, bias)
    return front


def search_table(results: Results) -> Table:
    points, objective = whole_points(results), results.study.objective
    values = {name: value for name, seeds in points.items() if pd.notna(value := seeds["objective"].iloc[0])}
    ranked = sorted(values, key=values.__getitem__, reverse=objective.direction == "maximize")
    front, metrics = pareto_front(results), [metric.name for metric in results.brief_metrics(VALIDATION)]
    header = ["Point", "Objective", *map(metric_title, metrics)]
    rows = [
        [name, f"{values[name]:.1f}", *(spread(points[name][metric]) for metric in metrics)]
        for name in ranked
    ]
    notes = [
        f"Best: {name}. It was chosen on validation, so confirm it with --test or --eval."
        for name in ranked[:1]
    ]
    if front:
        header.append("On the front")
        rows = [[*row, "yes" if row[0] in front else ""] for row in rows]
        traded = metric_title(str(traded_metric(results))).lower()
        notes.append(f"On the front: no other point has both a higher accuracy and a lower {traded}.")
    return table_of(
        results,
        "search",
        f"Points by {objective.name}",
        header,
        rows,
        *notes,
        *missing_groups_notes(results, VALIDATION),
    )
