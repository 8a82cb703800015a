"""The fixed validation split and the fixed training sample."""

import numpy as np
import pandas as pd

from search_spaces.errors import InputError

# The MLA-CI paper's. They are the same for every run, whatever its seed.
VALIDATION_SHARE = 0.15
SPLIT_SEED = 42
CONDITIONS_SHOWN = 4


def split_off_validation(rows: pd.DataFrame, source: str) -> tuple[pd.DataFrame, pd.DataFrame]:
    from sklearn.model_selection import train_test_split

    too_small = InputError(
        f"{source} has too few rows ({scarcest(rows['condition'])}) to give every class or condition a "
        "validation row. Add rows, drop a class with --label VALUE=-, or give a folder with train.* and "
        "validation.*."
    )
    try:
        parts = train_test_split(
            rows, test_size=VALIDATION_SHARE, stratify=rows["condition"], random_state=SPLIT_SEED
        )
    except ValueError:
        raise too_small from None
    train, validation = (part.sort_index().reset_index(drop=True) for part in parts)
    if validation["condition"].nunique() < rows["condition"].nunique():
        raise too_small
    return train, validation


def scarcest(conditions: pd.Series) -> str:
    counts = conditions.value_counts(ascending=True)
    return ", ".join(f"{name!r} has {count:,}" for name, count in counts[:CONDITIONS_SHOWN].items())


def fixed_sample(rows: pd.DataFrame, size: int | None) -> pd.DataFrame:
    """A smaller sample is part of every larger one, and keeps the file's order."""
    if size is None or size >= len(rows):
        return rows
    chosen = np.random.RandomState(SPLIT_SEED).permutation(len(rows))[:size]
    return rows.iloc[np.sort(chosen)].reset_index(drop=True)
