"""Reads CSV and its kin: finds the separator and the header, and whether the file quotes its fields."""

import csv
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import IO

from search_spaces.errors import InputError
from trainables.data.raw import HEADER_WITHIN_ROWS, HeaderScore, RawTable, header_key, in_chunks, under_header

SEPARATORS = "\t,;|"


def delimited_chunks(
    source: str, opened: Callable[[], IO[str]], header_score: HeaderScore, size: int | None, is_csv: bool
) -> Iterator[RawTable]:
    file = _Delimited(source, opened, *_find_header(source, opened, header_score), is_csv)
    quotes_are_text = file.quotes_are_text()
    for rows in in_chunks(file.rows(quotes_are_text), size):
        yield RawTable(source, "line", under_header(source, "line", file.header, rows), quotes_are_text)


def _find_header(
    source: str, opened: Callable[[], IO[str]], score: HeaderScore
) -> tuple[int, str, list[str]]:
    """The lines before it, the separator, and its names."""
    with opened() as lines:
        top = list(islice(lines, HEADER_WITHIN_ROWS))
    if not "".join(top).strip():
        raise InputError(f"{source} is empty.")
    try:
        guesses = [
            (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            for number, line in enumerate(top)
            for separator in SEPARATORS
        ]
    except csv.Error as error:
        raise InputError(f"{source}: {error}.") from None
    best = max(guesses, key=lambda guess: score(guess[2]))
    return best if score(best[2]) else max(guesses, key=lambda guess: (-guess[0], len(guess[2])))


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
        """GLUE, SNLI, MNLI and HANS, known by their parse columns, never quote."""
        return self.separator == "\t" and "sentence1binaryparse" in map(header_key, self.header)

    def quotes_are_text(self) -> bool:
        """True where each line is a row as it stands, and reading quotes would break that."""
        if self.has_parses or self.separator == "," or (self.is_csv and len(self.header) == 1):
            return self.has_parses
        with self.opened() as file:
            if next(islice(file, self.skipped, None)).rstrip().endswith('"'):
                # Its header is quoted.
                return False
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
                    if spans_lines and self.separator == "\t" and _runs_on(row, width):
                        raise csv.Error("a quoted field runs on into the next rows")
                    yield start, [*row[: width - 1], row[-1]] if gold_is_last and len(row) > width else row
                    start = self.skipped + 2 + reader.line_num
            except csv.Error as error:
                raise InputError(
                    f'{self.source}, line {start}: {error}. A field that starts with " must end with one, '
                    'and each " inside it must be doubled.'
                ) from None


def _runs_on(row: list[str], width: int) -> bool:
    return any(cell.count("\t") >= max(width - 1, 1) and _spans_lines(cell) for cell in row)


def _spans_lines(cell: str) -> bool:
    return "\n" in cell or "\r" in cell
