import numpy as np
import pandas as pd
import pytest

from analysis import Metric
from analysis.metrics import ACCURACY, evaluate
from analysis.metrics.mlaci import CELLS, CONTENT_EFFECT, SCORE, chance_content_effect
from analysis.results import degenerate

SIZES = dict(zip(CELLS, (36, 35, 36, 37), strict=True))


@pytest.mark.parametrize(
    ("right", "expected"),
    [
        ((27, 30, 29, 32), (81.9444, 5.7432, 28.1737)),
        ((27, 28, 33, 32), (83.3333, 8.3333, 25.7711)),
        ((32, 32, 34, 36), (93.0556, 4.2042, 35.1224)),
        ((32, 21, 29, 23), (72.9167, 14.4444, 19.5108)),
        ((22, 29, 29, 23), (71.5278, 20.0697, 17.6706)),
    ],
)
def test_the_papers_counts_give_the_task_scorers_figures(right, expected):
    rows = pd.DataFrame(
        {"condition": cell, "label": True, "prediction": row < count}
        for cell, count in zip(CELLS, right, strict=True)
        for row in range(SIZES[cell])
    )
    metrics = evaluate(rows)
    assert (metrics["accuracy"], metrics["content_effect"], metrics["score"]) == pytest.approx(
        expected, abs=1e-4
    )
    assert metrics["accuracy_pi"] == pytest.approx(100 * right[1] / 35)


def test_other_conditions_have_accuracies_only():
    rows = pd.DataFrame(
        {
            "label": list("aabb"),
            "prediction": list("abbb"),
            "condition": list("aabb"),
            "category": list("xxxy"),
        }
    )
    expected = {
        "accuracy": 75,
        "accuracy_a": 50,
        "accuracy_b": 100,
        "accuracy_category_x": 200 / 3,
        "accuracy_category_y": 100,
        "accuracy_group_x__a": 50,
        "accuracy_group_x__b": 100,
        "accuracy_group_y__b": 100,
    }
    assert evaluate(rows, [ACCURACY, CONTENT_EFFECT, SCORE]) == pytest.approx(expected)


def test_an_unbiased_model_shows_a_content_effect_by_chance():
    assert chance_content_effect(90, SIZES) == pytest.approx(5.6, abs=0.1)


def test_degenerate_runs_are_flagged():
    labels = pd.Series([True, False] * 72)
    assert degenerate(labels, np.array([True] * 144)) == "predicts one class"
    assert degenerate(labels, np.array([True, True, False, False] * 36)) == "near chance"
    assert degenerate(labels, labels.to_numpy()) == ""
    assert degenerate(labels, ~labels.to_numpy()) == "below chance"


def test_a_metric_is_a_function_of_counts_and_is_left_out_where_its_rows_are_absent():
    rows = pd.DataFrame({"label": list("aaab"), "prediction": list("abbb"), "condition": list("aaab")})
    precision = Metric("precision_b", lambda counts: counts.where(prediction="b").accuracy)
    absent = Metric("absent", lambda counts: counts.where(category="x").accuracy)
    assert evaluate(rows, [precision, absent]) == pytest.approx(
        {"precision_b": 100 / 3, "accuracy_a": 100 / 3, "accuracy_b": 100}
    )
    with pytest.raises(ValueError, match="one value for each"):
        evaluate(rows, [Metric("reduced", lambda counts: counts.accuracy.max())])
