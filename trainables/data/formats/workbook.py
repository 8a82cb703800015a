"""Reads the one sheet of an Excel workbook that holds the table."""

import io
import re
import warnings
import zipfile
from bisect import bisect_right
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
_NAMED_AS_A_SPLIT = re.compile(
    r"(?<![a-z])(train|test|dev|val|valid|validation)(ing)?(?![a-z])", re.IGNORECASE
)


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
    name = max(sheets, key=lambda name: max(scores[name].values()))
    rivals = [
        other
        for other in sheets
        if max(scores[other].values()) >= min(best, COLUMNS_OF_A_TABLE)
        or (len(sheets[other]) > 1 and _NAMED_AS_A_SPLIT.search(other))
    ]
    if len(rivals) > 1 and (best or options.by_position):
        raise InputError(f"{source}: the sheets {rivals} each hold such a table. Save one alone.")
    sheet, top = sheets[name], max(scores[name], key=scores[name].__getitem__)
    source += f" (sheet {name!r})" if len(sheets) > 1 else ""
    header = sheet[top]
    if options.by_position and not best:
        header, top = {column: f"#{column}" for column in range(1, max(header) + 1)}, 0
    body = {number: row for number, row in sheet.items() if number > top}
    filled = {column for row in body.values() for column in row}
    # pandas gives an index no header.
    header = {
        column: header.get(column, "") for column in sorted({*header, *filled}) if column <= max(header)
    }
    unnamed = sorted(filled - header.keys())
    passed_over = (
        *(f"the sheet {other!r}" for other in sheets if other != name),
        *(f"the column #{column}" for column in unnamed),
    )
    for rows in in_chunks(body.items(), size):
        cells = [[row.get(column, "") for column in header] for row in rows.values()]
        frame = pd.DataFrame(cells, index=list(rows), columns=list(header.values()), dtype=object)
        yield RawTable(source, "row", frame, passed_over=passed_over)


def _sheets(source: str, content: bytes) -> dict[str, Sheet]:
    from openpyxl.reader.excel import ExcelReader

    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise too_large(source)
    sheets: dict[str, Sheet] = {}
    # openpyxl warns of each style or extension that it does not know.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
        reader.read()
        for sheet in reader.wb.worksheets:
            sheet.reset_dimensions()
            for cell in (cell for row in sheet.rows for cell in row):
                if cell.value not in (None, "") and cell.data_type != "e":
                    sheets.setdefault(sheet.title, {}).setdefault(cell.row, {})[cell.column] = cell.value
        for listed, part in reader.parser.find_sheets():
            if listed.name in sheets:
                _fill_merged_cells(sheets[listed.name], reader.archive.read(part.target))
    if not sheets:
        raise InputError(f"{source} is empty.")
    return sheets


def _fill_merged_cells(sheet: Sheet, xml: bytes) -> None:
    """A cell that spans rows is the value of each. In read-only mode, openpyxl does not list those."""
    from openpyxl.utils import column_index_from_string

    numbers = sorted(sheet)
    for letters, first, last in re.findall(rb'mergeCell ref="([A-Z]+)(\d+):[A-Z]+(\d+)"', xml):
        column = column_index_from_string(letters.decode())
        if column in (top := sheet.get(int(first), {})):
            for number in numbers[bisect_right(numbers, int(first)) : bisect_right(numbers, int(last))]:
                sheet[number][column] = top[column]
