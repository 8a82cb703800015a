"""A study's finished runs, by their variants' means on validation. One lucky run decides nothing."""

import numpy as np
import pandas as pd

from analysis.results import Results
from analysis.statistics.selection import best_of
from analysis.study.names import VALIDATION
from analysis.study.points import PointRecord, Row


def ranked_runs(results: Results) -> pd.DataFrame:
    """The best variant first, and within it the best run.

    `merit` and its mean, `variant_merit`, are by the study's `ranked_by`. Accuracy breaks ties, and then
    having a kept model. What is not above chance comes after all that is.
    """
    results = results.whole
    runs = results.runs[(results.runs["status"] == "done") & results.runs["chosen"]]
    runs = runs[np.array([results.has(key, VALIDATION) for key in runs["key"]], bool)]
    if runs.empty:
        return runs.assign(merit=0.0, variant_merit=0.0, is_fit=False)
    figures = results.figures[results.figures["evaluation"] == VALIDATION].set_index("key")
    merits = runs["validation_merit"]
    if merits.isna().any():
        # Those of runs that have changed since are not used.
        merits = runs["key"].map(_merits(results, figures))
    ranked = runs.assign(
        merit=merits.astype(float),
        accuracy=runs["key"].map(figures["accuracy"]),
        is_kept=runs["kept_model"] != "",
    )
    # A run's best epoch flatters a variant that is noisy from epoch to epoch, so its mean is the table's.
    fair = results.judged.figures.query("evaluation == @VALIDATION").set_index("key")
    is_a_metric = results.judged.is_cross_fitted and results.study.question.ranked_by.name in fair
    ranked["fair_merit"] = ranked["key"].map(_merits(results, fair)) if is_a_metric else ranked["merit"]
    ranked["fair_accuracy"] = ranked["key"].map(fair["accuracy"])
    ranked["is_fit"] = [not results.flag(key, VALIDATION) for key in ranked["key"]]
    variants = ranked.groupby(["model", "variant"], sort=False)
    ranked = ranked.assign(
        # A variant whose one lucky run has finished is not yet the best.
        is_whole=ranked["seeding"].ne("shared")
        | variants["key"]
        .transform("size")
        .ge(len(results.study.question.seeds) * len(results.study.data.splits)),
        has_a_fit_run=variants["is_fit"].transform("any"),
        variant_merit=variants["fair_merit"].transform("mean").round(9),
        variant_accuracy=variants["fair_accuracy"].transform("mean").round(9),
        earliness=-variants.ngroup(),
    )
    of_variants = ["is_whole", "has_a_fit_run", "variant_merit", "variant_accuracy", "earliness"]
    return ranked.sort_values(
        [*of_variants, "is_fit", "merit", "accuracy", "is_kept"], ascending=False, kind="stable"
    )


def best_point(results: Results, row: Row) -> PointRecord:
    """Of a variant's tuned values, those with the best mean on validation over every fold."""
    primary, first_seeds = results.metrics[0], results.study.question.seeds
    figures = results.figures[results.figures["evaluation"] == VALIDATION].set_index("key")
    merits = figures.reindex(columns=[primary.name])[primary.name].map(primary.merit)
    points = [point for point in results.study.points if point.row == row]
    tried = [[merits.get(slot.key, np.nan) for slot in p.runs if slot.seed in first_seeds] for p in points]
    return points[best_of(np.array(tried, float))]


def _merits(results: Results, figures: pd.DataFrame) -> pd.Series:
    """By the objective or, where that needs the system's code, by the primary metric."""
    objective, primary = results.study.question.ranked_by, results.metrics[0]
    if objective.name not in figures:
        return figures[primary.name].map(primary.merit)
    return -figures[objective.name] if objective.direction == "minimize" else figures[objective.name]
