"""Reads a JSON list of objects, or objects one after another, without holding the whole file."""

import json
import re
from collections.abc import Iterator
from typing import IO, Any

import pandas as pd

from search_spaces.errors import InputError
from trainables.data.raw import RawTable, in_chunks

BLOCK_CHARACTERS = 1 << 20
_GAP = re.compile(r"\s*")


def json_chunks(source: str, file: IO[str], size: int | None) -> Iterator[RawTable]:
    scanner = _Scanner(source, file)
    if not scanner.next_character():
        raise InputError(f"{source} is empty.")
    unit, values = ("item", _items(scanner)) if scanner.takes("[") else ("line", _lines(scanner))
    for records in in_chunks(values, size):
        for number, record in records.items():
            if not isinstance(record, dict):
                raise InputError(
                    f"{source}, {unit} {number}: expected an object, found {str(record)[:40]!r}."
                )
        yield RawTable(source, unit, pd.DataFrame(list(records.values()), index=list(records), dtype=object))


def _items(scanner: "_Scanner") -> Iterator[tuple[int, Any]]:
    number = 0
    while not scanner.takes("]"):
        if number and not scanner.takes(","):
            raise scanner.error("not valid JSON (expected , or ])")
        number += 1
        yield number, scanner.value()
    if scanner.next_character():
        raise scanner.error("not valid JSON (there is more after the list)")


def _lines(scanner: "_Scanner") -> Iterator[tuple[int, Any]]:
    last = 0
    while scanner.next_character():
        if scanner.line == last:
            raise scanner.error("two JSON values on one line")
        last = scanner.line
        yield last, scanner.value()


class _Scanner:
    def __init__(self, source: str, file: IO[str]) -> None:
        self.source, self.file, self.decoder = source, file, json.JSONDecoder()
        self.text, self.position, self.line = "", 0, 1

    def next_character(self) -> str:
        """After any white space. It is "" at the end."""
        while True:
            self._move_to(_GAP.match(self.text, self.position).end())  # type: ignore[union-attr]
            if self.position < len(self.text) or not self._read_more():
                return self.text[self.position : self.position + 1]

    def takes(self, character: str) -> bool:
        found = self.next_character() == character
        self.position += found
        return found

    def value(self) -> Any:
        self.next_character()
        while True:
            try:
                value, end = self.decoder.raw_decode(self.text, self.position)
            except json.JSONDecodeError as error:
                line = self.line + self.text.count("\n", self.position, error.pos)
                # The block may have ended inside the value.
                if not self._read_more():
                    self.line = line
                    raise self.error(f"not valid JSON ({error.msg})") from None
            except (RecursionError, ValueError):
                raise self.error("the JSON is too deep, or a number too long") from None
            else:
                self._move_to(end)
                return value

    def error(self, cause: str) -> InputError:
        return InputError(f"{self.source}, line {self.line}: {cause}.")

    def _move_to(self, position: int) -> None:
        self.line += self.text.count("\n", self.position, position)
        self.position = position

    def _read_more(self) -> bool:
        rest = self.text[self.position :]
        more = self.file.read(max(BLOCK_CHARACTERS, len(rest)))
        self.text, self.position = rest + more, 0
        return bool(more)
