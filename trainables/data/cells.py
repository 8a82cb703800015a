"""Cells as text, and the checks of texts and ids."""

import unicodedata
from typing import Any

import pandas as pd

from trainables.data.raw import RawTable

MAX_TEXT_CHARACTERS = 20_000
MOST_OTHERS_NAMED = 10


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        return unicodedata.normalize("NFC", " ".join(cell.split()))
    if pd.isna(cell) is True:
        return ""
    # A column of whole numbers turns into floats in spreadsheets and data frames.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def keys_of(cells: pd.Series) -> pd.Series:
    """Equal for labels that differ only in letter case, or as 1 and 1.0 do."""
    return cells.str.lower().str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True)


def key_of(text: object) -> str:
    return keys_of(pd.Series([as_text(text)]))[0]


def checked_texts(table: RawTable, cells: pd.Series, raw: pd.Series) -> pd.Series:
    name = cells.name
    refuse_first(table, cells, ~raw.map(pd.api.types.is_scalar), f"the {name} is {{value}}, not one text.")
    refuse_first(table, cells, cells == "", f"the {name} is empty.")
    too_long = cells.str.len() > MAX_TEXT_CHARACTERS
    refuse_first(
        table, cells, too_long, f"the {name} is over the limit of {MAX_TEXT_CHARACTERS:,} characters."
    )
    return cells


def checked_ids(table: RawTable, cells: pd.Series, raw: pd.Series) -> pd.Series:
    refuse_first(table, cells, cells == "", "the id is empty.")
    refuse_first(table, cells, cells.duplicated(), "the id {value!r} is repeated.")
    numbers = all(type(value) is int and abs(value) < 2**63 for value in raw)
    return raw.astype("int64") if numbers else cells


def refuse_first(table: RawTable, cells: pd.Series, wrong: pd.Series, cause: str) -> None:
    """It names the next few too, so that they can be mended in one go. The table may be only a chunk."""
    if wrong.any():
        first, *others = wrong.index[wrong][: MOST_OTHERS_NAMED + 2]
        places = [*map(str, others[:MOST_OTHERS_NAMED]), *["…"] * (len(others) > MOST_OTHERS_NAMED)]
        also = f" See also {table.unit}{'s' * (len(others) > 1)} {', '.join(places)}." if others else ""
        raise table.error(first, cause.format(value=cells[first][:60]) + also)
