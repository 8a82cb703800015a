"""Which class `fpr_gap` and `tpr_gap` are about."""

from collections.abc import Mapping

from analysis.metrics.fairness import rarest
from search_spaces.errors import unknown


def positive_class(typed: str | None, labels: Mapping[str, int]) -> str:
    """`labels` counts the rows of each class."""
    if typed is None:
        return rarest(labels)
    spellings = {name.lower(): name for name in labels}
    if typed.lower() not in spellings:
        raise unknown("class in --positive", typed, labels)
    return spellings[typed.lower()]
