"""Divides a table whose own column says which split each row is in."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from search_spaces.errors import InputError, Unreadable, unknown
from trainables.data.cells import as_text, key_of, keys_of
from trainables.data.formats.folders import roles_of
from trainables.data.formats.raw import RawTable, header_key
from trainables.data.headers import column_at
from trainables.data.hints import MOST_SHOWN, SPLIT, SetHints, listed
from trainables.data.labels import NO_LABEL

ROLES = ("train", "validation", "test")
MOST_SPLITS = 10


def divided(table: RawTable, hints: SetHints, meanings: Mapping[str, str]) -> tuple[Any, dict[str, RawTable]]:
    """The column's header, or None, and the table's parts by role. `meanings` come from --label."""
    header = hints.headers.get(SPLIT) or _split_header(table)
    if header is None:
        return None, {"train": table}
    if (cells := column_at(table, str(header))) is None:
        raise InputError(f"{table.source} has no column {header!r}. It has {listed(table.cells.columns)}.")
    keys = keys_of(cells.map(as_text))
    # A row that is blank throughout is in no split.
    blank = (table.cells[keys == ""].map(as_text) == "").all(axis=1)
    keys = keys.drop(blank.index[blank])
    if keys.nunique() == 1 and SPLIT not in hints.headers:
        return None, {"train": table}
    for role in set(meanings.values()) - {*ROLES, NO_LABEL}:
        raise unknown("split in --label", role, [*ROLES, NO_LABEL])
    roles = roles_of(keys.unique().tolist()) | {key_of(value): role for value, role in meanings.items()}
    if len(unclear := keys[~keys.isin(roles)].drop_duplicates()):
        cause = (
            f"{table.place(unclear.index[0])}: the column {header!r} has {listed(unclear)}, which is no "
            f"split. Say for each whether it is {', '.join(ROLES)}, or {NO_LABEL} to leave its rows out."
        )
        options = [SetHints(SPLIT).option("label", value, "SPLIT") for value in unclear[:MOST_SHOWN]]
        raise Unreadable([cause], options)
    parts = {
        str(role): replace(table, cells=table.cells.loc[rows.index])
        for role, rows in keys.groupby(keys.map(roles), sort=False)
    }
    if "train" not in parts:
        raise InputError(f"{table.source} has no training rows: its column {header!r} has {listed(roles)}.")
    return header, parts


def _split_header(table: RawTable) -> Any:
    """A column named `split`, or else one that has `train` and another split among its few values."""
    for header in table.cells.columns:
        if header_key(header) == SPLIT:
            return header
    for header, cells in table.cells.items():
        values: set[str] = set()
        for cell in cells:
            values.add(cell.strip().lower() if isinstance(cell, str) else "")
            if len(values) > MOST_SPLITS:
                break
        else:
            if {"train"} < set(roles_of(list(values)).values()):
                return header
    return None
