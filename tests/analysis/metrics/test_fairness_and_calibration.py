"""The gaps, AUROC and calibration error, against fairlearn and scikit-learn."""

import numpy as np
import pandas as pd
import pytest
from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.calibration import calibration_curve
from sklearn.metrics import roc_auc_score

from analysis.metrics import BUILT_IN, evaluate
from analysis.metrics.counts import BOTH, NO_GROUP, Predicted, Tally
from analysis.metrics.fairness import rarest, with_positive
from analysis.metrics.probabilities import AUROC


def rows_of(seed, classes, size, decimals):
    """Every group has every class. Few decimals make ties."""
    rng, names = np.random.default_rng(seed), np.array(list("abcde"[:classes]), object)
    weights = rng.random((size, classes)).round(decimals) + 0.1
    shares = weights / weights.sum(1, keepdims=True)
    labels = np.concatenate([np.repeat(names, 3), rng.choice(names, size - 3 * classes)])
    rows = pd.DataFrame({"label": labels, "condition": labels, "category": np.resize(list("xyz"), size)})
    probabilities = {f"probabilities_{name}": shares[:, at] for at, name in enumerate(names)}
    return rows.assign(prediction=names[shares.argmax(1)], **probabilities), shares


TABLES = st.builds(
    rows_of, st.integers(0, 10**6), st.integers(2, 5), st.integers(15, 80), st.sampled_from([0, 1, 6])
)


@settings(max_examples=25)
@given(TABLES)
def test_the_gaps_are_fairlearns(table):
    rows, _ = table
    rates = {"fpr_gap": false_positive_rate, "tpr_gap": true_positive_rate}
    theirs = MetricFrame(
        metrics=rates,
        y_true=rows["label"] == "b",
        y_pred=rows["prediction"] == "b",
        sensitive_features=rows["category"],
    ).difference()
    ours = evaluate(rows, with_positive(BUILT_IN, "b"))
    assert [ours[name] for name in rates] == pytest.approx(100 * theirs[list(rates)].to_numpy())


@settings(max_examples=50)
@given(TABLES)
def test_auroc_and_calibration_error_are_scikit_learns(table):
    rows, shares = table
    ours, confidence = evaluate(rows), shares.max(1)
    scores = shares[:, 1] if shares.shape[1] == 2 else shares
    assert ours["auroc"] == pytest.approx(100 * roc_auc_score(rows["label"], scores, multi_class="ovr"))
    accuracy, mean = calibration_curve(
        rows["label"] == rows["prediction"], confidence, n_bins=10, pos_label=True
    )
    sizes = np.bincount(np.searchsorted(np.linspace(0, 1, 11)[1:-1], confidence))
    assert ours["calibration_error"] == pytest.approx(
        100 * abs(accuracy - mean) @ sizes[sizes > 0] / len(rows)
    )


def test_a_two_way_set_has_no_calibration_error_even_for_a_run_that_never_predicts_the_coarse_label():
    rows = rows_of(0, 3, 30, 6)[0].assign(prediction="a")
    assert "calibration_error" in evaluate(rows)
    coarse = rows["label"].where(rows["label"] == "a", "not a")
    assert "calibration_error" not in evaluate(rows.assign(label=coarse, condition=coarse))


def test_a_redraw_weighs_rows_as_scikit_learn_does():
    rows, shares = rows_of(0, 2, 60, 1)
    run = Predicted(np.arange(60), rows["prediction"].to_numpy(), {"a": shares[:, 0], "b": shares[:, 1]})
    weights = np.random.default_rng(0).integers(0, 4, (60, 3)).astype(float)
    theirs = [100 * roc_auc_score(rows["label"], shares[:, 1], sample_weight=each) for each in weights.T]
    assert AUROC.measure(Tally(rows).count([run], weights, by_row=True))[:, 0] == pytest.approx(theirs)


def test_a_row_counts_in_each_of_its_groups_and_once_in_accuracy():
    rows = pd.DataFrame(
        [
            ("ok", "bad", f"x{BOTH}y"),
            ("ok", "ok", "x"),
            ("ok", "ok", "x"),
            ("ok", "ok", "y"),
            ("ok", "bad", NO_GROUP),
            ("bad", "bad", "x"),
        ],
        columns=["label", "prediction", "category"],
    )
    found = evaluate(rows.assign(condition=rows["label"]), with_positive(BUILT_IN, "bad"))
    assert found["accuracy"] == pytest.approx(400 / 6) and found["worst_group_accuracy"] == 50
    assert found["fpr_gap"] == pytest.approx(50 - 100 / 3) and found["accuracy_category_x"] == 75
    assert "tpr_gap" not in found and not any(BOTH in name for name in found)


def test_a_set_has_no_gap_without_groups_or_without_the_positive_class():
    rows, _ = rows_of(0, 2, 30, 6)
    assert "fpr_gap" not in evaluate(rows.drop(columns="category"), with_positive(BUILT_IN, "a"))
    assert "fpr_gap" not in evaluate(rows, with_positive(BUILT_IN, "c"))


def test_the_positive_class_is_the_rarest_and_of_equals_the_last():
    assert (rarest({"hate": 1, "ok": 9}), rarest({"true": 5, "false": 5})) == ("hate", "true")
