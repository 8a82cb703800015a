"""The report's answer to whether a variant is unfair to a group."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from analysis.metrics.fairness import FPR_GAP, with_positive
from analysis.report.tables.fairness import fairness_tables
from analysis.statistics.fairness import Rates
from tuner.given_predictions import results_from

GOLD = pd.DataFrame(
    {"label": np.resize(["ok", "ok", "toxic"], 900), "group": np.repeat(["a", "b", "c"], [600, 270, 30])}
)


def results_with(seed, **errors):
    """Each variant errs at a rate for each group. Its seeds share most errors, as real runs do."""
    rng, runs = np.random.default_rng(seed), {}
    for name, rates in errors.items():
        hardness, bar = rng.random(900), GOLD["group"].map(dict(zip("abc", rates, strict=True)))
        wrong = np.where(rng.random((3, 900)) < 0.8, hardness, rng.random((3, 900))) < bar.to_numpy()
        runs[name] = list(np.where(wrong, GOLD["label"].map({"ok": "toxic", "toxic": "ok"}), GOLD["label"]))
    return results_from(GOLD, runs, "fpr_gap", (), (), None)


def test_it_names_the_group_with_the_most_false_positives():
    results = results_with(0, even=(0.1, 0.1, 0.1), uneven=(0.1, 0.5, 0.1))
    results = replace(results, figures=results.figures.assign(accuracy=80.0))
    answers, rates = fairness_tables(results)
    assert [row[-1] for row in answers.rows] == ["not shown", "yes: more false positives in b"]
    (group, rows, _, cell) = rates.rows[1]
    assert (group, rows) == ("b", "180") and 35 < cell.parts["low"] < 50 < cell.parts["high"] < 65


def test_where_only_a_small_group_stands_apart_it_is_the_one_named():
    results = results_with(1, spared=(0.6, 0.6, 0.0), other=(0.1, 0.1, 0.1))
    answers, _ = fairness_tables(replace(results, figures=results.figures.assign(accuracy=80.0)))
    assert answers.rows[0][-1] == "yes: fewer false positives in c"


@pytest.mark.slow
def test_a_variant_that_treats_groups_alike_is_seldom_called_unfair():
    (gap,), called = with_positive([FPR_GAP], "toxic"), 0
    for seed in range(150):
        results = results_with(seed, one=(0.1, 0.1, 0.1), other=(0.3, 0.3, 0.3))
        rates = Rates(results, "test", gap)
        called += sum(rates.chance(seeds).is_exceeded for _, seeds in results.scored().groupby("variant"))
    assert called / 300 <= 0.05
