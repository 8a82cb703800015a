"""The columns that a baseline's training rows have beside the system's own."""

import numpy as np
import pandas as pd

# Numbers from 0. A row's group is its condition and category; its slice is the same without the label.
GROUP, SLICE = "baseline_group", "baseline_slice"
# [rows, classes]: the probabilities that the first stage, or the bias model, gives.
EARLIER = "baseline_earlier"


def numbered(rows: pd.DataFrame, traits: list[str]) -> np.ndarray:
    """By first appearance, so that no name's spelling decides a result."""
    present = [name for name in traits if name in rows]
    return rows.groupby(present, sort=False).ngroup().to_numpy() if present else np.zeros(len(rows), int)


def groups_of(rows: pd.DataFrame) -> np.ndarray:
    return numbered(rows, ["condition", "category"])
