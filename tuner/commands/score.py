"""`score`: a study's metrics for a file of predictions."""

import json
from dataclasses import replace
from pathlib import Path

import pandas as pd

from analysis.metrics import evaluate
from search_spaces import InputError, Layout
from search_spaces.layout import Shape
from trainables.data.cells import as_text, key_of
from trainables.data.headers import find_headers
from trainables.data.hints import Unreadable, listed
from trainables.data.labels import MOST_CLASSES, NO_LABEL, UnclearNumbers
from trainables.data.raw import RawTable, header_key
from trainables.data.reader import RowReader
from trainables.data.tables import open_table
from tuner.commands.catalogue import ScoreOptions
from tuner.console.terminal import Terminal
from tuner.planning.systems import BUILT_IN, LoadedSystem, load_system

IDS_SHOWN = 5
ANY_TABLES_HEADERS = ("text", "label", "goldlabel")
GOLD, PREDICTIONS = "gold", "predictions"
# A file of predictions may have the gold label too, so these come first.
PREDICTED = ("prediction", "predictions", "predicted", "predicted_label", "pred")


def run(options: ScoreOptions) -> int:
    terminal = Terminal()
    loaded = load_system(options.system) if options.system else _system_of(options)
    if not options.system:
        terminal.say(f"Read as {loaded.system.name}'s rows; --system names another.")
    reader = _reader(loaded.system.layout, options)
    rows, answers = _read(reader, options.gold, options.predictions)
    for line in reader.readings:
        terminal.say(line)
    for note in reader.notes:
        terminal.warn(note)
    coarser = reader.layout.coarser(set(rows["label"]))
    rows = rows.assign(prediction=[coarser.get(answer, answer) for answer in answers[rows["id"].astype(str)]])
    if coarse := set(rows["prediction"]) & reader.layout.coarse_labels.keys() - set(coarser.values()):
        raise InputError(
            f"{options.predictions} predicts {listed(coarse)}, and {options.gold} has finer labels."
        )
    metrics = evaluate(rows, loaded.metrics)
    width = max(map(len, metrics))
    print(
        json.dumps(metrics)
        if options.as_json
        else "\n".join(f"{name:{width}}  {value:8.4f}" for name, value in metrics.items())
    )
    return 0


def _reader(layout: Layout, options: ScoreOptions) -> RowReader:
    renamed = {
        f"{PREDICTIONS}:label" if key.endswith("prediction") else key: h for key, h in options.column.items()
    }
    return RowReader(layout, renamed, options.label, (GOLD, PREDICTIONS))


def _read(reader: RowReader, gold: Path, predictions: Path) -> tuple[pd.DataFrame, pd.Series]:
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
    return rows, answers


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
    known, values = (
        set(map(key_of, layout.classes)),
        _label_values(
            reader, PREDICTIONS, open_table(path, reader.header_score(PREDICTIONS, layout)), layout
        ),
    )
    further = {key: value for key, value in values.items() if key and key not in known}
    if not further or len(further) == len(values):
        return layout
    reader.notes.append(
        f"No gold row has the predicted class {listed(further.values())}, so it counts as wrong."
    )
    return layout.shaped(
        Shape(classes=[*map(str, layout.classes), *further.values()], texts=layout.text_names)
    )


def _label_values(reader: RowReader, name: str, table: RawTable, layout: Layout) -> dict[str, str]:
    """By key, after --label."""
    hints = reader.hints.of(name)
    header = find_headers(table, layout, hints).get(layout.label.name)
    written = [] if header is None else table.cells[header].map(as_text).unique()[: 2 * MOST_CLASSES]
    given = {key_of(value): meaning for value, meaning in hints.labels.items()}
    return {key_of(text): text for text in (given.get(key_of(value), value) for value in written)}


def _system_of(options: ScoreOptions) -> LoadedSystem:
    """The built-in one whose columns or labels the gold file has, or else `classify`."""
    fits: list[tuple[tuple[bool, int], LoadedSystem]] = []
    problems = []
    for loaded in map(load_system, BUILT_IN):
        layout = loaded.system.layout
        try:
            reader = _reader(layout, options)
            table = open_table(options.gold, reader.header_score(GOLD))
            if layout.is_open or _is_its_file(reader, table):
                fits.append(((not layout.is_open, reader.header_score(GOLD)(table.cells.columns)), loaded))
        except InputError as error:
            problems.append(error)
    if not fits:
        raise problems[0]
    return max(fits, key=lambda fit: fit[0])[1]


def _is_its_file(reader: RowReader, table: RawTable) -> bool:
    layout = reader.layout
    values = _label_values(reader, GOLD, table, layout).keys() - {"", NO_LABEL}
    known, headers = (
        values & layout.label_spellings.keys(),
        find_headers(table, layout, reader.hints.of(GOLD)),
    )
    telling = [*layout.text_names, layout.label.name, *layout.attribute_names]
    if any(header_key(headers[name]) not in ANY_TABLES_HEADERS for name in telling if name in headers):
        return 2 * len(known) > len(values - {"-1"})
    # Numbers say nothing of the task, and -1 may be a class.
    return (
        bool(known)
        and known == values
        and (not all(map(str.isdigit, values)) or set(layout.classes) == {False, True})
    )


def _refuse(ids: pd.Index | pd.Series, cause: str, hint: str = "") -> None:
    if len(ids):
        more = f" and {len(ids) - IDS_SHOWN:,} more" if len(ids) > IDS_SHOWN else ""
        raise InputError(f"{cause}: {', '.join(map(repr, list(ids)[:IDS_SHOWN]))}{more}.{hint}")
