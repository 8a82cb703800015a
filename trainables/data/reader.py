"""Reads a command's sets under one layout and the user's hints, and names all their problems at once."""

from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from search_spaces.errors import DownloadError, InputError, Unreadable, unknown
from search_spaces.layout import Layout
from trainables.data.cells import as_text, key_of, keys_of
from trainables.data.formats.folders import Source, file_source
from trainables.data.formats.raw import RawTable, ReadOptions, is_position
from trainables.data.group_rules import Grouper, parse_rules
from trainables.data.headers import column_at, find_headers, header_score
from trainables.data.hints import SPLIT, Hints, SetHints, listed
from trainables.data.label_ranges import is_a_range
from trainables.data.labels import NO_LABEL
from trainables.data.numberings import check_numberings
from trainables.data.reading_line import passed_over_by, reading_line
from trainables.data.rows import Purpose, SetReader
from trainables.data.split_column import judged_rows


class RowReader:
    def __init__(
        self,
        layout: Layout,
        columns: Mapping[str, str] | None = None,
        labels: Mapping[str, str] | None = None,
        sets: Collection[str] = (),
        encoding: str = "utf-8",
        usual_headers: Mapping[str, str] | None = None,
        groups: Mapping[str, str] | None = None,
    ) -> None:
        """`usual_headers` are taken where a file has them and --column names no other."""
        # An open one is shaped by the first set that is read.
        self.layout, self.encoding, self._usual_headers = layout, encoding, dict(usual_headers or {})
        self.hints = Hints(layout, columns or {}, labels or {}, sets)
        self.readers: dict[str, SetReader] = {}
        self.notes: list[str] = []
        # A line for each way in which a system's files of predictions for these sets were read.
        self.predictions_read: dict[tuple[object, ...], str] = {}
        # Whether the options that a refusal offers must name their set.
        self.names_sets = True
        self._group_spellings: dict[str, str] = {}
        self._grouper = Grouper(parse_rules(groups, encoding)) if groups else None

    def read(self, path: Path, purpose: Purpose) -> pd.DataFrame:
        return self.read_all({"": (file_source(path), purpose)})[""]

    def read_all(self, sources: Mapping[str, tuple[Source, Purpose]]) -> dict[str, pd.DataFrame]:
        sets, problems = {}, []
        for name, (source, purpose) in sources.items():
            try:
                sets[name] = self.read_one(name, source.read(self.options(name)), purpose)
            except DownloadError:
                raise
            except InputError as error:
                problems.append(error)
        if problems:
            raise Unreadable.of_all(problems)
        self.check_together()
        return sets

    def read_one(
        self, name: str, table: RawTable, purpose: Purpose, layout: Layout | None = None
    ) -> pd.DataFrame:
        reader = self.start(name, table, purpose, layout)
        if purpose in ("evaluation", "gold"):
            meanings = self.hints.labels.get(SPLIT, {})
            reader.judged = judged_rows(table, self.hints_of(name), meanings, self.spoken_for(name, table))
        rows = reader.whole(self._group_spellings)
        if self._grouper and "condition" in rows and purpose != "prediction":
            rows = reader.checked = self._grouper.grouped(rows, reader)
        if layout is None and len(self.readers) == 1:
            self.layout = reader.layout
        return rows.reset_index(drop=True)

    def start(self, name: str, table: RawTable, purpose: Purpose, layout: Layout | None = None) -> SetReader:
        self.readers[name] = SetReader(table, layout or self.layout, self.hints_of(name), purpose)
        return self.readers[name]

    def hints_of(self, name: str) -> SetHints:
        hints = self.hints.of(name)
        shared = self._usual_headers | dict(hints.shared_columns)
        return replace(hints, scope=name if self.names_sets else "", shared_columns=shared)

    def options(self, name: str, layout: Layout | None = None) -> ReadOptions:
        hints = self.hints_of(name)
        return ReadOptions(
            partial(header_score, layout or self.layout, hints), self.encoding, hints.by_position
        )

    def spoken_for(self, name: str, table: RawTable) -> list[Any]:
        """The headers of the texts and the label, and all that --column names."""
        hints = self.hints_of(name)
        found = find_headers(table, self.layout, hints)
        needed = (
            *self.layout.text_names,
            self.layout.label.name,
            *self.layout.attribute_names,
            *hints.headers,
        )
        return [found[column] for column in needed if column in found]

    def reading(self, name: str, rows: int | None = None) -> str:
        """One line that says how the set was read."""
        reader = self.readers[name]
        return reading_line(name, reader, len(reader.kept) if rows is None else rows, passed_over_by(reader))

    def check_together(self) -> None:
        """The checks that need every set."""
        self._check_hints_were_used()
        check_numberings(list(self.readers.values()))
        if self._grouper:
            self._grouper.check(next(iter(self.readers.values())).table)

    def _check_hints_were_used(self) -> None:
        """One that no file has is a slip of the pen, and some other column would be read in its place."""
        tables = [reader.table for reader in self.readers.values()]
        headers = list(dict.fromkeys(header for table in tables for header in table.cells.columns))
        for header in self.hints.columns.get("", {}).values():
            if header != NO_LABEL and all(column_at(table, header) is None for table in tables):
                files = tables[0].source if len(tables) == 1 else "This data"
                why = " A number names a column only in a file with no header." * is_position(header)
                raise InputError(
                    f"{files} has no column {header!r}, which --column names. It has {listed(headers)}.{why}"
                )
        for scope, labels in self.hints.labels.items():
            readers = [reader for name, reader in self.readers.items() if scope in ("", name)]
            columns = [
                r.table.cells[r.headers[r.layout.label.name]]
                for r in readers
                if r.layout.label.name in r.headers
            ]
            found = {key for cells in columns for key in keys_of(cells.map(as_text).drop_duplicates())}
            unused = [value for value in labels if key_of(value) not in found and not is_a_range(value)]
            for value in unused if self.hints.sets and not scope else ():
                if ":" in value:
                    raise unknown("set in --label", value.partition(":")[0], self.hints.sets)
            if readers and unused:
                files = ", ".join(dict.fromkeys(each.table.source for each in readers))
                self.notes.append(f"No row of {files} has the label {listed(unused)}, which --label names.")
