"""Reads CSV and its kin: finds the separator and the header, and whether the file quotes its fields.

pyarrow's reader is not used, because it cannot say on which line a row starts, and accepts an unclosed quote.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import IO

import pandas as pd

from search_spaces.errors import InputError
from trainables.data.formats.raw import (
    HEADER_WITHIN_ROWS,
    RawTable,
    ReadOptions,
    header_key,
    in_chunks,
    positions,
)

SEPARATORS = "\t,;|"
LONGEST_FIELD = 2**31 - 1
LINES_LOOKED_AT = 10_000


def delimited_chunks(
    source: str, opened: Callable[[], IO[str]], options: ReadOptions, size: int, is_csv: bool
) -> Iterator[RawTable]:
    csv.field_size_limit(LONGEST_FIELD)
    file = _Delimited(source, opened, *_find_header(source, opened, options, is_csv), is_csv)
    quotes_are_text = file.quotes_are_text()
    for rows in in_chunks(file.rows(quotes_are_text), size):
        yield RawTable(source, "line", file.under_header(rows), quotes_are_text)


def _find_header(
    source: str, opened: Callable[[], IO[str]], options: ReadOptions, is_csv: bool
) -> tuple[int, str, list[str]]:
    """The lines before it, the separator, and its names. With no header, the lines before it are -1."""
    with opened() as lines:
        top = {number: line for number, line in enumerate(islice(lines, HEADER_WITHIN_ROWS)) if line.strip()}
    if not top:
        raise InputError(f"{source} is empty.")
    try:
        fields = {
            (number, separator): next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
            for number, line in top.items()
            for separator in SEPARATORS
        }
    except csv.Error as error:
        raise InputError(f"{source}: {error}.") from None
    first = min(top)
    eligible = [place for place in fields if place[0] == first or not options.by_position]
    best = max(eligible, key=lambda place: options.header_score(fields[place]))
    if options.header_score(fields[best]):
        return *best, fields[best]

    def lines_that_agree(separator: str) -> int:
        width = len(fields[first, separator])
        return sum(len(fields[number, separator]) == width > 1 for number in top)

    separator = max(SEPARATORS, key=lines_that_agree)
    if not is_csv and lines_that_agree(separator) < len(top):
        # Each line is a text, and its commas are its own.
        separator = "\t"
    names = fields[first, separator]
    return (-1, separator, positions(len(names))) if options.by_position else (first, separator, names)


@dataclass(frozen=True)
class _Delimited:
    source: str
    opened: Callable[[], IO[str]]
    skipped: int
    separator: str
    header: list[str]
    is_csv: bool

    @property
    def has_parses(self) -> bool:
        """GLUE, SNLI, MNLI and HANS, known by their parse columns, are distributed with no quoting."""
        return self.separator == "\t" and "sentence1binaryparse" in map(header_key, self.header)

    def quotes_are_text(self) -> bool:
        """True where each line is a row as it stands, and reading quotes would break that."""
        if self.separator == "," or (self.is_csv and len(self.header) == 1):
            return False
        with self.opened() as file:
            if self.skipped >= 0 and next(islice(file, self.skipped, None)).rstrip().endswith('"'):
                # Its header is quoted.
                return False
        if self.has_parses:
            # Saved again with quoting, every field that has a quote is wrapped, and has it doubled.
            cells = (cell for _, row in self.rows(quotes_are_text=True) for cell in row if '"' in cell)
            return not all(re.fullmatch(r'"[^"]*(""[^"]*)+"', cell) for cell in cells)
        width, lengths, has_stray, has_doubled = len(self.header), Counter[int](), False, False
        for _, row in self.rows(quotes_are_text=True):
            lengths[len(row) if any(row) else width] += 1
            for cell in (cell for cell in row if '"' in cell):
                has_stray |= not cell.startswith('"')
                has_doubled |= cell.startswith('"') and '""' in cell[1:-1]
        if not lengths or max(lengths) > width or min(lengths) < min(width, 2):
            return False
        is_whole = set(lengths) == {width}
        if is_whole and has_stray and not has_doubled and width > 1:
            # A writer that quotes would have quoted that field.
            return True
        whole, swallows_fields = 0, False
        try:
            for _, row in self.rows(quotes_are_text=False):
                whole += not any(row) or len(row) == width
                swallows_fields |= any(self.separator in cell and _spans_lines(cell) for cell in row)
        except InputError:
            return not has_doubled or is_whole
        if width == 1 and whole != lengths.total() and not has_doubled:
            raise InputError(
                f'{self.source} has one column, and a " that opens on one line and closes on a later one. '
                "That may be one text or several. Save it as .csv or JSON Lines."
            )
        # Short rows, whose empty last fields were left out, also look like the lines of one long text.
        return width > 1 and (whole != lengths.total() if is_whole else swallows_fields and not has_doubled)

    def rows(self, quotes_are_text: bool) -> Iterator[tuple[int, list[str]]]:
        """Each with the line that it starts on."""
        width, start = len(self.header), self.skipped + 2
        # GLUE's SNLI has five annotators' labels in some rows; the gold label is always the last field.
        gold_is_last = self.has_parses and self.header[-1] == "gold_label"
        with self.opened() as lines:
            reader = csv.reader(
                islice(lines, self.skipped + 1, None),
                delimiter=self.separator,
                quoting=csv.QUOTE_NONE if quotes_are_text else csv.QUOTE_MINIMAL,
                skipinitialspace=True,
                strict=True,
            )
            try:
                for row in reader:
                    spans_lines = self.skipped + 1 + reader.line_num > start
                    if spans_lines and self._runs_on(row):
                        raise csv.Error("a quoted field runs on into the next rows")
                    yield start, [*row[: width - 1], row[-1]] if gold_is_last and len(row) > width else row
                    start = self.skipped + 2 + reader.line_num
            except csv.Error as error:
                raise InputError(
                    f'{self.source}, line {start}: {error}. A field that starts with " must end with one, '
                    'and each " inside it must be doubled.'
                ) from None

    def under_header(self, rows: dict[int, list[str]]) -> pd.DataFrame:
        width = len(self.header)
        if self.skipped >= 0 and width > 1:
            # Files that were joined end to end have the header again.
            rows = {number: row for number, row in rows.items() if not self._is_the_header(row)}
        for number, row in rows.items():
            if row and row[-1].endswith("\\") and 0 < min(len(row), len(rows.get(number + 1, row))) < width:
                raise InputError(
                    f"{self.source}, line {number}: a \\ seems to carry a text on to the next line. Save the "
                    "file with quotes in place of escapes."
                )
            if len(row) == 1 < width and row[0].strip():
                raise InputError(
                    f"{self.source}, line {number}: one field under a header of {width}. It may be part of a "
                    "text of several lines. Put quotes around such texts, or give the row all its fields."
                )
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"{self.source}, line {number}: {len(row)} fields under a header of {width}. "
                    "Put quotes around a text that holds the separator, and in R give row.names = FALSE."
                )
        rows = {number: row for number, row in rows.items() if row}
        filled = [row[:width] + [""] * (width - len(row)) for row in rows.values()]
        return pd.DataFrame(filled, index=list(rows), columns=self.header, dtype=object)

    def _is_the_header(self, row: list[str]) -> bool:
        return row[1:] == self.header[1:] and row[0].strip('\ufeff"') == self.header[0]

    def _runs_on(self, row: list[str]) -> bool:
        """Whether two stray quotes have made one row of several, and not one text of several lines."""
        width = len(self.header)
        if self.separator == "\t":
            return any(cell.count("\t") >= max(width - 1, 1) and _spans_lines(cell) for cell in row)
        lines = [line.split(self.separator) for line in self.separator.join(row).splitlines() if line]
        if len(lines) < 2 or any(len(line) < width for line in lines):
            return False
        # Then each line has its own label or number, counting from the side that the text is not on.
        text = next(number for number, cell in enumerate(row) if _spans_lines(cell))
        others = [*range(min(text, width)), *range(text + 1 - width, 0)]
        return any(
            all(line[at].strip() in self._values[at] or line[at].isdigit() for line in lines) for at in others
        )

    @cached_property
    def _values(self) -> list[set[str]]:
        """By column, the cells of the first rows."""
        with self.opened() as file:
            lines = islice(file, self.skipped + 1, LINES_LOOKED_AT)
            rows = [
                row for row in csv.reader(lines, delimiter=self.separator) if len(row) == len(self.header)
            ]
        return [{row[at].strip() for row in rows} - {""} for at in range(len(self.header))]


def _spans_lines(cell: str) -> bool:
    return "\n" in cell or "\r" in cell
