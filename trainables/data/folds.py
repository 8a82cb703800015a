"""Deals rows into the folds of a cross-validation, the same for every seed and variant."""

import warnings
from dataclasses import dataclass

import numpy as np
import pandas as pd

from analysis.units import copies_of, joined
from search_spaces.errors import InputError
from trainables.data.splitting import SPLIT_SEED, VALIDATION_SHARE, scarcest, split_off_validation

MOST_FOLDS_TRIED = 100


@dataclass(frozen=True)
class Fold:
    """Positions among the source's rows."""

    train: np.ndarray
    # Empty where the data has validation rows of its own.
    validation: np.ndarray
    held_out: np.ndarray


def units_of(texts: pd.DataFrame, shared_values: pd.Series | None) -> np.ndarray:
    """Numbers the rows so that those with the same texts, or the same value, are one unit. "" is no value."""
    if shared_values is None:
        return copies_of(texts)
    own_values = -1 - np.arange(len(texts))
    return joined(copies_of(texts), np.where(shared_values == "", own_values, pd.factorize(shared_values)[0]))


def deal_folds(
    conditions: pd.Series, units: np.ndarray, count: int, needs_validation: bool, source: str
) -> list[Fold]:
    fewest = int(pd.Series(units).groupby(conditions.to_numpy()).nunique().min())

    def attempt(folds: int) -> list[Fold] | None:
        return _deal(conditions.to_numpy(), units, folds, needs_validation) if folds <= fewest else None

    if dealt := attempt(count):
        return dealt
    largest = next((folds for folds in range(min(fewest, MOST_FOLDS_TRIED), 1, -1) if attempt(folds)), None)
    remedy = f"The largest that works is --folds {largest}." if largest else "No number of folds works."
    together = (
        f", in {units.max() + 1:,} groups that must each stay in one fold" if _has_groups(units) else ""
    )
    raise InputError(
        f"{source} has too few rows for {count} folds: each needs every condition in its training, "
        f"validation and held-out rows, and {scarcest(conditions)}{together}. "
        f"{remedy}"
    )


def _deal(conditions: np.ndarray, units: np.ndarray, count: int, needs_validation: bool) -> list[Fold] | None:
    """None if some part of some fold would lack a condition."""
    folds = []
    try:
        for rest, held_out in _split(conditions, units, count):
            train, validation = (
                _validation_split(conditions, units, rest) if needs_validation else (rest, rest[:0])
            )
            parts = [train, held_out, *([validation] if needs_validation else [])]
            if any(set(conditions[part]) != set(conditions) for part in parts):
                return None
            folds.append(Fold(train, validation, held_out))
    except (InputError, ValueError):
        return None
    return folds


def _validation_split(
    conditions: np.ndarray, units: np.ndarray, rest: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    if _has_groups(units):
        parts_of_rest = min(round(1 / VALIDATION_SHARE), len(np.unique(units[rest])))
        train, validation = _split(conditions[rest], units[rest], parts_of_rest)[0]
        return rest[train], rest[validation]
    parts = split_off_validation(pd.DataFrame({"condition": conditions[rest], "position": rest}), "")
    return parts[0]["position"].to_numpy(), parts[1]["position"].to_numpy()


def _split(conditions: np.ndarray, units: np.ndarray, count: int) -> list[tuple[np.ndarray, np.ndarray]]:
    from sklearn.model_selection import StratifiedGroupKFold, StratifiedKFold

    if not _has_groups(units):
        return list(StratifiedKFold(count, shuffle=True, random_state=SPLIT_SEED).split(units, conditions))
    # Shuffled here, because the splitter's own shuffling spoils its stratification in some versions.
    shuffled = np.random.RandomState(SPLIT_SEED).permutation(units.max() + 1)[units]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        return list(StratifiedGroupKFold(count).split(units, conditions, shuffled))


def _has_groups(units: np.ndarray) -> bool:
    return len(np.unique(units)) < len(units)
