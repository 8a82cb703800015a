"""A unit is the rows that are one piece of evidence, such as the copies of a text."""

import numpy as np
import pandas as pd

from analysis.metrics.counts import GROUP


def copies_of(texts: pd.DataFrame) -> np.ndarray:
    return texts.groupby(list(texts.columns), sort=False).ngroup().to_numpy()


def joined(units: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The smallest units that keep together what either numbering does."""
    from scipy import sparse

    # A graph of both kinds of unit, in which each row joins its two.
    size, first, second = len(units), pd.factorize(units)[0], pd.factorize(others)[0]
    graph = sparse.coo_array((np.ones(size), (first, size + second)), shape=(2 * size, 2 * size))
    return pd.factorize(sparse.csgraph.connected_components(graph, directed=False)[1][first])[0]


def one_of_each(rows: pd.DataFrame, units: np.ndarray) -> np.ndarray:
    """The position of each unit's first row in each group. A group is only as large as its units are many."""
    return np.flatnonzero(~rows.filter(GROUP).assign(unit=units).duplicated())
