"""Copies among the training rows, and between those and the other sets."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.shortcuts.cues import Texts
from analysis.shortcuts.finding import Finding
from analysis.shortcuts.search import examples_of
from analysis.units import copies_of

EXAMPLES = 4


def copies_within(train: Texts, units: np.ndarray) -> Iterator[Finding]:
    """`units` also join near copies, and the pairs that share a premise."""
    copies = copies_of(train.rows[train.names])
    is_disputed = train.rows["label"].groupby(copies).transform("nunique").to_numpy() > 1
    has_others = pd.Series(copies).groupby(units).transform("nunique").to_numpy() > 1
    near = "near copies, or pairs with one premise" if len(train.names) > 1 else "near copies"
    yield from _finding("copies with conflicting labels", train, is_disputed, copies)
    yield from _finding("copies of another training row", train, np.bincount(copies)[copies] > 1, copies)
    yield from _finding(f"training rows that belong together, such as {near}", train, has_others, units)


def copies_across(name: str, rows: Texts, are_copies: np.ndarray, are_near: np.ndarray) -> Iterator[Finding]:
    """`are_near` marks the rows that would be one unit with a training row."""
    yield from _finding(f"rows of {name} that are copies of a training row", rows, are_copies, are_copies)
    near = "near copies or a shared premise" if len(rows.names) > 1 else "near copies"
    others = are_near & ~are_copies
    yield from _finding(
        f"other rows of {name} that a chain of {near} ties to a training row", rows, others, others
    )


def _finding(feature: str, texts: Texts, chosen: np.ndarray, together: np.ndarray) -> Iterator[Finding]:
    if len(positions := np.flatnonzero(chosen)):
        shown = positions[np.argsort(together[positions], kind="stable")[:EXAMPLES]].tolist()
        yield Finding(
            kind="copies",
            feature=feature,
            rows=len(positions),
            share=len(positions) / len(chosen),
            examples=examples_of(texts, shown),
        )
