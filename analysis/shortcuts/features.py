"""Every feature that an audit tries. The labels play no part in which they are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import sparse

from analysis.metrics.counts import NO_GROUP, groups_in
from analysis.shortcuts.cues import Cue, HasWords, InGroup, Length, Not, Overlap, Texts

Kind = Literal["word", "overlap", "length", "group", "partial_input", "copies"]
# Of units. A rarer feature could hardly beat chance, and would only raise the bar for the others.
FEWEST_UNITS = 5
OVERLAPS = (1.0, 0.75, 0.5, 0.25)
LENGTH_QUANTILES = (0.1, 0.25, 0.5, 0.75, 0.9)
MOST_GROUPS = 1_000
LONGEST_NAME = 40


@dataclass(frozen=True)
class Feature:
    kind: Kind
    name: str
    cue: Cue
    # The text that it is in, where there are two.
    text: str | None = None
    # As `--group` takes it.
    rule: str | None = None
    # It is listed even where a stronger finding explains it.
    stands_alone: bool = False


@dataclass(frozen=True)
class Features:
    """Many of one kind. Each is described only when it is asked for."""

    # [rows, features]
    table: sparse.csc_array
    describe: Callable[[int], Feature]
    phrases: list[str] | None = None


def title_of(kind: Kind, name: str, text: str | None) -> str:
    title = f'"{name}"' if kind == "word" else name
    return f"{title} in {text}" if text else title


def words_of(texts: Texts, place: int) -> Features:
    words, is_last = texts.words(place), place == len(texts.names) - 1
    phrases, column = words.common_phrases(FEWEST_UNITS), texts.names[place]

    def describe(number: int) -> Feature:
        phrase = phrases[number]
        name = "_".join([*([] if is_last else [column]), *phrase.replace("'", "").split()])[:LONGEST_NAME]
        # A rule's name starts with a letter or a digit, and `other` is the group of the remaining rows.
        name = name if name.replace("_", "").isalnum() and name != "other" else f"word{number}"
        # A straight apostrophe would need three kinds of quotes in a shell.
        rule = f"{name}={'' if is_last else column + '.'}words:" + phrase.replace("'", "’")
        return Feature(
            "word", phrase, HasWords((phrase,), place), texts.titles[place] if texts.names[1:] else None, rule
        )

    return Features(words.table(phrases), describe, phrases)


def other_features(texts: Texts, group_columns: list[str]) -> Features:
    found = [*_overlaps(texts), *_lengths(texts), *_groups(texts, group_columns)]
    columns = [sparse.csc_array(each.cue.rows_of(texts)[:, None]) for each in found]
    return Features(sparse.hstack(columns, "csc"), found.__getitem__)


def _overlaps(texts: Texts) -> Iterator[Feature]:
    for least in OVERLAPS if len(texts.names) > 1 else ():
        rule = f"overlap{round(100 * least)}=overlap:{least:g}"
        if least == 1:
            # This is the heuristic that HANS tests (McCoy et al. 2019).
            yield Feature("overlap", "full word overlap", Overlap(least), rule=rule, stands_alone=True)
        else:
            yield Feature("overlap", f"word overlap of {least:.0%} or more", Overlap(least), rule=rule)
            yield Feature("overlap", f"word overlap under {least:.0%}", Not(Overlap(least)), rule=rule)


def _lengths(texts: Texts) -> Iterator[Feature]:
    lengths, text = texts.words(len(texts.names) - 1).lengths, texts.titles[-1] if texts.names[1:] else None
    for least in np.unique(np.quantile(lengths, LENGTH_QUANTILES, method="lower") + 1).tolist():
        rule = f"long{least}=length:{least}"
        yield Feature("length", f"{least:,} words or more", Length(least), text, rule)
        yield Feature("length", f"under {least:,} words", Not(Length(least)), text, rule)


def _groups(texts: Texts, columns: list[str]) -> Iterator[Feature]:
    for column in (column for column in columns if column in texts.rows):
        cells = texts.rows[column].value_counts().index.tolist()
        values = list(dict.fromkeys(name for cell in cells for name in groups_in(cell) if name != NO_GROUP))
        for value in values[:MOST_GROUPS]:
            name = f"group {value}" if column == "category" else f"{column} {str(value).lower()}"
            yield Feature("group", name, InGroup(column, value))
