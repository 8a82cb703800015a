"""Opens a user's file as a table of raw cells, whole or in chunks."""

import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import IO, Any

import pandas as pd

from search_spaces.errors import InputError
from trainables.data.delimited import delimited_chunks
from trainables.data.json_records import json_chunks
from trainables.data.raw import (
    HEADER_WITHIN_ROWS,
    HeaderScore,
    RawTable,
    in_chunks,
    numbered_from,
    under_header,
)

MAX_FILE_BYTES = 2 * 1024**3
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*JSON_SUFFIXES, *DELIMITED_SUFFIXES, ".parquet", ".xlsx")


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if format_of(path) not in SUFFIXES:
        raise InputError(f"{path}: the name must end in one of {', '.join(SUFFIXES)}, with or without .gz.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise _too_large(path)


def open_table(path: Path, header_score: HeaderScore) -> RawTable:
    (table,) = table_chunks(path, header_score, None)
    return table


def table_chunks(path: Path, header_score: HeaderScore, size: int | None) -> Iterator[RawTable]:
    """With no `size`, there is one. Only a workbook is held whole."""
    check_file(path)
    source, suffix = str(path), format_of(path)
    try:
        with _open(path, "rb") as file:
            file.seek(MAX_FILE_BYTES)
            if file.read(1):
                raise _too_large(path)
            file.seek(0)
            if suffix == ".parquet":
                yield from _parquet(source, file, size)
            elif suffix == ".xlsx":
                yield from _workbook(source, file.read(), header_score, size)
            elif suffix in JSON_SUFFIXES:
                yield from json_chunks(source, io.TextIOWrapper(file, "utf-8-sig"), size)
            else:
                opened = partial(_open, path, "rt", encoding="utf-8-sig", newline="")
                yield from delimited_chunks(source, opened, header_score, size, is_csv=suffix == ".csv")
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8. Save it as UTF-8 (in Excel: "CSV UTF-8").') from None
    except (OSError, EOFError, ValueError, KeyError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as {suffix}: {error}") from None


def _open(path: Path, mode: str, **options: Any) -> Any:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, mode, **options)


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes.")


def _parquet(source: str, file: IO[bytes], size: int | None) -> Iterator[RawTable]:
    from pyarrow import parquet

    opened, first = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False), 1
    for part in opened.iter_batches(size) if size and opened.metadata.num_rows else [opened.read()]:
        frame = part.to_pandas()
        for index in (opened.schema_arrow.pandas_metadata or {}).get("index_columns", []):
            # pandas stores an index such as 1, 2, 3 as its start and step, which a part of the file lacks.
            if isinstance(index, dict) and index["name"]:
                positions = pd.RangeIndex(first - 1, first - 1 + len(frame), name=index["name"])
                frame.index = index["start"] + index["step"] * positions
        yield numbered_from(first, source, frame)
        first += len(frame)


def _workbook(source: str, content: bytes, header_score: HeaderScore, size: int | None) -> Iterator[RawTable]:
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise _too_large(Path(source))
    sheets = pd.read_excel(io.BytesIO(content), sheet_name=None, header=None, dtype=object, na_filter=False)
    grids = {name: sheet.to_numpy().tolist() for name, sheet in sheets.items() if len(sheet)}
    if not grids:
        raise InputError(f"{source} is empty.")
    scores = {name: [header_score(row) for row in grid[:HEADER_WITHIN_ROWS]] for name, grid in grids.items()}
    best = max(map(max, scores.values()))
    names = [name for name in grids if best in scores[name]]
    if best and len(names) > 1:
        raise InputError(f"{source}: the sheets {names} each hold such a table. Save one alone.")
    grid, skipped = grids[names[0]], scores[names[0]].index(best)
    for rows in in_chunks(enumerate(grid[skipped + 1 :], start=skipped + 2), size):
        yield RawTable(source, "row", under_header(source, "row", grid[skipped], rows))
