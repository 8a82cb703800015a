"""The trade between accuracy and a bias."""

import pandas as pd

from analysis.report.cells import shown_variants
from analysis.results import Results


def whole_points(results: Results, evaluation: str) -> dict[str, pd.DataFrame]:
    """A point counts only with all its seeds."""
    variants = shown_variants(results, evaluation)
    return {variant: seeds for variant, seeds in variants if len(seeds) >= len(results.study.question.seeds)}


def traded_metric(results: Results, evaluation: str) -> str | None:
    """The first of a short table's for which lower is better."""
    return next((metric.name for metric in results.brief_metrics(evaluation) if metric.lower_is_better), None)


def pareto_front(results: Results, evaluation: str) -> list[str]:
    """The points that no other beats on both accuracy and the traded metric, the most accurate first."""
    if not (traded := traded_metric(results, evaluation)):
        return []
    means = [
        (-seeds["accuracy"].mean(), seeds[traded].mean(), name)
        for name, seeds in whole_points(results, evaluation).items()
    ]
    front, last = [], (0.0, float("inf"))
    for loss, bias, name in sorted(means):
        if bias < last[1] or (loss, bias) == last:
            front.append(name)
            last = (loss, bias)
    return front
