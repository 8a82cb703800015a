"""A row's group is its condition, crossed with its category where the set has one."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from analysis.groups import memberships
from analysis.metrics.counts import GROUP, NO_GROUP, STRATUM
from trainables.data.headers import CROSS


def numbered(rows: pd.DataFrame, traits: Iterable[str]) -> np.ndarray:
    """By first appearance, so that no name's spelling decides a result."""
    present = [name for name in traits if name in rows]
    return rows.groupby(present, sort=False).ngroup().to_numpy() if present else np.zeros(len(rows), int)


def groups_of(rows: pd.DataFrame) -> np.ndarray:
    return numbered(rows, GROUP)


def strata_of(rows: pd.DataFrame) -> np.ndarray:
    """What a split keeps in proportion: the groups as the file has them, whatever rules have made of them."""
    return numbered(rows, ["condition", STRATUM if STRATUM in rows else "category"])


def missing_groups(rows: pd.DataFrame, others: Iterable[pd.DataFrame], of_the_same_data: bool) -> list[str]:
    """The groups that other sets have and these rows lack. A set from elsewhere may have kinds of its own."""
    ours = _kinds(rows)
    conditions, categories = {condition for condition, _ in ours}, {category for _, category in ours}
    missing: set[tuple[str, str]] = set()
    for theirs in map(_kinds, others):
        # With other conditions, such as two-way labels, no group can be matched.
        if conditions <= {condition for condition, _ in theirs}:
            shares_categories = any(category in categories for _, category in theirs if category)
            if shares_categories or (of_the_same_data and any(category for _, category in theirs)):
                missing |= {kind for kind in theirs - ours if kind[1] != NO_GROUP}
            else:
                missing |= {(condition, "") for condition, _ in theirs if condition not in conditions}
    return sorted(CROSS.join(filter(None, kind)) for kind in missing)


def _kinds(rows: pd.DataFrame) -> set[tuple[str, str]]:
    kinds = memberships(rows.filter(GROUP).drop_duplicates()).reindex(columns=GROUP, fill_value="")
    return set(kinds.itertuples(index=False, name=None))
