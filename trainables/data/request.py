"""Reads the files that a command names into a `Dataset`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from shlex import quote
from typing import Any, Self

import pandas as pd

from analysis.study.names import HELD_OUT, TRAIN, VALIDATION
from search_spaces import InputError, Layout, System
from search_spaces.errors import unknown
from trainables.data.cells import spelt_plainly
from trainables.data.dataset import Dataset, Reading, RowSet, Split
from trainables.data.formats.folders import SPLIT_NAMES, Source
from trainables.data.formats.hub import looks_like_hub_name
from trainables.data.formats.raw import RawTable, ReadOptions, is_position
from trainables.data.group_rules import parse_rules
from trainables.data.hints import SPLIT, scoped
from trainables.data.labels import NO_LABEL
from trainables.data.reader import RowReader
from trainables.data.reading_line import passed_over_by, reading_line
from trainables.data.rows import Purpose, SetReader
from trainables.data.sources import Splits, find_set, find_splits
from trainables.data.split_column import divided, how_to_pass_over, split_column
from trainables.data.units import agreeing_column, find_units
from trainables.files import file_state

TEST = "test"


@dataclass(frozen=True)
class DataRequest:
    layout: Layout
    source: str
    # The data that `source` may name.
    named: Mapping[str, Callable[[], Splits]] = field(default_factory=dict)
    # The options of these names.
    eval: Mapping[str, Path] = field(default_factory=dict)
    test: bool = False
    column: Mapping[str, str] = field(default_factory=dict)
    label: Mapping[str, str] = field(default_factory=dict)
    folds: int | None = None
    fold_by: tuple[str, ...] = ()
    encoding: str = "utf-8"
    group: Mapping[str, str] = field(default_factory=dict)
    # For an audit, which looks for copies there: without `test`, the test split's texts are read.
    reads_test_texts: bool = False
    # For a final run that needs no validation: the rows that are split off for it also stay in training.
    trains_on_all_rows: bool = False

    @classmethod
    def of(cls, system: System, source: str, **options: Any) -> Self:
        return cls(system.layout, source, system.recipe_class().sources, **options)

    @property
    def is_named(self) -> bool:
        return self.source in self.named

    @property
    def is_local(self) -> bool:
        return not self.is_named and not looks_like_hub_name(self.source)

    @property
    def uses_the_hub(self) -> bool:
        others = [*([] if self.is_named else [self.source]), *map(str, self.eval.values())]
        return any(map(looks_like_hub_name, others))

    def signature(self) -> list[Any]:
        """Changes whenever `read` might give something else, and is far cheaper than reading."""
        splits, unread = find_splits(self.source, self.named) if self.is_local else ({}, [])
        sources = [*splits.items(), *((name, find_set(file)) for name, file in self.eval.items())]
        contents = [
            (
                name,
                str(file),
                file.is_file() and (name != TEST or self.test or name in self.eval) and file_state(file),
            )
            for name, source in sources
            for file in source.files
        ]
        hints = [dict(self.column), dict(self.label), self.encoding]
        hints += [repr(parse_rules(self.group, self.encoding))] if self.group else []
        return [
            self.source,
            contents,
            unread,
            self.test,
            hints,
            self.folds,
            self.fold_by,
            self.trains_on_all_rows,
        ]

    def reader(self) -> RowReader:
        """One that has read every set, and so can match other files' rows to them."""
        reader = self._new_reader()
        reader.read_all(self._sources(reader)[0])
        return reader

    def read(self) -> Dataset:
        reader = self._new_reader()
        sources, split_header, unread = self._sources(reader)
        frames = reader.read_all(sources)
        unscored = {
            name: frames.pop(name) for name, (_, purpose) in sources.items() if purpose == "prediction"
        }
        declared = declared_units(reader, self.fold_by)
        sets = {
            name: RowSet(rows, find_units(rows[reader.layout.text_names], declared.get(name)))
            for name, rows in frames.items()
        }
        for name in frames.keys() - self.eval.keys():
            reader.readers[name].further_headers += [] if split_header is None else [split_header]
        readings = {name: reading_of(name, reader.readers[name], sets[name], unread) for name in sets}
        tying = None if TRAIN in declared else _tying_column(reader, sets[TRAIN])
        notes = [*reader.notes, *([] if tying is None else [_offer_of(tying)])]
        dataset = Dataset.of(sets, reader.layout, self.folds, self.source, by_units=TRAIN in declared)
        if self.trains_on_all_rows:
            whole = {**dataset.sets, TRAIN: sets[TRAIN]}
            dataset = replace(dataset, sets=whole, splits=(Split(whole),))
        return replace(dataset, readings=readings, notes=tuple(notes), unscored=unscored, tying_column=tying)

    def _new_reader(self) -> RowReader:
        names = [*dict.fromkeys(SPLIT_NAMES.values()), *self.eval]
        return RowReader(self.layout, self.column, self.label, names, self.encoding, groups=self.group)

    def _sources(self, reader: RowReader) -> tuple[dict[str, tuple[Source, Purpose]], Any, list[str]]:
        """Also gives the header of the column that names the splits, and what is not read."""
        splits, others = find_splits(self.source, self.named)
        unread = list(map(repr, others))
        # The training rows come first, because they may give the classes.
        header, parts = None, {TRAIN: splits.pop(TRAIN).read(reader.options(TRAIN))}
        if not self.is_named:
            meanings, taken = reader.hints.labels.get(SPLIT, {}), reader.spoken_for(TRAIN, parts[TRAIN])
            header, parts = divided(parts[TRAIN], reader.hints_of(TRAIN), meanings, taken)
        if VALIDATION in splits and not self.is_named:
            read = partial(_without_test_rows, splits[VALIDATION], reader)
            splits[VALIDATION] = replace(splits[VALIDATION], read=read)
        if (left_out := parts.pop(NO_LABEL, None)) is not None:
            unread.append(f"{len(left_out.cells):,} rows that --label leaves out")
        for role in parts.keys() & splits.keys():
            raise InputError(
                f"Both {splits[role].name} and the column {header!r} give {role} rows. Keep one. "
                f"{how_to_pass_over(reader.hints_of(TRAIN))}"
            )
        splits = {role: _part_source(parts[role], role) for role in sorted(parts, key=TRAIN.__ne__)} | splits
        if self.test and TEST not in splits:
            raise InputError(f"--test needs a test split, and {self.source} has none. Use --eval NAME=FILE.")
        unscored: dict[str, tuple[Source, Purpose]] = {}
        if not self.test and (test := splits.pop(TEST, None)) and TEST not in self.eval:
            if self.reads_test_texts:
                unscored[TEST] = test, "prediction"
            else:
                unread.append(f"{test.name} (--test scores it)")
        if clashes := {TRAIN, VALIDATION, *splits, *([HELD_OUT] if self.folds else [])} & set(self.eval):
            raise InputError(
                f"The name {clashes.pop()!r} is taken by a split of the data. Give --eval another."
            )
        splits |= {name: find_set(file) for name, file in self.eval.items()}
        reader.names_sets = len(splits) > 1
        scored: dict[str, tuple[Source, Purpose]] = {
            name: (each, "training" if name in (TRAIN, VALIDATION) else "evaluation")
            for name, each in splits.items()
        }
        return scored | unscored, header, unread


def declared_units(reader: RowReader, fold_by: tuple[str, ...]) -> dict[str, pd.Series]:
    """By set, the column that --fold-by names. Without SET, it holds for every set that has it."""
    declared: dict[str, pd.Series] = {}
    hints = [scoped(text, reader.hints.sets) for text in fold_by]
    if len(dict(hints)) < len(hints):
        raise InputError("--fold-by takes one column for each set.")
    for scope, header in sorted(hints):
        readers = {name: each for name, each in reader.readers.items() if scope in ("", name)}
        if not readers:
            raise unknown("set in --fold-by", scope, reader.readers)
        found = {
            name: cells
            for name, each in readers.items()
            if (cells := each.further_column(header)) is not None
        }
        if not found:
            table = next(iter(readers.values())).table
            raise unknown(f"column of {table.source}", header, map(str, table.cells.columns[:20]))
        for name, cells in found.items():
            declared[name] = spelt_plainly(cells)
            readers[name].further_headers.append(header)
            but = f", but {empty:,} have none" if (empty := (cells == "").sum()) else ""
            readers[name].remarks.append(f"rows with one {header} belong together{but}")
    return declared


def _without_test_rows(source: Source, reader: RowReader, options: ReadOptions) -> RawTable:
    """Validation rows choose, so no test row may hide among them."""
    table, hints = source.read(options), reader.hints_of(VALIDATION)
    own_hints = replace(hints, shared_columns={}) if hints.headers.get(SPLIT) != NO_LABEL else hints
    found = split_column(table, own_hints, reader.spoken_for(VALIDATION, table))
    if found and any(SPLIT_NAMES.get(value) != VALIDATION for value in found[1].unique()):
        raise InputError(
            f"{table.source} is the validation set, and its column {found[0]!r} suggests that it has test "
            f"rows or training rows too. Save those as a file of their own. {how_to_pass_over(hints)}"
        )
    return table


def _part_source(table: RawTable, role: str) -> Source:
    return Source(f"the {len(table.cells):,} {role} rows of {table.source}", lambda _: table)


def reading_of(name: str, reader: SetReader, rows: RowSet, unread: list[str]) -> Reading:
    if (units := rows.units.max() + 1) < len(rows):
        reader.remarks.append(f"{units:,} independent units, as rows that belong together count once")
    passed_over = [*passed_over_by(reader), *(unread if name == TRAIN else [])]
    layout = reader.layout
    headers = {
        ours: header
        for ours, header in reader.headers.items()
        # A number says nothing of another file.
        if ours in (*layout.text_names, *layout.attribute_names)
        and isinstance(header, str)
        and header != ours
        and not is_position(header)
    }
    return Reading(reading_line(name, reader, len(rows), passed_over), reader.dropped, passed_over, headers)


def _tying_column(reader: RowReader, train: RowSet) -> str | None:
    read, texts = reader.readers[TRAIN], train.table[reader.layout.text_names]
    columns = {
        header: partial(read.further_column, header) for header in read.unread_headers() if header != ""
    }
    header = agreeing_column(texts, train.units, columns)
    return None if header is None else str(header)


def _offer_of(header: str) -> str:
    return (
        f"Near copies mostly share their {header}, which joins more rows than their texts do. If rows with "
        f"one {header} belong together, add: --fold-by {quote(header)}"
    )
