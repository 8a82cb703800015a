"""Reads a JSON list of objects, or JSON Lines.

pyarrow's reader is not used, because it turns a text that looks like a date into one, and refuses a
column with both numbers and texts.
"""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any

import pandas as pd

from search_spaces.errors import InputError
from trainables.data.formats.raw import USE_A_DATA_FRAME, RawTable, in_chunks


def json_chunks(source: str, opened: Callable[[], IO[str]], size: int) -> Iterator[RawTable]:
    with opened() as file:
        lines = ((number, line) for number, line in enumerate(file, start=1) if line.strip())
        if (first := next(lines, None)) is None:
            raise InputError(f"{source} is empty.")
        start, line = first
        if line.lstrip().startswith("{") and line.rstrip().endswith("}"):
            unit, values = "line", ((n, _parsed(source, n, text)) for n, text in chain([first], lines))
            yield from _tables(source, unit, values, size)
        else:
            whole = _parsed(source, start, line + file.read())
            yield from _tables(
                source, "item", enumerate(whole if isinstance(whole, list) else [whole], 1), size
            )


def _tables(source: str, unit: str, values: Iterator[tuple[int, Any]], size: int) -> Iterator[RawTable]:
    for records in in_chunks(values, size):
        for number, record in records.items():
            if not isinstance(record, dict):
                found = f"expected an object, found {str(record)[:40]!r}"
                raise InputError(f"{source}, {unit} {number}: {found}. {USE_A_DATA_FRAME}")
            if len(records) == number == 1 and _is_keyed_by_row(record):
                raise InputError(f"{source} is one object of objects, not a list of rows. {USE_A_DATA_FRAME}")
        yield RawTable(source, unit, pd.DataFrame(list(records.values()), index=list(records), dtype=object))


def _is_keyed_by_row(record: dict[str, Any]) -> bool:
    """As pandas writes a table by default, or with `orient="index"`."""
    shapes = {frozenset(each) if isinstance(each, dict) else None for each in record.values()}
    return len(record) > 1 and len(shapes) == 1 and None not in shapes


def _parsed(source: str, first_line: int, text: str) -> Any:
    try:
        return json.loads(text.rstrip())
    except json.JSONDecodeError as error:
        raise InputError(
            f"{source}, line {first_line + error.lineno - 1}: not valid JSON ({error.msg}). A file holds one "
            "list of objects, or one whole object on each line."
        ) from None
    except (RecursionError, ValueError):
        raise InputError(
            f"{source}, line {first_line}: the JSON is too deep, or a number too long."
        ) from None
