"""Which rows are in which group. Groups may overlap, and a row may be in none."""

import numpy as np
import pandas as pd

from analysis.metrics.counts import GROUP, NO_GROUP, groups_in


def memberships(rows: pd.DataFrame) -> pd.DataFrame:
    """Each row's condition and category, once for each group that it is in. The index is its position."""
    found = rows.filter(GROUP).reset_index(drop=True)
    if "category" not in found:
        return found
    names = {cell: groups_in(cell) for cell in found["category"].unique()}
    if max(map(len, names.values()), default=1) == 1:
        return found
    return found.assign(category=[names[cell] for cell in found["category"].tolist()]).explode("category")


def in_a_group(members: pd.DataFrame) -> pd.DataFrame:
    """Without the rows whose group cell is empty, unless every row's is."""
    named = members[members["category"] != NO_GROUP] if "category" in members else members
    return named if len(named) else members


def one_of_each(members: pd.DataFrame, units: np.ndarray) -> pd.DataFrame:
    """Each unit's first row in each group. A group is only as large as its units are many."""
    return members[~members.assign(unit=units[members.index]).duplicated().to_numpy()]


def names_of(members: pd.DataFrame) -> pd.Series:
    return (
        members["condition"] + " × " + members["category"] if "category" in members else members["condition"]
    )
