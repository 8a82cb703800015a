"""Reads a command's sets under one layout and the user's hints, and names all their problems at once."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from pathlib import Path

import pandas as pd

from search_spaces.errors import DownloadError, InputError, unknown
from search_spaces.layout import Layout
from trainables.data.cells import as_text, key_of, keys_of
from trainables.data.headers import header_score
from trainables.data.hints import Hints, Unreadable, listed
from trainables.data.raw import HeaderScore, RawTable, header_key
from trainables.data.rows import Purpose, SetReader
from trainables.data.tables import open_table

Source = Path | Callable[[], RawTable]


class RowReader:
    def __init__(
        self,
        layout: Layout,
        columns: Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
        sets: Collection[str] = (),
    ) -> None:
        # An open one is shaped by the first set that is read.
        self.layout = layout
        self.hints = Hints(layout, columns or {}, labels or {}, sets)
        self.readers: dict[str, SetReader] = {}
        # A line for each set, and what else the user should know.
        self.readings: list[str] = []
        self.notes: list[str] = []

    def read(self, path: Path, purpose: Purpose) -> pd.DataFrame:
        return self.read_all({"": (path, purpose)})[""]

    def read_all(self, sources: Mapping[str, tuple[Source, Purpose]]) -> dict[str, pd.DataFrame]:
        sets, problems = {}, []
        for name, (source, purpose) in sources.items():
            try:
                sets[name] = self.read_one(name, source, purpose)
            except DownloadError:
                raise
            except InputError as error:
                problems.append(error)
        if problems:
            raise Unreadable.of_all(problems)
        self.check_hints_were_used()
        return sets

    def read_one(
        self, name: str, source: Source, purpose: Purpose, layout: Layout | None = None
    ) -> pd.DataFrame:
        table = open_table(source, self.header_score(name, layout)) if isinstance(source, Path) else source()
        reader = self.start(name, table, purpose, layout)
        rows = reader.whole()
        if layout is None and len(self.readers) == 1:
            self.layout = reader.layout
        self.readings.append(reader.summary(len(rows)))
        return rows

    def start(self, name: str, table: RawTable, purpose: Purpose, layout: Layout | None = None) -> SetReader:
        self.readers[name] = SetReader(table, layout or self.layout, self.hints.of(name), purpose)
        return self.readers[name]

    def header_score(self, name: str, layout: Layout | None = None) -> HeaderScore:
        return partial(header_score, layout or self.layout, self.hints.of(name))

    def check_hints_were_used(self) -> None:
        """One that no file has is a slip of the pen, and some other column would be read in its place."""
        tables = [reader.table for reader in self.readers.values()]
        headers = list(dict.fromkeys(header for table in tables for header in table.cells.columns))
        for header in self.hints.columns.get("", {}).values():
            if header_key(header) not in map(header_key, headers):
                files = tables[0].source if len(tables) == 1 else "This data"
                raise InputError(
                    f"{files} has no column {header!r}, which --column names. It has {listed(headers)}."
                )
        for scope, labels in self.hints.labels.items():
            readers = [reader for name, reader in self.readers.items() if scope in ("", name)]
            columns = [
                r.table.cells[r.headers[r.layout.label.name]]
                for r in readers
                if r.layout.label.name in r.headers
            ]
            found = {key for cells in columns for key in keys_of(cells.map(as_text).drop_duplicates())}
            unused = [value for value in labels if key_of(value) not in found]
            for value in unused if self.hints.sets and not scope else ():
                if ":" in value:
                    raise unknown("set in --label", value.partition(":")[0], self.hints.sets)
            if readers and unused:
                self.notes.append(f"No row has the label {listed(unused)}, which --label names.")
