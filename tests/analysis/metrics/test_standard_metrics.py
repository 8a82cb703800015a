import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics

from analysis.metrics import evaluate
from analysis.metrics.counts import Predicted
from analysis.metrics.standard import WORST_GROUP_ACCURACY
from analysis.statistics.bootstrap import Bootstrap
from tests.analysis.studies import half_width, planned_difference

ROWS = st.lists(
    st.tuples(st.sampled_from("abcd"), st.sampled_from("abcde"), st.sampled_from("xyz")), min_size=1
)


@pytest.mark.filterwarnings("ignore::UserWarning")
@given(ROWS)
def test_they_agree_with_scikit_learn(listed):
    rows = pd.DataFrame(listed, columns=["label", "prediction", "category"])
    gold, predicted = rows["label"].tolist(), rows["prediction"].tolist()
    groups = rows.groupby(["label", "category"])
    expected = {
        "macro_f1": metrics.f1_score(gold, predicted, average="macro"),
        "balanced_accuracy": metrics.balanced_accuracy_score(gold, predicted),
        "mcc": metrics.matthews_corrcoef(gold, predicted),
        "worst_group_accuracy": min(metrics.accuracy_score(g["label"], g["prediction"]) for _, g in groups),
    }
    found = evaluate(rows.assign(condition=rows["label"]))
    assert {name: found[name] / 100 for name in expected} == pytest.approx(expected)
    assert sum(name.startswith("accuracy_group_") for name in found) == len(groups)


def test_three_rows_cannot_settle_the_worst_group():
    rows = pd.DataFrame({"label": "a", "condition": "a", "category": ["few"] * 3 + ["many"] * 997})
    bootstrap, right = Bootstrap(rows), np.array(["a"] * 1000, object)
    sides = [
        [[Predicted.of_all(labels)]] * 5
        for labels in (right, np.where(rows["category"] == "few", "b", right))
    ]
    difference = planned_difference(sides, WORST_GROUP_ACCURACY, bootstrap)
    assert 90 < difference.value < half_width(difference)
