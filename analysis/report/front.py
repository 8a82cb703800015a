"""The trade between accuracy and a bias, on validation."""

import pandas as pd

from analysis.report.cells import shown_variants
from analysis.results import Results
from analysis.study.names import VALIDATION


def whole_points(results: Results) -> dict[str, pd.DataFrame]:
    """A point counts only with all its seeds."""
    variants = shown_variants(results, VALIDATION)
    return {variant: seeds for variant, seeds in variants if len(seeds) >= len(results.study.question.seeds)}


def traded_metric(results: Results) -> str | None:
    """The first of a short table's for which lower is better."""
    return next((metric.name for metric in results.brief_metrics(VALIDATION) if metric.lower_is_better), None)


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
