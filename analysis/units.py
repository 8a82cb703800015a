"""A unit is the rows that are one piece of evidence, such as the copies of a text."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc


def without_punctuation(texts: pd.Series) -> pa.Array:
    """In lower case, with a space for each mark. A text of marks alone, such as ":)", stays as it is."""
    lower = pc.utf8_lower(pa.array(texts.astype(str), pa.large_string()))
    plain = pc.utf8_trim_whitespace(pc.replace_substring_regex(lower, r"\pP+", " "))
    return pc.if_else(pc.equal(plain, ""), lower, plain)


def copies_of(texts: pd.DataFrame) -> np.ndarray:
    """Numbers the rows. Those that differ only in letter case, spaces and punctuation share a number."""
    numbers = np.zeros(len(texts), np.int64)
    for _, column in texts.items():
        letters = pc.replace_substring(without_punctuation(column), " ", "")
        numbers = pd.factorize(
            numbers * len(texts) + pd.factorize(pd.arrays.ArrowExtensionArray(letters))[0]
        )[0]
    return numbers


def linked(units: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The units, with the rows `first[i]` and `second[i]` put into one. Units are numbered from 0."""
    from scipy import sparse

    apart = units[first] != units[second]
    if not apart.any():
        return units
    edges, size = (units[first[apart]], units[second[apart]]), units.max() + 1
    graph = sparse.coo_array((np.ones(apart.sum(), bool), edges), shape=(size, size))
    return sparse.csgraph.connected_components(graph, directed=False)[1][units]


def first_rows(values: np.ndarray) -> np.ndarray:
    """For each row, the position of the first row with its value."""
    numbers = pd.factorize(values)[0]
    return np.flatnonzero(~pd.Series(numbers).duplicated().to_numpy())[numbers]


def joined(units: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The smallest units that keep together what either numbering does."""
    return pd.factorize(linked(pd.factorize(units)[0], np.arange(len(units)), first_rows(others)))[0]
