"""The gaps between groups in how often a model predicts the positive class (Hardt et al. 2016)."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import permutations

import numpy as np

from analysis.metrics.counts import NO_GROUP, Counts, are_the_class
from analysis.metrics.metric import Metric, Parts

# Verdicts weigh every pair of groups.
MOST_GROUPS = 30


def differences_in_rate(counts: Counts, positive: str | None = None, *, of_positives: bool) -> np.ndarray:
    """[pairs of groups, ...]. The largest is the gap."""
    counts = counts.in_each_group
    is_positive = are_the_class(counts.cells["label"], positive)
    rows = counts.only((is_positive == of_positives) & (counts.cells["category"] != NO_GROUP))
    groups = len(rows.kinds("category"))
    if not is_positive.any() or not 2 <= groups <= MOST_GROUPS:
        return counts.undefined[None]
    flagged = rows.only(are_the_class(rows.cells["prediction"], positive))
    rates = np.moveaxis(100 * flagged.totals("category", like=rows) / rows.totals("category"), -1, 0)
    one, other = np.array(list(permutations(range(groups), 2))).T
    return rates[one] - rates[other]


def _gap(name: str, of_positives: bool, positive: str | None = None) -> Metric:
    return Metric(
        name,
        partial(differences_in_rate, positive=positive, of_positives=of_positives),
        lower_is_better=True,
        takes_worst=True,
        in_brief=False,
        parts=Parts(("category",), among=(positive, of_positives)),
    )


# No set has them until `with_positive` has named the class.
FPR_GAP, TPR_GAP = _gap("fpr_gap", of_positives=False), _gap("tpr_gap", of_positives=True)


def is_a_gap(metric: Metric) -> bool:
    """A system's own metric of the same name is none."""
    return isinstance(metric.function, partial) and metric.function.func is differences_in_rate


def with_positive(metrics: Sequence[Metric], positive: str | None) -> tuple[Metric, ...]:
    return tuple(
        replace(_gap(each.name, each.name == TPR_GAP.name, positive), chooses_epoch=each.chooses_epoch)
        if is_a_gap(each)
        else each
        for each in metrics
    )


def rarest(labels: Mapping[str, int]) -> str:
    """The usual positive class. Of equals it is the last, such as `true`, `positive` or 1."""
    return min(sorted(labels, reverse=True), key=labels.__getitem__)
