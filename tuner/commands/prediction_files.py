"""Writes predictions a chunk at a time, as CSV, a JSON list or JSON Lines."""

import csv
import json
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

from analysis.report.render.table import spreadsheet_safe
from trainables.files import atomically

Write = Callable[[list[Any]], object]


@contextmanager
def writing(path: Path, suffix: str) -> Iterator[Write]:
    """The file gets its name once it is whole."""
    # Excel takes a CSV for UTF-8 only if it has a byte-order mark.
    encoding = "utf-8-sig" if suffix == ".csv" else "utf-8"
    with (
        atomically(path) as draft,
        draft.open("w", encoding=encoding, newline="") as file,
        WRITERS[suffix](file) as write,
    ):
        yield write


@contextmanager
def _as_csv(file: IO[str]) -> Iterator[Write]:
    writer = csv.writer(file)

    def write(records: list[Any]) -> None:
        if not file.tell():
            writer.writerow(records[0])
        for record in records:
            writer.writerow(
                "" if value is None else spreadsheet_safe(str(value)) for value in record.values()
            )

    yield write


@contextmanager
def _as_a_list(file: IO[str]) -> Iterator[Write]:
    def write(records: list[Any]) -> None:
        file.write(",\n" if file.tell() else "[\n")
        file.write(json.dumps(records, indent=1).removeprefix("[\n").removesuffix("\n]"))

    yield write
    file.write("\n]\n")


@contextmanager
def _as_lines(file: IO[str]) -> Iterator[Write]:
    yield lambda records: file.writelines(json.dumps(record) + "\n" for record in records)


WRITERS: dict[str, Callable[[IO[str]], AbstractContextManager[Write]]] = {
    ".csv": _as_csv,
    ".json": _as_a_list,
    ".jsonl": _as_lines,
}
