"""Refuses to give one file's numbers their usual meaning where another file numbers its classes otherwise."""

from collections.abc import Iterator, Sequence
from itertools import permutations
from typing import Any

from search_spaces.errors import Unreadable
from trainables.data.cells import key_of
from trainables.data.hints import listed
from trainables.data.rows import SetReader


def check_numberings(readers: Sequence[SetReader]) -> None:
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
