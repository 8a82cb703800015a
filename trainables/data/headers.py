"""Finds which of a table's headers is each of our columns."""

from collections.abc import Collection, Sequence
from typing import Any

from search_spaces.errors import InputError
from search_spaces.layout import Column, Layout
from trainables.data.hints import SetHints, Unreadable, listed
from trainables.data.raw import RawTable, header_key

ROWS_LOOKED_AT = 200
# A column looks like a text if its usual cell has this many words, or this many characters not in ASCII.
FEWEST_WORDS, FEWEST_CHARACTERS = 3, 8


def names_of(column: Column, hints: SetHints) -> list[str]:
    """In the order of preference."""
    if column.name in hints.columns:
        return [header_key(hints.columns[column.name])]
    shared = [hints.shared_columns[column.name]] if column.name in hints.shared_columns else []
    return [header_key(name) for name in (*column.preferred, *shared, column.name, *column.aliases)]


def header_score(layout: Layout, hints: SetHints, row: Sequence[Any]) -> int:
    keys = set(map(header_key, row))
    return sum(not keys.isdisjoint(names_of(column, hints)) for column in layout.columns)


def find_headers(table: RawTable, layout: Layout, hints: SetHints) -> dict[str, Any]:
    """Those that are there, by our names."""
    headers, given = list(table.cells.columns), {**hints.shared_columns, **hints.columns}
    keys, found = list(map(header_key, headers)), {}
    for column in layout.columns:
        # Nobody means two texts to be one, or a table's label to be its group too.
        rivals = (
            layout.column_names if layout.is_open else layout.text_names if column in layout.texts else []
        )
        taken = {header_key(given[name]) for name in rivals if name in given and name != column.name}
        taken -= {header_key(given.get(column.name))}
        if key := next(
            (name for name in names_of(column, hints) if name in keys and name not in taken), None
        ):
            if keys.count(key) > 1:
                raise InputError(f"{table.source} has more than one column named {column.name!r}.")
            found[column.name] = headers[keys.index(key)]
    return found


def lacking_headers(
    table: RawTable, layout: Layout, hints: SetHints, found: dict[str, Any], required: Collection[Column]
) -> Unreadable | None:
    given = {**hints.shared_columns, **hints.columns}
    needed = [c.name for c in layout.columns if c in required or c.name in hints.columns]
    if not (lacking := [name for name in needed if name not in found]):
        return None
    texts, spare = [name for name in lacking if name in layout.text_names], other_texts(table, found)
    guesses = dict(zip(texts, spare, strict=True)) if len(texts) == len(spare) else {}
    others = [header for header in table.cells.columns if header not in (*found.values(), *spare)]
    if len(others) == len(lacking) - len(guesses) == 1:
        guesses |= {name: others[0] for name in lacking if name not in texts}
    cause = f"{table.source} has no column {listed(given.get(name, name) for name in lacking)}"
    options = [hints.option("column", name, str(guesses.get(name, "HEADER"))) for name in lacking]
    return Unreadable([f"{cause}; its columns are {listed(table.cells.columns)}."], options)


def other_texts(table: RawTable, found: dict[str, Any]) -> list[Any]:
    """The headers that were passed over, and whose cells look like texts."""

    def is_a_text(cell: object) -> bool:
        text = cell.strip() if isinstance(cell, str) else ""
        return len(text.split()) >= FEWEST_WORDS or (len(text) >= FEWEST_CHARACTERS and not text.isascii())

    return [
        header
        for header, cells in table.cells[:ROWS_LOOKED_AT].items()
        if header not in found.values()
        and "parse" not in header_key(header)
        and cells.map(is_a_text).mean() >= 0.5
    ]
