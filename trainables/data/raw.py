"""A table of cells as a file holds them, before any has a meaning."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import pandas as pd

from search_spaces.errors import InputError

HEADER_WITHIN_ROWS = 50
# Says how many of the wanted columns a row names.
HeaderScore = Callable[[Sequence[Any]], int]


@dataclass(frozen=True)
class RawTable:
    """`cells` is indexed by the number that the user sees: a line, a sheet's row, or a list's item."""

    source: str
    unit: str
    cells: pd.DataFrame
    quotes_are_text: bool = False

    def place(self, number: Any) -> str:
        return f"{self.source}, {self.unit} {number}"

    def error(self, number: Any, cause: str) -> InputError:
        return InputError(f"{self.place(number)}: {cause}")


def header_key(name: Any) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).lower()


def numbered_from(first: int, source: str, frame: pd.DataFrame) -> RawTable:
    frame = frame.reset_index() if frame.index.name and frame.index.name not in frame else frame
    return RawTable(source, "row", frame.set_axis(range(first, first + len(frame))))


def in_chunks(numbered: Iterable[tuple[int, Any]], size: int | None) -> Iterator[dict[int, Any]]:
    """There is always a first, even if it is empty."""
    remaining = iter(numbered)
    yield dict(islice(remaining, size))
    while chunk := dict(islice(remaining, size)):
        yield chunk


def under_header(source: str, unit: str, header: list[Any], rows: dict[int, list[Any]]) -> pd.DataFrame:
    width = len(header)
    for number, row in rows.items():
        if any(str(cell).strip() for cell in row[width:]):
            raise InputError(
                f"{source}, {unit} {number}: {len(row)} fields under a header of {width}. "
                "Put quotes around a text that holds the separator."
            )
    filled = [row[:width] + [""] * (width - len(row)) for row in rows.values()]
    return pd.DataFrame(filled, index=list(rows), columns=header, dtype=object)
