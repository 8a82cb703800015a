"""Finds the rows that belong together. A unit stays on one side of a split, and counts as one row does."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd

from analysis.units import copies_of, first_rows, joined
from trainables.data.near_copies import Words, edits, templates

# Of a set's rows. A larger unit would leave little to split, and would widen every interval.
LARGEST_SHARE = 1 / 20
# One template is no chain of chance likenesses, and stays whole for as long as it fits in a usual fold.
LARGEST_TEMPLATE = 1 / 5
# A column is offered for --fold-by if it agrees with this share of so many near copies.
AGREEMENT, FEWEST_NEAR_COPIES = 0.7, 10


def find_units(texts: pd.DataFrame, declared: pd.Series | None = None) -> np.ndarray:
    """Numbers the rows by unit, from 0. Equal `declared` values replace the search for near copies."""
    copies = copies_of(texts)
    layer = copies if declared is None else joined(copies, _numbered(declared))
    units = first_rows(layer)
    # Each row takes the loosest rule under which its unit is small enough. Declared units may be any size.
    for rule, largest in _rules(texts, copies, with_near_copies=declared is None):
        layer = joined(layer, rule)
        units = np.where(_is_small(layer, largest if declared is None else 1), first_rows(layer), units)
    return pd.factorize(units)[0]


def agreeing_column(texts: pd.DataFrame, units: np.ndarray, columns: Mapping[Any, Callable[[], Any]]) -> Any:
    """The column that best says which rows belong together, if it would join more than were found."""
    firsts, agreements = first_rows(units), {}
    if not columns or (firsts != np.arange(len(units))).sum() < FEWEST_NEAR_COPIES:
        return None
    copies = copies_of(texts)
    near = copies != copies[firsts]
    for header, read in columns.items() if near.sum() >= FEWEST_NEAR_COPIES else ():
        values = _numbered(read())
        if _is_small(values, LARGEST_TEMPLATE).all() and joined(units, values).max() < units.max():
            agreements[header] = (values == values[firsts])[near].mean()
    best = max(agreements, key=lambda header: agreements[header], default=None)
    return best if best is not None and agreements[best] >= AGREEMENT else None


def _rules(
    texts: pd.DataFrame, copies: np.ndarray, with_near_copies: bool
) -> Iterator[tuple[np.ndarray, float]]:
    """What each rule joins, the strictest first, and the share of the rows that a unit of it may have."""
    if len(texts.columns) > 1:
        # A text in many rows is a topic, such as a stance target, and not a premise.
        first, second = (_only_the_small(copies_of(texts.iloc[:, [at]]), LARGEST_SHARE) for at in (0, 1))
        yield first
        # A table of claims and their evidence has the shared text second.
        if len(pd.unique(second[0])) < len(pd.unique(first[0])):
            yield second
    if with_near_copies:
        words = Words.of(texts[~pd.Series(copies).duplicated().to_numpy()])
        (by_template, own_template), by_edit = templates(words), edits(words)
        yield _only_the_small(own_template[copies], LARGEST_TEMPLATE)
        # Shared words chain unrelated texts sooner than a template does, so that rule is given up first.
        for units in (
            *(by_template[0.9], by_edit[0.9], by_template[0.8], by_edit[0.8]),
            *(by_template[0.7], by_template[0.6], by_edit[0.7], by_edit[0.6]),
        ):
            yield units[copies], LARGEST_SHARE


def _numbered(values: pd.Series) -> np.ndarray:
    """An empty cell joins nothing."""
    return pd.factorize(np.where(values == "", -1 - np.arange(len(values)), pd.factorize(values)[0]))[0]


def _only_the_small(units: np.ndarray, share: float) -> tuple[np.ndarray, float]:
    return np.where(_is_small(units, share), units, -1 - np.arange(len(units))), share


def _is_small(units: np.ndarray, share: float) -> np.ndarray:
    return np.bincount(units)[units] <= share * len(units)
