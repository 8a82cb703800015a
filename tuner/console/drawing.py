"""Lays a table out in a terminal's width. No name or figure is ever cut: a wide table is drawn in parts."""

import textwrap

from rich.box import SIMPLE_HEAD
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as Grid
from rich.text import Text

from analysis.report.render.table import Table, marked
from tuner.console.escapes import printable

GAP = 2
# A column of sentences is not made narrower than this, to make room for another.
NARROWEST_TEXT = 23


def wrapped(text: str, width: int) -> list[str]:
    return [
        line
        for part in printable(text).split("\n")
        for line in textwrap.wrap(part, width, break_long_words=False, break_on_hyphens=False) or [""]
    ]


def fits(table: Table, width: int) -> bool:
    return _span(_widths(table, 0)) <= width


def drawn(table: Table, width: int) -> str:
    parts = table.side_by_side(lambda part: fits(part, width))
    return "\n\n".join(_drawn_part(part, _widths(part, width)) for part in parts)


def _drawn_part(table: Table, widths: list[int]) -> str:
    grid = Grid(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for title, width, numeric in zip(table.full_header, widths, table.numeric, strict=True):
        grid.add_column(Text(printable(title)), justify="right" if numeric else "left", width=width)
    for row in table.rows:
        grid.add_row(*(Text(printable(marked(cell))) for cell in row))
    lines = Console(width=_span(widths)).render_lines(grid)
    return "\n".join("".join(segment.text for segment in line).rstrip() for line in lines)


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
    return sum(widths) + GAP * (len(widths) - 1)
