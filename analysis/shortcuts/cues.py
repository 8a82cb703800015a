"""A cue is a trait that some rows have: words, word overlap, length or a group."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import pandas as pd

from analysis.metrics.counts import groups_in
from analysis.shortcuts.words import Words

# Takes predictions and gold labels. It gives a prediction as the coarse label that covers it.
AsJudged = Callable[[list[Any], list[Any]], list[Any]]


class Texts:
    """A set's rows, with their texts split into words when first asked for."""

    def __init__(
        self,
        rows: pd.DataFrame,
        names: list[str],
        titles: list[str] | None = None,
        as_judged: AsJudged = lambda answers, _: answers,
    ) -> None:
        """`titles` are what the user calls the texts."""
        self._as_judged = as_judged
        self.rows, self.names, self.titles = rows, names, titles or names
        self.words = cache(lambda place: Words.of(rows[names[place]]))
        self.overlaps = cache(lambda: self.words(1).shares_in(self.words(0)))

    def accept(self, answers: list[Any]) -> np.ndarray:
        """For each row, whether its label is that class, or covers it."""
        gold = self.rows["label"].tolist()
        return np.array(
            [one == other for one, other in zip(self._as_judged(answers, gold), gold, strict=True)]
        )


class Cue(ABC):
    @abstractmethod
    def rows_of(self, texts: Texts) -> np.ndarray:
        """True for the rows that have it."""


@dataclass(frozen=True)
class HasWords(Cue):
    # Any of these, as `spaced` writes them.
    phrases: tuple[str, ...]
    # The place of the text.
    text: int = -1

    def rows_of(self, texts: Texts) -> np.ndarray:
        return texts.words(self.text % len(texts.names)).have_any(self.phrases)


@dataclass(frozen=True)
class Overlap(Cue):
    least: float

    def rows_of(self, texts: Texts) -> np.ndarray:
        return texts.overlaps() >= self.least


@dataclass(frozen=True)
class Length(Cue):
    least: int

    def rows_of(self, texts: Texts) -> np.ndarray:
        return texts.words(len(texts.names) - 1).lengths >= self.least


@dataclass(frozen=True)
class InGroup(Cue):
    column: str
    value: object

    def rows_of(self, texts: Texts) -> np.ndarray:
        if self.column not in texts.rows:
            return np.zeros(len(texts.rows), bool)
        cells = texts.rows[self.column]
        having = [cell for cell in cells.unique() if self.value in groups_in(cell)]
        return cells.isin(having).to_numpy()


@dataclass(frozen=True)
class Not(Cue):
    cue: Cue

    def rows_of(self, texts: Texts) -> np.ndarray:
        return ~self.cue.rows_of(texts)
