"""Copies of a text are one piece of evidence, however unevenly they are spread."""

import numpy as np
import pandas as pd
import pytest

from analysis.metrics import ACCURACY
from analysis.metrics.counts import Predicted
from analysis.metrics.standard import BALANCED_ACCURACY, MACRO_F1, WORST_GROUP_ACCURACY
from analysis.statistics.bootstrap import Bootstrap
from analysis.units import copies_of
from tests.analysis.studies import half_width, planned_difference


def difference(rows, metric, wrong=(), units=None):
    """Of a flawless variant and one that is wrong on some texts, over three seeds."""
    rows = pd.DataFrame(rows, columns=["text", "label", "category"]).eval("condition = label")
    copies, labels = copies_of(rows[["text"]]), rows["label"].to_numpy()
    bootstrap = Bootstrap(rows, copies if units is None else units, copies)
    sides = [
        [[Predicted.of_all(answers)]] * 3
        for answers in (labels, np.where(rows["text"].isin(wrong), "other", labels))
    ]
    return planned_difference(sides, metric, bootstrap)


@pytest.mark.parametrize("metric", [MACRO_F1, BALANCED_ACCURACY])
def test_a_rare_class_gains_nothing_by_copies_in_other_groups(metric):
    common = [(f"p{number}", "yes", f"g{number % 20}") for number in range(400)]
    once, spread = (
        difference(
            common + [(f"n{number}", "no", f"g{group}") for number in range(5) for group in groups], metric
        )
        for groups in ([0], range(20))
    )
    # 3.689 of five rows, in one of two classes.
    assert [half_width(once), half_width(spread)] == pytest.approx([36.9] * 2, abs=0.5)


@pytest.mark.parametrize("metric", [ACCURACY, MACRO_F1, WORST_GROUP_ACCURACY])
@pytest.mark.parametrize("copied", [1, 3])
def test_a_few_much_copied_texts_make_no_verdict(metric, copied):
    single = [(f"{label} {number}", label, "g") for label in ("yes", "no") for number in range(100)]
    texts = [f"copied {number}" for number in range(copied)]
    found = difference(single + [(text, "rare", "g") for text in texts] * 100, metric, wrong=texts)
    assert 20 < found.value < half_width(found)


def test_a_large_unit_of_different_texts_is_no_copy():
    rows = [(f"text {number}", "yes", "g") for number in range(600)]
    one_author_and_many = np.arange(600).clip(max=399)
    found = difference(rows, ACCURACY, units=one_author_and_many)
    assert 1.96 * found.readings[0].row_variance ** 0.5 == pytest.approx(368.9 / 400, abs=0.01)
