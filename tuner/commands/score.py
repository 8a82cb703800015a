"""`score`: the task scorer's figures for a file of predictions."""

import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from analysis.metrics import evaluate
from search_spaces import InputError, Layout
from trainables.data.rows import RowReader
from trainables.data.tables import open_table
from tuner.systems import BUILT_IN, load_system
from tuner.terminal import Terminal

IDS_SHOWN = 5


def run(
    gold: Path,
    predictions: Path,
    system: str | None = None,
    column: Mapping[str, str] = {},
    as_json: bool = False,
) -> int:
    terminal = Terminal()
    layout = load_system(system).system.layout if system else _layout_of(gold, column)
    reader = RowReader(layout, column)
    rows, every_id = reader.read(gold, "evaluation"), reader.read(gold, "prediction")["id"].astype(str)
    # A run's own predictions file has the gold label too, so `prediction` comes first.
    submitted = RowReader(layout, {layout.label.name: "prediction"}).read(predictions, "submission")
    answers = submitted.set_index(submitted["id"].astype(str))["label"]
    ids = rows["id"].astype(str)
    _refuse(answers.index[~answers.index.isin(every_id)], f"{predictions} has ids that {gold} lacks")
    _refuse(ids[~ids.isin(answers.index)], f"{predictions} has no prediction for")
    for note in reader.notes:
        terminal.warn(note)
    coarser = layout.coarser(set(rows["label"]))
    metrics = evaluate(rows.assign(prediction=[coarser.get(answer, answer) for answer in answers[ids]]))
    width = max(map(len, metrics))
    print(
        json.dumps(metrics)
        if as_json
        else "\n".join(f"{name:{width}}  {value:8.4f}" for name, value in metrics.items())
    )
    return 0


def _layout_of(gold: Path, renamed: Mapping[str, str]) -> Layout:
    """That of the built-in system whose columns the file has most of."""
    layouts = [load_system(name).system.layout for name in BUILT_IN]
    readers = [
        RowReader(layout, {name: renamed[name] for name in renamed if name in layout.column_names})
        for layout in layouts
    ]
    header = list(
        open_table(gold, lambda row: max(reader.header_score(row) for reader in readers)).cells.columns
    )
    return max(readers, key=lambda reader: reader.header_score(header)).layout


def _refuse(ids: pd.Index | pd.Series, cause: str) -> None:
    if len(ids):
        more = f" and {len(ids) - IDS_SHOWN:,} more" if len(ids) > IDS_SHOWN else ""
        raise InputError(f"{cause}: {', '.join(map(repr, list(ids)[:IDS_SHOWN]))}{more}.")
