"""Reads gold labels and a file of predictions for them."""

import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from analysis.metrics.counts import NO_CLASS, PROBABILITIES
from analysis.report.render.table import without_spreadsheet_guard
from search_spaces import InputError, Layout
from search_spaces.errors import Unreadable
from search_spaces.layout import Shape
from trainables.data.cells import as_text, key_of, keys_of
from trainables.data.formats.files import format_of, open_table
from trainables.data.formats.raw import RawTable
from trainables.data.gold_in_predictions import (
    PREDICTED,
    check_own_gold_labels,
    refuse_a_copy_of_the_gold,
    refuse_the_gold_as_a_run,
)
from trainables.data.headers import find_headers, with_derived_columns
from trainables.data.hints import SPLIT, SetHints, listed
from trainables.data.labels import MOST_CLASSES, UnclearNumbers, given_classes
from trainables.data.matching import PLACE, matched
from trainables.data.numberings import check_against_the_gold, check_numberings
from trainables.data.probabilities import probabilities_of
from trainables.data.reader import RowReader
from trainables.data.rows import SetReader

GOLD, PREDICTIONS = "gold", "predictions"


def read_submission(reader: RowReader, gold: Path, predictions: Path, by_order: bool) -> pd.DataFrame:
    """The gold rows, each with its `prediction`."""
    problems, rows = [], pd.DataFrame()
    try:
        rows = reader.read_one(GOLD, open_table(gold, reader.options(GOLD)), "gold")
    except InputError as error:
        problems.append(error)
    try:
        submitted = _predictions(reader, predictions, set(rows.get("label", ())))
    except InputError as error:
        problems.append(error)
    if problems:
        raise Unreadable.of_all(problems)
    reader.check_together()
    return _matched(reader.readers[GOLD], rows, reader.readers[PREDICTIONS], submitted, by_order)


@dataclass(frozen=True)
class Submissions:
    """One system's files of predictions, for a set that has been read."""

    gold: RowReader
    evaluation: str
    # What options call the system, and what they say of its files alone.
    name: str
    columns: Mapping[str, str]
    labels: Mapping[str, str]
    by_order: bool

    def read(self, path: Path) -> pd.DataFrame:
        """The gold rows, each with its `prediction` and, where the file has them, `probabilities_CLASS`."""
        ours, hints = self.gold.readers[self.evaluation], self.gold.hints
        rows = ours.checked.reset_index(drop=True)
        own = {"label" if key == "prediction" else key: header for key, header in self.columns.items()}
        columns = hints.columns.get("", {}) | {f"{self.name}:{key}": each for key, each in own.items()}
        columns.pop(SPLIT, None)
        labels = hints.labels.get("", {}) | {f"{self.name}:{key}": each for key, each in self.labels.items()}
        reader = RowReader(self.gold.layout, columns, labels, [self.name], self.gold.encoding)
        submitted = _predictions(reader, path, set(rows["label"].tolist()), self.name)
        theirs = reader.readers[self.name]
        check_numberings([ours, theirs])
        self.gold.notes += [
            said for note in reader.notes if (said := f"{self.name}: {note}") not in self.gold.notes
        ]
        rows = _matched(ours, rows, theirs, submitted, self.by_order)
        refuse_the_gold_as_a_run(theirs, rows)
        way = (self.name, self.evaluation, *theirs.headers.values(), *theirs.remarks)
        if way not in self.gold.predictions_read:
            self.gold.predictions_read[way] = reader.reading(self.name)
        return rows


def _matched(
    ours: SetReader, rows: pd.DataFrame, theirs: SetReader, submitted: pd.DataFrame, by_order: bool
) -> pd.DataFrame:
    rows = matched(ours, rows, theirs, submitted, by_order)
    check_own_gold_labels(theirs, rows)
    check_against_the_gold(theirs, rows)
    layout, labels, answers = ours.layout, rows["label"].tolist(), rows["prediction"].tolist()
    if coarse := set(filter(layout.covered_by, set(answers))) - set(labels):
        raise InputError(
            f"{theirs.table.source} predicts {listed(coarse)}, and {ours.table.source} has finer labels."
        )
    rows = rows.assign(prediction=layout.as_judged(answers, labels))
    refuse_a_copy_of_the_gold(ours, theirs, rows)
    rows = rows.reset_index(drop=True)
    if (shares := probabilities_of(theirs)) is not None:
        return rows.join(shares.iloc[rows[PLACE]].reset_index(drop=True).add_prefix(PROBABILITIES))
    is_a_class = rows["prediction"].isin({*layout.classes, *labels})
    return rows.assign(prediction=rows["prediction"].where(is_a_class, NO_CLASS))


def label_values(reader: RowReader, name: str, table: RawTable, layout: Layout) -> dict[str, str]:
    """By key, after --label."""
    hints = reader.hints_of(name)
    if (written := _written_labels(table, layout, hints)) is None:
        return {}
    written = written[: 2 * MOST_CLASSES]
    given = given_classes(table, keys_of(written), hints)
    return {key_of(text): text for text in (given.get(key_of(value), value) for value in written)}


def _written_labels(table: RawTable, layout: Layout, hints: SetHints) -> pd.Series | None:
    """The distinct values of its label column, before --label."""
    table = with_derived_columns(table, layout, hints)
    header = find_headers(table, layout, hints).get(layout.label.name)
    return None if header is None else table.cells[header].map(as_text).drop_duplicates()


def _predictions(
    reader: RowReader, path: Path, gold_labels: set[object], name: str = PREDICTIONS
) -> pd.DataFrame:
    layout = reader.layout
    coarse = {str(label): covered for label in gold_labels if (covered := layout.covered_by(label))}
    layout = replace(
        layout,
        label=replace(layout.label, preferred=PREDICTED),
        coarse_labels={**layout.coarse_labels, **coarse},
    )
    table = open_table(path, reader.options(name, layout))
    if format_of(path) == ".csv" and any(
        "'" in "".join(map(str, cells.tolist())) for _, cells in table.cells.items()
    ):
        table = replace(table, cells=table.cells.map(without_spreadsheet_guard).astype(object))
    _refuse_to_recode_classes(reader, name, table, layout)
    if layout.is_open and layout.classes:
        layout = _with_predicted_classes(reader, name, table, layout)
    try:
        return reader.read_one(name, table, "submission", layout)
    except UnclearNumbers:
        if not gold_labels or coarse:
            raise
        # Against a three-way set, they are a three-way model's that never gave the third.
        return reader.read_one(name, table, "submission", replace(layout, coarse_labels={}))


def _refuse_to_recode_classes(reader: RowReader, name: str, table: RawTable, layout: Layout) -> None:
    """A --label for every file may be meant for the gold alone, and the model trained on what it makes."""
    plain, own = (
        {key_of(value): to for value, to in reader.hints.labels.get(scope, {}).items()}
        for scope in ("", name)
    )
    classes = set(map(key_of, layout.classes))
    if not (moved := [key for key, to in plain.items() if key in classes - own.keys() and key_of(to) != key]):
        return
    hints = reader.hints_of(name)
    written = _written_labels(table, layout, hints)
    values = set() if written is None else set(keys_of(written))
    if values - {""} <= classes and (moved := [key for key in moved if key in values]):
        cause = (
            f"{table.source} has only classes, and --label would turn {listed(moved)} into another. The "
            "options below keep them. If the file is coded as the gold file is, give those their new classes."
        )
        raise Unreadable([cause], [hints.option("label", key, key) for key in moved])


def _with_predicted_classes(reader: RowReader, name: str, table: RawTable, layout: Layout) -> Layout:
    """A model may know classes that these rows lack. But one may be a gold class under another name."""
    known = set(map(key_of, [*layout.classes, *layout.coarse_labels]))
    values = {key: value for key, value in label_values(reader, name, table, layout).items() if key}
    further = {key: value for key, value in values.items() if key not in known}
    is_vouched_for = further.keys() <= set(map(key_of, reader.hints_of(name).labels.values()))
    if not further or not (is_vouched_for or set(map(key_of, layout.classes)) <= values.keys()):
        return layout
    plain = {_letters(name): name for name in map(str, layout.classes) if not any(map(str.isdigit, name))}
    alike = {
        value: plain[_letters(key)] for key, value in further.items() if _letters(key) in plain.keys() - {""}
    }
    if alike and not is_vouched_for:
        cause = f"{table.source} predicts {listed(alike)}, which may be gold classes in another spelling."
        raise Unreadable([cause], [reader.hints_of(name).option("label", *pair) for pair in alike.items()])
    reader.notes.append(
        f"No gold row has the predicted class {listed(further.values())}, so it counts as wrong."
    )
    return layout.shaped(
        Shape(classes=[*map(str, layout.classes), *further.values()], texts=layout.text_names)
    )


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).lower()))
