"""A study's finished runs, the best on validation first. No rows that judge have a say."""

import pandas as pd

from analysis.results import Results
from analysis.study.names import VALIDATION


def ranked_runs(results: Results) -> pd.DataFrame:
    """With `merit`, by the study's objective. Accuracy breaks ties, and then having a kept model."""
    runs = results.runs[results.runs["status"] == "done"]
    if runs.empty:
        return runs.assign(merit=0.0)
    figures = results.figures[results.figures["evaluation"] == VALIDATION].set_index("key")
    merits = runs["validation_merit"]
    if merits.isna().any():
        # Those of runs that have changed since are not used.
        merits = runs["key"].map(_merits(results, figures))
    ranked = runs.assign(merit=merits, accuracy=runs["key"].map(figures["accuracy"]))
    ranked["is_kept"] = ranked["kept_model"] != ""
    return ranked.sort_values(["merit", "accuracy", "is_kept"], ascending=False, kind="stable")


def _merits(results: Results, figures: pd.DataFrame) -> pd.Series:
    """By the objective or, where that needs the system's code, by the primary metric."""
    objective, primary = results.study.question.objective, results.metrics[0]
    if objective.name not in figures:
        return figures[primary.name].map(primary.merit)
    return -figures[objective.name] if objective.direction == "minimize" else figures[objective.name]
