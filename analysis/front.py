"""The trade between accuracy and content effect, and the best point by the study's objective."""

import pandas as pd

from analysis.cells import by_variant, metric_title, spread, table_of
from analysis.results import Results
from analysis.table import Table


def whole_points(results: Results) -> dict[str, pd.DataFrame]:
    """A point counts only with all its seeds."""
    return {
        variant: runs for variant, runs in by_variant(results) if len(runs) == len(results.study["seeds"])
    }


def pareto_front(results: Results) -> list[str]:
    """The points that no other beats on both accuracy and content effect, the most accurate first."""
    if "content_effect" not in results.headline_metrics():
        return []
    means = [
        (-runs["accuracy"].mean(), runs["content_effect"].mean(), name)
        for name, runs in whole_points(results).items()
    ]
    front, last = [], (0.0, float("inf"))
    for loss, effect, name in sorted(means):
        if effect < last[1] or (loss, effect) == last:
            front.append(name)
            last = (loss, effect)
    return front


def search_table(results: Results) -> Table:
    points, objective = whole_points(results), results.study["objective"]
    values = {name: point["objective"] for name, runs in points.items() for point in [runs.iloc[0]]}
    ranked = sorted(values, key=values.__getitem__, reverse=objective["direction"] == "maximize")
    front, metrics = pareto_front(results), results.headline_metrics()
    rows = [
        [name, f"{values[name]:.1f}", *(spread(points[name][metric]) for metric in metrics)]
        + (["yes" * (name in front)] if front else [])
        for name in ranked
    ]
    header = ["Point", "Objective", *map(metric_title, metrics), *(["On the front"] if front else [])]
    best = (
        f"Best: {ranked[0]}. It was chosen on validation, so confirm it with --test or --eval."
        if ranked
        else ""
    )
    legend = "On the front: no other point has both a higher accuracy and a lower content effect." * bool(
        front
    )
    return table_of(results, "search", f"Points by {objective['name']}", header, rows, best, legend)
