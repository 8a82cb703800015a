"""The table of a search's points, by the study's objective."""

import pandas as pd

from analysis.report.cells import epoch_notes, metric_title, spread, table_of
from analysis.report.front import pareto_front, traded_metric, whole_points
from analysis.report.prose.groups import missing_groups_notes
from analysis.report.render.table import Table
from analysis.results import Results
from analysis.study.names import VALIDATION


def search_table(results: Results) -> Table:
    points, objective = whole_points(results, VALIDATION), results.study.question.objective
    values = {name: value for name, seeds in points.items() if pd.notna(value := seeds["objective"].iloc[0])}
    ranked = sorted(values, key=values.__getitem__, reverse=objective.direction == "maximize")
    front = pareto_front(results, VALIDATION)
    metrics = [metric.name for metric in results.brief_metrics(VALIDATION)]
    header = ["Point", "Objective", *map(metric_title, metrics)]
    rows = [
        [name, f"{values[name]:.1f}", *(spread(points[name][metric]) for metric in metrics)]
        for name in ranked
    ]
    notes = [
        f"Best: {name}. These rows chose it, so only --test or --eval can confirm it." for name in ranked[:1]
    ]
    if front:
        header.append("On the front")
        rows = [[*row, "yes" if row[0] in front else ""] for row in rows]
        traded = metric_title(str(traded_metric(results, VALIDATION))).lower()
        notes.append(f"On the front: no other point has both a higher accuracy and a lower {traded}.")
    return table_of(
        results,
        "search",
        f"Points by {objective.name}",
        header,
        rows,
        *notes,
        *epoch_notes(results, VALIDATION),
        *missing_groups_notes(results, VALIDATION),
    )
