"""How far a feature's labels are from chance (Gardner et al. 2021), with each unit counted once."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse, special

from analysis.shortcuts.features import FEWEST_UNITS


@dataclass(frozen=True)
class Evidence:
    """For each feature that was tried, and the label that it points to most."""

    numbers: np.ndarray
    labels: np.ndarray
    units: np.ndarray
    z: np.ndarray
    # The exact binomial tail. The normal one is far too small for rare features and rare labels.
    p: np.ndarray


def base_shares(labels: np.ndarray, units: np.ndarray) -> np.ndarray:
    """Of each label, where every unit weighs the same."""
    shares = np.bincount(labels, 1 / np.bincount(units)[units])
    return shares / shares.sum()


def order_by_unit(units: np.ndarray) -> np.ndarray:
    """Within a unit it is random, since a file's order may follow the labels."""
    return np.lexsort([np.random.default_rng(0).random(len(units)), units])


def evidence_of(table: sparse.csc_array, labels: np.ndarray, units: np.ndarray) -> Evidence:
    """The rows are in `order_by_unit`. A unit's label is that of its first row with the feature."""
    table.sort_indices()
    features = np.repeat(np.arange(table.shape[1], dtype=np.int32), np.diff(table.indptr))
    of_entries, is_first = units[table.indices], np.ones(len(features), bool)
    is_first[1:] = (of_entries[1:] != of_entries[:-1]) | (features[1:] != features[:-1])
    features, base = features[is_first], base_shares(labels, units)
    counts = sparse.csr_array(
        (np.ones(len(features), np.int32), (features, labels[table.indices[is_first]])),
        (table.shape[1], len(base)),
    ).tocoo()
    sizes = np.bincount(features, minlength=table.shape[1])[counts.row]
    z, p = z_and_p(counts.data, sizes, base[counts.col])
    order = np.lexsort([-z, p, counts.row])
    best = order[(np.diff(counts.row[order], prepend=-1) > 0) & (sizes[order] >= FEWEST_UNITS)]
    return Evidence(counts.row[best], counts.col[best], sizes[best], z[best], p[best])


def z_and_p(hits: np.ndarray, units: np.ndarray, base: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    return (hits - units * base) / np.sqrt(units * base * (1 - base)), special.bdtrc(hits - 1, units, base)
