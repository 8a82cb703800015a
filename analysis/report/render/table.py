"""A table of finished text, and its CSV and Markdown forms. Users' text stays text in each."""

import csv
import io
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from typing import Self

NOTHING = "–"
_FIGURE = re.compile(r"[-+−]?[\d.,]+( ± [\d.]+| to [-+−]?[\d.]+| of \d+)?|[<>] [\d.]+|–")
_FORMULA = re.compile(r"'*[-=+@\t\r]")


def markdown_text(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>|&~$#])", r"\\\1", " ".join(text.split()))


def spreadsheet_safe(text: str) -> str:
    """With a ' before what a spreadsheet would run as a formula."""
    is_number = re.fullmatch(r"[-+]?[\d.]+(e[-+]\d+)?", text)
    return "'" + text if _FORMULA.match(text) and not is_number else text


def without_spreadsheet_guard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


class Cell(str):
    """A figure's text, with the values behind it. Each part is a column of the CSV."""

    parts: Mapping[str, object]
    # A verdict's sign, and whether it is the best of its column.
    mark: str
    is_best: bool

    def __new__(cls, text: str, parts: Mapping[str, object], mark: str = "", is_best: bool = False) -> Self:
        cell = super().__new__(cls, text)
        cell.parts, cell.mark, cell.is_best = parts, mark, is_best
        return cell


def marked(cell: str) -> str:
    return f"{cell} {cell.mark}" if isinstance(cell, Cell) and cell.mark else cell


def is_best(cell: str) -> bool:
    return isinstance(cell, Cell) and cell.is_best


@dataclass(frozen=True)
class Table:
    name: str
    title: str
    # The model, profile and data.
    context: str
    header: list[str]
    rows: list[list[str]]
    notes: list[str]
    # For each column, a title above its own that its neighbours may share.
    spans: list[str] = field(default_factory=list)

    @cached_property
    def numeric(self) -> list[bool]:
        return [all(_FIGURE.fullmatch(row[i] or "–") for row in self.rows) for i in range(len(self.header))]

    @property
    def full_header(self) -> list[str]:
        spans = self.spans or [""] * len(self.header)
        return [f"{span}: {title}" if span else title for span, title in zip(spans, self.header, strict=True)]

    def side_by_side(self, fits: Callable[["Table"], bool]) -> Iterator["Table"]:
        """In as few parts as fit, each with the first column."""
        columns = range(1, len(self.header))
        # Columns under one title stay together, if they fit.
        runs = [list(run) for _, run in groupby(columns, lambda i: (self.spans and self.spans[i]) or i)]
        pieces = [
            part for run in runs for part in ([run] if fits(self._columns([0, *run])) else [[i] for i in run])
        ]
        chosen = [0]
        for piece in pieces:
            if len(chosen) > 1 and not fits(self._columns(chosen + piece)):
                yield self._columns(chosen)
                chosen = [0]
            chosen = chosen + piece
        yield self._columns(chosen)

    def without_empty_columns(self) -> "Table":
        filled = [
            i for i in range(1, len(self.header)) if any(row[i] not in ("", NOTHING) for row in self.rows)
        ]
        return self._columns([0, *filled]) if self.rows else self

    def to_csv(self) -> str:
        def inert(cell: object) -> str:
            return spreadsheet_safe(
                f"{cell:.6g}" if isinstance(cell, float) else "" if cell is None else str(cell)
            )

        notes = [note.replace("±", "") for note in self.notes if not note.startswith("±")]
        about = [" ".join([f"{self.context}.", *notes]), *[""] * (len(self.rows) - 1)][: len(self.rows)]
        text = io.StringIO()
        csv.writer(text).writerows(
            map(inert, row) for row in zip(*self._values(), ["Notes", *about], strict=True)
        )
        return text.getvalue()

    def to_markdown(self) -> str:
        def inert(text: str) -> str:
            escaped = markdown_text(marked(text))
            return f"**{escaped}**" if is_best(text) else escaped

        rule = ["--:" if numeric else "---" for numeric in self.numeric]
        grid = [list(map(inert, self.full_header)), rule, *(list(map(inert, row)) for row in self.rows)]
        table = "\n".join(f"| {' | '.join(row)} |" for row in grid)
        return (
            "\n\n".join([f"**{inert(self.title)}**", inert(self.context), table, *map(inert, self.notes)])
            + "\n"
        )

    def _values(self) -> Iterator[list[object]]:
        """Columns, each with its title first."""
        for number, (title, numeric) in enumerate(zip(self.full_header, self.numeric, strict=True)):
            cells = [row[number] for row in self.rows]
            parts = [cell.parts if isinstance(cell, Cell) else {} for cell in cells]
            for name in dict.fromkeys(name for of_cell in parts for name in of_cell):
                yield [f"{title} {name}".strip(), *(of_cell.get(name) for of_cell in parts)]
            if not any(parts):
                # The first column holds names, even if they look like figures.
                plain = str.maketrans({"−": "-", ",": "", NOTHING: ""} if numeric and number else {})
                yield [title, *(cell.translate(plain) for cell in cells)]

    def _columns(self, chosen: list[int]) -> "Table":
        header, spans, *rows = (
            [row[i] for i in chosen] if row else [] for row in (self.header, self.spans, *self.rows)
        )
        return replace(self, header=header, spans=spans, rows=rows)
