"""Finds a run that stands twice among a system's seeds, which would narrow its interval."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

# Where other runs differ from them on so many rows, two seeds do not agree on every row by chance.
ROWS_APART = 20


def copied_runs(labels: Mapping[int, np.ndarray]) -> tuple[int, int] | None:
    """The first two such seeds. Runs that are all alike have no seed, and any two may predict one class."""
    joined = pd.factorize(np.concatenate(list(labels.values())))[0]
    codes = dict(zip(labels, joined.reshape(len(labels), -1), strict=True))
    alike: dict[bytes, list[int]] = {}
    for seed, run in codes.items():
        alike.setdefault(run.tobytes(), []).append(seed)
    for seeds in alike.values():
        if len(seeds) > 1 and np.ptp(run := codes[seeds[0]]):
            apart = [np.sum(run != codes[others[0]]) for others in alike.values() if others is not seeds]
            if min(apart, default=0) >= ROWS_APART:
                return seeds[0], seeds[1]
    return None
