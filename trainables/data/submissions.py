"""Reads gold labels and a file of predictions for them, and holds their ids to each other."""

from dataclasses import replace
from pathlib import Path

import pandas as pd

from search_spaces import InputError, Layout
from search_spaces.layout import Shape
from trainables.data.cells import as_text, key_of
from trainables.data.headers import find_headers
from trainables.data.hints import Unreadable, listed
from trainables.data.labels import MOST_CLASSES, UnclearNumbers
from trainables.data.raw import RawTable
from trainables.data.reader import RowReader
from trainables.data.tables import open_table

IDS_SHOWN = 5
GOLD, PREDICTIONS = "gold", "predictions"
# A file of predictions may have the gold label too, so these come first.
PREDICTED = ("prediction", "predictions", "predicted", "predicted_label", "pred")


def read_submission(reader: RowReader, gold: Path, predictions: Path) -> tuple[pd.DataFrame, pd.Series]:
    """The gold rows, and the predictions by their ids as text."""
    problems, rows = [], pd.DataFrame()
    try:
        rows = reader.read_one(GOLD, gold, "gold")
    except InputError as error:
        problems.append(error)
    try:
        submitted = _predictions(reader, predictions, set(rows.get("label", ())))
    except InputError as error:
        problems.append(error)
    if problems:
        raise Unreadable.of_all(problems)
    reader.check_hints_were_used()
    answers, ids = submitted.set_index(submitted["id"].astype(str))["label"], rows["id"].astype(str)
    every_id = reader.readers[GOLD].every_id.astype(str)
    hint = (
        "" if "id" in reader.readers[GOLD].headers else " Its rows are numbered, unless --column id=HEADER."
    )
    _refuse(answers.index[~answers.index.isin(every_id)], f"{predictions} has ids that {gold} lacks", hint)
    _refuse(ids[~ids.isin(answers.index)], f"{predictions} has no prediction for")
    if hint:
        reader.notes.append(
            f"{gold} has no id column, so its rows are matched by their order. The figures are wrong unless "
            "that is the order that was predicted. Give predict and score --column id=HEADER."
        )
    if (answers[ids].to_numpy() == rows["label"].to_numpy()).all():
        reader.notes += _other_column_notes(reader)
    return rows, answers


def _other_column_notes(reader: RowReader) -> list[str]:
    """For predictions that are all right, which may be a copy of the gold labels."""
    read = reader.readers[PREDICTIONS]
    others = [header for header in read.table.cells.columns if header not in read.headers.values()]
    taken = read.headers[reader.layout.label.name]
    note = (
        f"Every value of the predictions' column {taken!r} is the gold label. "
        f"If the predictions are in {listed(others)}, give --column {PREDICTIONS}:label=HEADER."
    )
    return [note] if others else []


def _predictions(reader: RowReader, path: Path, gold_labels: set[object]) -> pd.DataFrame:
    layout = replace(reader.layout, label=replace(reader.layout.label, preferred=PREDICTED))
    if layout.is_open and layout.classes:
        layout = _with_predicted_classes(reader, path, layout)
    try:
        return reader.read_one(PREDICTIONS, path, "submission", layout)
    except UnclearNumbers:
        if not gold_labels or layout.coarser(gold_labels):
            raise
        # Against a three-way set, they are a three-way model's that never gave the third.
        return reader.read_one(PREDICTIONS, path, "submission", replace(layout, coarse_labels={}))


def _with_predicted_classes(reader: RowReader, path: Path, layout: Layout) -> Layout:
    """A model may know classes that these rows lack. If it shares none with them, the file is refused."""
    table = open_table(path, reader.header_score(PREDICTIONS, layout))
    known, values = set(map(key_of, layout.classes)), label_values(reader, PREDICTIONS, table, layout)
    further = {key: value for key, value in values.items() if key and key not in known}
    if not further or len(further) == len(values):
        return layout
    reader.notes.append(
        f"No gold row has the predicted class {listed(further.values())}, so it counts as wrong."
    )
    return layout.shaped(
        Shape(classes=[*map(str, layout.classes), *further.values()], texts=layout.text_names)
    )


def label_values(reader: RowReader, name: str, table: RawTable, layout: Layout) -> dict[str, str]:
    """By key, after --label."""
    hints = reader.hints.of(name)
    header = find_headers(table, layout, hints).get(layout.label.name)
    written = [] if header is None else table.cells[header].map(as_text).unique()[: 2 * MOST_CLASSES]
    given = {key_of(value): meaning for value, meaning in hints.labels.items()}
    return {key_of(text): text for text in (given.get(key_of(value), value) for value in written)}


def _refuse(ids: pd.Index | pd.Series, cause: str, hint: str = "") -> None:
    if len(ids):
        more = f" and {len(ids) - IDS_SHOWN:,} more" if len(ids) > IDS_SHOWN else ""
        raise InputError(f"{cause}: {', '.join(map(repr, list(ids)[:IDS_SHOWN]))}{more}.{hint}")
