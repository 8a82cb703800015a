"""Refuses to give a file's numbers their usual meaning where something speaks for another order."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

import numpy as np
import pandas as pd

from search_spaces.errors import Unreadable
from trainables.data.cells import key_of
from trainables.data.hints import listed
from trainables.data.rows import SetReader

ENTAILMENT = "entailment"
ROWS_LOOKED_AT = 5_000
# Shares of a hypothesis's words and of the rows, and standard errors.
MORE_OVERLAP, MORE_RIGHT, BEYOND_CHANCE = 0.05, 0.1, 4


def check_numberings(readers: Sequence[SetReader]) -> None:
    for reader in filter(_usual_numbers, readers):
        _check_against_the_texts(reader)
    for named, numbered in permutations(readers, 2):
        if not _numbering(numbered) and (others := dict(_other_meanings(named, numbered))):
            numbers = sorted(filter(str.isdigit, numbered.read_as), key=int)
            labels = {number: numbered.read_as[number] for number in numbers} | others
            cause = (
                f"{numbered.table.source} has numbers for labels, and {named.table.source} numbers its "
                f"classes in an order of its own: {listed(_numbering(named))}. Say what the numbers mean. "
                "The options below give them that order."
            )
            name_of, option = numbered.layout.name_of, numbered.hints.option
            raise Unreadable([cause], [option("label", each, name_of(labels[each])) for each in numbers])


def check_against_the_gold(predictions: SetReader, rows: pd.DataFrame) -> None:
    """A model's numbers are in an order of its own, such as the alphabet's."""
    if not (numbers := _usual_numbers(predictions)):
        return
    counts = pd.crosstab(rows["prediction"], rows["label"])
    counts = counts.reindex(list(numbers.values()), columns=list(predictions.layout.classes), fill_value=0)

    def right(labels: Sequence[Any]) -> int:
        return int(np.trace(counts[list(labels)].to_numpy()))

    if counts.to_numpy().sum():
        best = max(permutations(counts.columns, len(numbers)), key=right)
        if right(best) - right(list(numbers.values())) > max(
            MORE_RIGHT * len(rows), BEYOND_CHANCE * len(rows) ** 0.5
        ):
            why = "another order fits the gold labels far better. The options below give that order"
            raise _refusal(
                predictions, why, dict(zip(numbers, map(predictions.layout.name_of, best), strict=True))
            )


def _check_against_the_texts(reader: SetReader) -> None:
    """An entailed hypothesis has more of its premise's words than any other."""
    rows, names = reader.checked[:ROWS_LOOKED_AT], reader.layout.text_names
    if reader.purpose == "submission" or len(names) != 2 or not {*names, "label"} <= set(rows):
        return
    premises, hypotheses = (rows[name].str.lower().str.findall(r"\w+").map(set) for name in names)
    shares = [
        len(ours & theirs) / max(len(ours), 1) for ours, theirs in zip(hypotheses, premises, strict=True)
    ]
    overlap = pd.Series(shares, rows.index).groupby(rows["label"]).agg(["mean", "sem"])
    if ENTAILMENT in overlap.index:
        top, ours = overlap.loc[overlap["mean"].idxmax()], overlap.loc[ENTAILMENT]
        if top["mean"] - ours["mean"] > np.maximum(
            MORE_OVERLAP, BEYOND_CHANCE * np.hypot(top["sem"], ours["sem"])
        ):
            why = f"the pairs that would be {top.name} share the most words, as entailed ones do"
            raise _refusal(reader, why, dict.fromkeys(_usual_numbers(reader), "CLASS"))


def _usual_numbers(reader: SetReader) -> dict[str, Any]:
    """The numbers that have the system's own meaning, unless --label gave any another."""
    if reader.layout.is_open or len(reader.layout.classes) < 3 or any(map(str.isdigit, reader.hints.labels)):
        return {}
    return {key: label for key, label in sorted(reader.read_as.items()) if key.isdigit()}


def _refusal(reader: SetReader, why: str, meanings: dict[str, str]) -> Unreadable:
    usual = ", ".join(f"{number} is {label}" for number, label in _usual_numbers(reader).items())
    cause = f"{reader.table.source} has numbers for labels. Usually {usual}, but {why}. Say what each means."
    return Unreadable([cause], [reader.hints.option("label", *each) for each in meanings.items()])


def _numbering(reader: SetReader) -> list[Any]:
    names = reader.table.numberings.get(reader.headers.get(reader.layout.label.name), ())
    return [name for name in names if name != "-"]


def _other_meanings(named: SetReader, numbered: SetReader) -> Iterator[tuple[str, Any]]:
    """The numbers that --label leaves open and that the two files read differently."""
    known, given = named.layout.label_spellings | named.read_as, set(map(key_of, numbered.hints.labels))
    names = list(map(key_of, _numbering(named)))
    # Classes that are themselves numbers stand for nothing else.
    for number, name in enumerate(names if not all(map(str.isdigit, names)) else ()):
        key, meant = str(number), known.get(name)
        if key not in given and meant is not None and numbered.read_as.get(key, meant) != meant:
            yield key, meant
