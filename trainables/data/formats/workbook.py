"""Reads the one sheet of an Excel workbook that holds the table."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pandas as pd

from search_spaces.errors import InputError
from trainables.data.formats.raw import (
    HEADER_WITHIN_ROWS,
    MAX_FILE_BYTES,
    RawTable,
    ReadOptions,
    in_chunks,
    too_large,
)

# By row and then by column, both from 1. It has the filled cells alone, so a far one costs nothing.
Sheet = dict[int, dict[int, Any]]
# A sheet that names this many of the wanted columns is a table, even if another names more.
COLUMNS_OF_A_TABLE = 2


def workbook_chunks(source: str, content: bytes, options: ReadOptions, size: int) -> Iterator[RawTable]:
    sheets = _sheets(source, content)
    scores = {
        name: {
            number: options.header_score(list(row.values()))
            for number, row in islice(sheet.items(), 1 if options.by_position else HEADER_WITHIN_ROWS)
        }
        for name, sheet in sheets.items()
    }
    best = max(max(of_sheet.values()) for of_sheet in scores.values())
    name, *rivals = (name for name in sheets if max(scores[name].values()) >= min(best, COLUMNS_OF_A_TABLE))
    if rivals and (best or options.by_position):
        raise InputError(f"{source}: the sheets {[name, *rivals]} each hold such a table. Save one alone.")
    sheet, top = sheets[name], max(scores[name], key=scores[name].__getitem__)
    header = sheet[top]
    if options.by_position and not best:
        header, top = {column: f"#{column}" for column in range(1, max(header) + 1)}, 0
    body = {number: row for number, row in sheet.items() if number > top}
    unnamed = sorted({column for row in body.values() for column in row} - header.keys())
    passed_over = (
        *(f"the sheet {other!r}" for other in sheets if other != name),
        *(f"the column #{column}" for column in unnamed),
    )
    for rows in in_chunks(body.items(), size):
        cells = [[row.get(column, "") for column in header] for row in rows.values()]
        frame = pd.DataFrame(cells, index=list(rows), columns=list(header.values()), dtype=object)
        yield RawTable(source, "row", frame, passed_over=passed_over)


def _sheets(source: str, content: bytes) -> dict[str, Sheet]:
    import openpyxl

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise too_large(source)
    sheets: dict[str, Sheet] = {}
    # openpyxl warns of each style or extension that it does not know.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        for sheet in openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True).worksheets:
            sheet.reset_dimensions()
            for cell in (cell for row in sheet.rows for cell in row):
                if cell.value not in (None, "") and cell.data_type != "e":
                    sheets.setdefault(sheet.title, {}).setdefault(cell.row, {})[cell.column] = cell.value
    if not sheets:
        raise InputError(f"{source} is empty.")
    return sheets
