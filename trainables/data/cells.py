"""Cells as text, and the checks of texts and ids."""

import re
import unicodedata
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd

from trainables.data.formats.raw import RawTable

MAX_TEXT_CHARACTERS = 1_000_000
MOST_OTHERS_NAMED = 10
# What R, pandas and spreadsheets write for no value.
MISSING = {"na", "nan", "<na>", "#n/a"}
# Beside these, NA is North America or Namibia.
_REGION = re.compile(r"(?!NA|NO)[A-Z]{2}|EMEA|APAC|LATAM")


def as_text(cell: Any) -> str:
    if isinstance(cell, str):
        text = " ".join(cell.split())
        if text.isascii():
            return text
        # Half of an emoji, left where a text was cut, becomes the replacement character.
        return unicodedata.normalize(
            "NFC", text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        )
    if isinstance(cell, bytes):
        return as_text(cell.decode())
    if _is_a_list_of_one(cell):
        return as_text(cell[0])
    if pd.isna(cell) is True:
        return ""
    # A column of whole numbers turns into floats in spreadsheets and data frames.
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell)


def is_one_value(cell: Any) -> bool:
    return is_one_value(cell[0]) if _is_a_list_of_one(cell) else pd.api.types.is_scalar(cell)


def spelt_plainly(cells: pd.Series) -> pd.Series:
    """1.0 is 1, though 1,000 is not. A list of one value, as pandas writes it to a CSV, is that value."""
    values = pd.Series(cells.unique(), dtype=str)
    plain = values.str.replace(r"""^\[(?:'([^']*)'|"([^"]*)"|(\d+))\]$""", r"\1\2\3", regex=True)
    is_thousands = plain.str.fullmatch(r"-?[1-9]\d{0,2}[.,]000")
    plain = plain.mask(~is_thousands, plain.str.replace(r"^(-?\d+)[.,]0+$", r"\1", regex=True))
    return cells if plain.equals(values) else cells.map(dict(zip(values, plain, strict=True))).astype(str)


def keys_of(cells: pd.Series) -> pd.Series:
    """Equal for values that differ only in letter case, or as 1 and 1.0 do."""
    return spelt_plainly(cells).str.lower()


def key_of(text: object) -> str:
    return _key_of(as_text(text))


@lru_cache(maxsize=4096)
def _key_of(text: str) -> str:
    return keys_of(pd.Series([text]))[0]


def commonest_spellings(cells: pd.Series) -> dict[str, str]:
    """By key."""
    counts = spelt_plainly(cells).value_counts().sort_index().sort_values(ascending=False, kind="stable")
    names = pd.Series(counts.index, dtype=str)
    return dict(zip(keys_of(names)[::-1], names[::-1], strict=True))


def keys_for_no_group(cells: pd.Series) -> set[str]:
    has_regions = any(map(_REGION.fullmatch, cells.unique()))
    return {"", "n/a", "null", *MISSING} - ({"na"} if has_regions else set())


def checked_texts(table: RawTable, cells: pd.Series, raw: pd.Series) -> pd.Series:
    name = cells.name
    refuse_first(table, cells, ~raw.map(is_one_value).astype(bool), f"the {name} is {{value}}, not one text.")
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
        # Only our placeholder is filled, since a header or a class in the cause may have braces.
        said = re.sub(r"\{value(!r)?\}", lambda ours: ours[0].format(value=cells[first][:60]), cause, count=1)
        raise table.error(first, said + also)


def _is_a_list_of_one(cell: Any) -> bool:
    return isinstance(cell, list | np.ndarray) and len(cell) == 1
