"""The splits that we make: validation, folds, a sample of the training rows, and two halves."""

import warnings

import numpy as np
import pandas as pd

from trainables.data.dealing import deal
from trainables.data.fingerprints import content_fingerprint
from trainables.data.groups import numbered, strata_of

# The MLA-CI paper's.
VALIDATION_SHARE = 0.15
SPLIT_SEED = 42
# The number and the fingerprint of the rows of SemEval-2026 Task 11, which that paper split row by row.
PUBLISHED_ROWS = (960, "f3a2edb8f4da6394c32e")


def has_a_published_split(rows: pd.DataFrame) -> bool:
    return len(rows) == PUBLISHED_ROWS[0] and content_fingerprint(rows) == PUBLISHED_ROWS[1]


def validation_rows(rows: pd.DataFrame, units: np.ndarray) -> np.ndarray:
    """True for the rows that are split off."""
    return _parts(rows, units, [1 - VALIDATION_SHARE, VALIDATION_SHARE]) == 1


def published_validation_rows(rows: pd.DataFrame) -> np.ndarray:
    return validation_rows(rows[["condition"]], np.arange(len(rows)))


def fold_numbers(rows: pd.DataFrame, units: np.ndarray, count: int) -> np.ndarray:
    return _parts(rows, units, [1 / count] * count)


def sample_positions(rows: pd.DataFrame, size: int) -> np.ndarray:
    """It starts with a row of each class and of each group, and then keeps their shares.

    A smaller sample is part of every larger one.
    """
    order = np.random.RandomState(SPLIT_SEED).permutation(len(rows))
    conditions, groups = numbered(rows, ["condition"])[order], strata_of(rows)[order]
    in_group = pd.Series(groups).groupby(groups).cumcount().to_numpy()
    turn = np.where(in_group == 0, 0, (in_group + 0.5) / np.bincount(groups)[groups])
    turn[~pd.Series(conditions).duplicated().to_numpy()] = -1
    return np.sort(order[np.argsort(turn, kind="stable")[:size]])


def fixed_sample(rows: pd.DataFrame, size: int | None) -> pd.DataFrame:
    """In the file's order."""
    if size is None or size >= len(rows):
        return rows
    return rows.iloc[sample_positions(rows, size)].reset_index(drop=True)


def halves(labels: np.ndarray, groups: np.ndarray, units: np.ndarray, seed: int) -> np.ndarray:
    """True for the rows of the second half. Both halves have each class and group where they can."""
    if len(np.unique(units)) < len(units):
        return deal(pd.factorize(units)[0], pd.factorize(labels)[0], groups, [0.5, 0.5], seed) == 1
    order = np.lexsort([np.random.default_rng(seed).random(len(labels)), groups, labels])
    return np.argsort(order) % 2 == 1


def set_aside(labels: np.ndarray, share: float, seed: int) -> np.ndarray:
    """True for that share of each class's rows, for a method that divides its own training rows."""
    order = np.lexsort([np.random.default_rng(seed).random(len(labels)), labels])
    return (np.diff(np.ceil(np.arange(len(labels) + 1) * share - 1e-9)) > 0)[np.argsort(order)]


def _parts(rows: pd.DataFrame, units: np.ndarray, shares: list[float]) -> np.ndarray:
    """scikit-learn's split is kept wherever it is right, since papers use it and stored runs have it."""
    units, conditions, groups = pd.factorize(units)[0], numbered(rows, ["condition"]), strata_of(rows)
    if groups.max() == conditions.max() and (parts := _row_by_row(rows["condition"], shares)) is not None:
        keeps_units = len(np.unique(units * len(shares) + parts)) == units.max() + 1
        has_every_condition = len(np.unique(conditions * len(shares) + parts)) == (
            conditions.max() + 1
        ) * len(shares)
        if keeps_units and has_every_condition:
            return parts
    return deal(units, conditions, groups, shares, SPLIT_SEED)


def _row_by_row(conditions: pd.Series, shares: list[float]) -> np.ndarray | None:
    """None where the rows are too few."""
    from sklearn.model_selection import StratifiedKFold, StratifiedShuffleSplit

    parts, classes = np.zeros(len(conditions), int), pd.factorize(conditions, sort=True)[0]
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):
            if shares[0] == shares[1]:
                splitter = StratifiedKFold(len(shares), shuffle=True, random_state=SPLIT_SEED)
                for number, (_, held_out) in enumerate(splitter.split(parts, classes)):
                    parts[held_out] = number
            else:
                splitter = StratifiedShuffleSplit(1, test_size=shares[1], random_state=SPLIT_SEED)
                parts[next(splitter.split(parts, classes))[1]] = 1
    except ValueError:
        return None
    return parts
