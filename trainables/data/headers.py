"""Finds which of a table's headers is each of our columns."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from search_spaces.errors import InputError, Unreadable
from search_spaces.layout import Column, Layout
from trainables.data.cells import as_text, keys_for_no_group, keys_of, spelt_plainly
from trainables.data.formats.raw import RawTable, header_key
from trainables.data.hints import ABSENT, SetHints

# Between the values of the columns that a group crosses.
CROSS = " × "
GOLD_HEADERS = ("gold_label", "gold", "true_label", "y_true")


def names_of(column: Column, hints: SetHints) -> list[str]:
    """In the order of preference."""
    if column.name in hints.columns:
        return [header_key(hints.columns[column.name])]
    shared = [hints.shared_columns[column.name]] if column.name in hints.shared_columns else []
    return [header_key(name) for name in (*column.preferred, *shared, column.name, *column.aliases)]


def header_score(layout: Layout, hints: SetHints, row: Sequence[Any]) -> int:
    keys = set(map(header_key, row))
    return sum(not keys.isdisjoint(names_of(column, hints)) for column in layout.columns)


def header_in(table: RawTable, name: str) -> Any:
    """The table's own spelling of a header, or None."""
    return next((header for header in table.cells.columns if header_key(header) == header_key(name)), None)


def find_headers(table: RawTable, layout: Layout, hints: SetHints) -> dict[str, Any]:
    """Those that are there, by our names."""
    headers, given = list(table.cells.columns), hints.headers
    keys, found = list(map(header_key, headers)), {}
    for column in (each for each in layout.columns if given.get(each.name) != ABSENT):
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


def refuse_a_rival_label(table: RawTable, layout: Layout, hints: SetHints, found: dict[str, Any]) -> None:
    """Beside `gold_label`, a column `label` that says something else may hold a model's predictions."""
    name = layout.label.name
    if name in hints.headers or header_key(found.get(name)) != "label":
        return
    for header in filter(None, (header_in(table, gold) for gold in GOLD_HEADERS)):
        pairs = table.cells[[found[name], header]].map(as_text).drop_duplicates()
        if len(pairs) > min(pairs.nunique()):
            cause = f"{table.source} has the columns {found[name]!r} and {header!r}, which disagree."
            raise Unreadable([f"{cause} Name the gold one."], [hints.option("column", "label", header)])


def with_derived_columns(table: RawTable, layout: Layout, hints: SetHints) -> RawTable:
    """With a column for each header that is a path into nested JSON, or that crosses several columns."""
    derived = {}
    for name, header in hints.headers.items():
        parts = header.split(",") if name == layout.category.name else [header]
        columns = [cells for part in parts if (cells := column_at(table, part)) is not None]
        if header_in(table, header) is None and len(columns) == len(parts):
            derived[header] = _crossed(columns) if len(parts) > 1 else columns[0]
    return replace(table, cells=table.cells.assign(**derived)) if derived else table


def headers_behind(table: RawTable, header: Any) -> list[Any]:
    """A header, with those of the columns that it is derived from."""
    parts = [part.partition(".")[0] for part in str(header).split(",")]
    return [header, *(found for part in parts if (found := header_in(table, part)) is not None)]


def column_at(table: RawTable, path: str) -> pd.Series | None:
    """By its header, or by a path such as `data.text` or `tags.0`."""
    top, *steps = [path] if header_in(table, path) is not None else path.split(".")
    if (header := header_in(table, top)) is None:
        return None
    cells = table.cells.iloc[:, list(table.cells.columns).index(header)]
    for step in steps:
        cells = step_into(cells, step)
    return cells if not steps or cells.notna().any() else None


def step_into(cells: pd.Series, step: str) -> pd.Series:
    return pd.Series([_inside(cell, step) for cell in cells], cells.index, object)


def _inside(cell: Any, step: str) -> Any:
    if isinstance(cell, dict):
        return cell.get(step)
    is_an_item = isinstance(cell, list | np.ndarray) and step.isdigit() and int(step) < len(cell)
    return cell[int(step)] if is_an_item else None


def _crossed(columns: list[pd.Series]) -> pd.Series:
    """A row that lacks one of the values has no group."""
    texts = [spelt_plainly(cells.map(as_text)) for cells in columns]
    values = [cells.mask(keys_of(cells).isin(keys_for_no_group(cells)), "").tolist() for cells in texts]
    rows = zip(*values, strict=True)
    return pd.Series([CROSS.join(row) if all(row) else "" for row in rows], columns[0].index)
