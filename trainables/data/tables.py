"""Opens a user's file as a table of raw cells: finds its format, separator and header."""

import csv
import gzip
import io
import json
import re
import zipfile
import zlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

import pandas as pd

from search_spaces.errors import InputError

MAX_FILE_BYTES = 2 * 1024**3
HEADER_WITHIN_ROWS = 50
SEPARATORS = "\t,;|"
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")
DELIMITED_SUFFIXES = (".csv", ".tsv", ".txt")
SUFFIXES = (*JSON_SUFFIXES, *DELIMITED_SUFFIXES, ".parquet", ".xlsx")

# Says how many of the wanted columns a row names.
HeaderScore = Callable[[Sequence[Any]], int]


@dataclass(frozen=True)
class RawTable:
    """`cells` is indexed by the number that the user sees: a line, a sheet's row, or a list's item."""

    source: str
    unit: str
    cells: pd.DataFrame

    def error(self, number: Any, cause: str) -> InputError:
        return InputError(f"{self.source}, {self.unit} {number}: {cause}")


def header_key(name: Any) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).lower()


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
    check_file(path)
    suffix = format_of(path)
    try:
        with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise _too_large(path)
        if suffix == ".parquet":
            return numbered_from_one(str(path), pd.read_parquet(io.BytesIO(content)))
        if suffix == ".xlsx":
            return _workbook(str(path), content, header_score)
        text = content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f'{path} is not UTF-8. Save it as UTF-8 (in Excel: "CSV UTF-8").') from None
    except (OSError, EOFError, ValueError, KeyError, zlib.error, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read as {suffix}: {error}") from None
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if suffix in JSON_SUFFIXES:
        return _json(str(path), io.StringIO(text, newline=None).read())
    return _delimited(str(path), text, header_score)


def numbered_from_one(source: str, frame: pd.DataFrame) -> RawTable:
    frame = frame.reset_index() if frame.index.name and frame.index.name not in frame else frame
    return RawTable(source, "row", frame.set_axis(range(1, len(frame) + 1)))


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} holds more than the limit of {MAX_FILE_BYTES:,} bytes.")


def _json(source: str, text: str) -> RawTable:
    """A list of objects, or objects one after another, whichever suffix the file has."""
    decoder, gap = json.JSONDecoder(), re.compile(r"\s*")
    records: dict[int, Any] = {}
    line, previous, position = 1, 0, len(text) - len(text.lstrip())
    while position < len(text):
        line += text.count("\n", previous, position)
        previous = position
        try:
            value, end = decoder.raw_decode(text, position)
        except json.JSONDecodeError as error:
            raise InputError(f"{source}, line {error.lineno}: not valid JSON ({error.msg}).") from None
        except (RecursionError, ValueError):
            raise InputError(f"{source}, line {line}: the JSON is too deep, or a number too long.") from None
        if line in records:
            raise InputError(f"{source}, line {line}: two JSON values on one line.")
        records[line] = value
        position = gap.match(text, end).end()  # type: ignore[union-attr]
    unit = "line"
    if len(records) == 1 and isinstance(records[line], list):
        unit, records = "item", dict(enumerate(records[line], start=1))
    for number, record in records.items():
        if not isinstance(record, dict):
            raise InputError(f"{source}, {unit} {number}: expected an object, found {str(record)[:40]!r}.")
    return RawTable(source, unit, pd.DataFrame(list(records.values()), index=list(records), dtype=object))


def _delimited(source: str, text: str, header_score: HeaderScore) -> RawTable:
    lines = io.StringIO(text, newline="")
    top = list(islice(lines, HEADER_WITHIN_ROWS))
    try:
        guesses = [
            (number, separator, next(csv.reader([line], delimiter=separator, skipinitialspace=True), []))
            for number, line in enumerate(top)
            for separator in SEPARATORS
        ]
    except csv.Error as error:
        raise InputError(f"{source}: {error}.") from None
    skipped, separator, header = max(guesses, key=lambda guess: header_score(guess[2]))
    if not header_score(header):
        skipped, separator, header = max(guesses, key=lambda guess: (-guess[0], len(guess[2])))
    # GLUE, SNLI, MNLI and HANS, known by their parse columns, never quote: each " in them is text.
    unquoted = separator == "\t" and "sentence1binaryparse" in map(header_key, header)
    reader = csv.reader(
        [*top[skipped + 1 :], *lines],
        delimiter=separator,
        quoting=csv.QUOTE_NONE if unquoted else csv.QUOTE_MINIMAL,
        skipinitialspace=True,
        strict=True,
    )
    rows = {}
    start = skipped + 2
    try:
        for row in reader:
            if separator == "\t" and any(
                "\t" in cell and "\n" in cell and cell.count("\t") >= len(header) - 1 for cell in row
            ):
                raise csv.Error("a quoted field runs on into the next rows")
            # GLUE's SNLI has five annotators' labels in some rows; the gold label is always the last field.
            is_glue = unquoted and header[-1] == "gold_label" and len(row) > len(header)
            rows[start] = [*row[: len(header) - 1], row[-1]] if is_glue else row
            start = skipped + 2 + reader.line_num
    except csv.Error as error:
        raise InputError(
            f'{source}, line {start}: {error}. A field that starts with " must end with one, '
            'and each " inside it must be doubled.'
        ) from None
    return _under_header(source, "line", header, rows.items())


def _workbook(source: str, content: bytes, header_score: HeaderScore) -> RawTable:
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
    return _under_header(source, "row", grid[skipped], enumerate(grid[skipped + 1 :], start=skipped + 2))


def _under_header(source: str, unit: str, header: list[Any], rows: Iterable[tuple[int, Any]]) -> RawTable:
    width, kept = len(header), {}
    for number, row in rows:
        if any(str(cell).strip() for cell in row[width:]):
            raise InputError(
                f"{source}, {unit} {number}: {len(row)} fields under a header of {width}. "
                "Put quotes around a text that holds the separator."
            )
        kept[number] = row[:width] + [""] * (width - len(row))
    cells = pd.DataFrame(list(kept.values()), index=list(kept), columns=header, dtype=object)
    return RawTable(source, unit, cells)
