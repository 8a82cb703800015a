"""Lays a table out in a terminal's width. No name or figure is ever cut: a wide table is drawn in parts."""

import textwrap
from collections.abc import Iterator
from itertools import zip_longest

from rich.cells import cell_len

from analysis.report.render.table import Table, marked
from tuner.console.escapes import printable

GAP = "  "
# A column of sentences is not made narrower than this, to make room for another.
NARROWEST_TEXT = 23


def wrapped(text: str, width: int) -> list[str]:
    return [
        line
        for part in printable(text).split("\n")
        for line in textwrap.wrap(part, width, break_long_words=False, break_on_hyphens=False) or [""]
    ]


def drawn(table: Table, width: int) -> Iterator[str]:
    for number, part in enumerate(table.side_by_side(lambda part: _span(_widths(part, 0)) <= width)):
        widths = _widths(part, width)
        yield from [""] if number else []
        yield from _lines(part, part.full_header, widths, is_header=True)
        yield "─" * min(_span(widths), width)
        for row in part.rows:
            yield from _lines(part, list(map(marked, row)), widths)


def _widths(table: Table, room: int) -> list[int]:
    """The least that each column needs, and then as much more as helps and there is room for."""
    least, most = [], []
    for number, (title, numeric) in enumerate(
        zip(map(printable, table.full_header), table.numeric, strict=True)
    ):
        lines = [line for row in table.rows for line in printable(marked(row[number])).split("\n")]
        longest = max(map(cell_len, lines), default=0)
        words = [cell_len(word) for text in (title, *lines) for word in text.split()]
        whole = longest if numeric else min(longest, 2 * NARROWEST_TEXT if number == 0 else NARROWEST_TEXT)
        least.append(max([whole, *words, 1]))
        most.append(max(longest, cell_len(title)))
    for number in sorted(range(len(least)), key=lambda number: most[number] - least[number]):
        least[number] += max(min(most[number] - least[number], room - _span(least)), 0)
    return least


def _span(widths: list[int]) -> int:
    return sum(widths) + len(GAP) * (len(widths) - 1)


def _lines(table: Table, cells: list[str], widths: list[int], is_header: bool = False) -> Iterator[str]:
    columns = [wrapped(cell, width) for cell, width in zip(cells, widths, strict=True)]
    if is_header:
        columns = [[""] * (max(map(len, columns)) - len(column)) + column for column in columns]
    numeric = table.numeric
    for line in zip_longest(*columns, fillvalue=""):
        pads = [" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True)]
        parts = zip(line, pads, numeric, strict=True)
        yield GAP.join(pad + text if right else text + pad for text, pad, right in parts).rstrip()
