"""Opens a user's file as a table of raw cells, whole or in chunks."""

import codecs
import gzip
import zipfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import ParseError

import pandas as pd

from search_spaces.errors import InputError, Unreadable
from trainables.data.formats.delimited import delimited_chunks
from trainables.data.formats.json_records import json_chunks
from trainables.data.formats.parquet import parquet_chunks
from trainables.data.formats.raw import MAX_FILE_BYTES, USE_A_DATA_FRAME, RawTable, ReadOptions, too_large
from trainables.data.formats.workbook import workbook_chunks

JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
SUFFIXES = (*JSON_SUFFIXES, ".csv", ".tsv", ".txt", ".parquet", ".xlsx")
ROWS_AT_ONCE = 50_000


def format_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def check_file(path: Path) -> None:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    if format_of(path) not in (*SUFFIXES, ""):
        raise InputError(
            f"{path}: the name must end in one of {', '.join(SUFFIXES)}, with or without .gz. "
            f"{USE_A_DATA_FRAME}"
        )
    if path.stat().st_size > MAX_FILE_BYTES:
        raise too_large(path)


def open_table(path: Path, options: ReadOptions) -> RawTable:
    chunks = list(table_chunks(path, options, ROWS_AT_ONCE))
    return replace(chunks[0], cells=pd.concat(chunk.cells for chunk in chunks))


def table_chunks(path: Path, options: ReadOptions, size: int) -> Iterator[RawTable]:
    """Only a workbook and a JSON list are held whole."""
    check_file(path)
    source, suffix = str(path), format_of(path)
    as_text = partial(_open, path, "rt", encoding=_skipping_the_mark(options.encoding))
    try:
        with _open(path, "rb") as file:
            file.seek(MAX_FILE_BYTES)
            if file.read(1):
                raise too_large(path)
            file.seek(0)
            if suffix == ".parquet":
                yield from parquet_chunks(source, file, size)
            elif suffix == ".xlsx":
                yield from workbook_chunks(source, file.read(), options, size)
            elif suffix in JSON_SUFFIXES:
                yield from json_chunks(source, as_text, size)
            else:
                yield from delimited_chunks(
                    source, partial(as_text, newline=""), options, size, suffix == ".csv"
                )
    except UnicodeError:
        raise wrong_encoding(path, options.encoding) from None
    except (OSError, EOFError, ValueError, KeyError, zlib.error, zipfile.BadZipFile, ParseError) as error:
        raise InputError(f"{path} cannot be read as {suffix or 'a table'}: {error}") from None


def read_text(path: Path, encoding: str) -> str:
    try:
        return path.read_text(_skipping_the_mark(encoding))
    except UnicodeError:
        raise wrong_encoding(path, encoding) from None


def wrong_encoding(path: Path, encoding: str) -> Unreadable:
    cause = (
        f'{path} is not {encoding.upper()}. Save it as UTF-8 (in Excel: "CSV UTF-8"), or name its encoding: '
        'Excel\'s plain CSV is usually cp1252, and its "Unicode Text" is utf-16.'
    )
    return Unreadable([cause], ["--encoding cp1252"] if encoding == "utf-8" else [])


def _skipping_the_mark(encoding: str) -> str:
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def _open(path: Path, mode: str, **options: Any) -> Any:
    return (gzip.open if path.suffix.lower() == ".gz" else open)(path, mode, **options)
