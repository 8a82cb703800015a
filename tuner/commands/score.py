"""`score`: the task scorer's figures for a file of predictions."""

import json
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from analysis.metrics import evaluate
from search_spaces import InputError
from trainables.data.rows import RowReader
from trainables.data.tables import open_table
from tuner.commands.catalogue import ScoreOptions
from tuner.console.terminal import Terminal
from tuner.planning.systems import BUILT_IN, LoadedSystem, load_system

IDS_SHOWN = 5


def run(options: ScoreOptions) -> int:
    terminal, gold, predictions, column = Terminal(), options.gold, options.predictions, options.column
    loaded = load_system(options.system) if options.system else _system_of(gold, column)
    layout = loaded.system.layout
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
    metrics = evaluate(
        rows.assign(prediction=[coarser.get(answer, answer) for answer in answers[ids]]), loaded.metrics
    )
    width = max(map(len, metrics))
    print(
        json.dumps(metrics)
        if options.as_json
        else "\n".join(f"{name:{width}}  {value:8.4f}" for name, value in metrics.items())
    )
    return 0


def _system_of(gold: Path, renamed: Mapping[str, str]) -> LoadedSystem:
    """The built-in one whose columns the file has most of."""
    systems = list(map(load_system, BUILT_IN))
    layouts = [loaded.system.layout for loaded in systems]
    readers = [
        RowReader(layout, {name: renamed[name] for name in renamed if name in layout.column_names})
        for layout in layouts
    ]
    header = list(
        open_table(gold, lambda row: max(reader.header_score(row) for reader in readers)).cells.columns
    )
    scores = [reader.header_score(header) for reader in readers]
    return systems[scores.index(max(scores))]


def _refuse(ids: pd.Index | pd.Series, cause: str) -> None:
    if len(ids):
        more = f" and {len(ids) - IDS_SHOWN:,} more" if len(ids) > IDS_SHOWN else ""
        raise InputError(f"{cause}: {', '.join(map(repr, list(ids)[:IDS_SHOWN]))}{more}.")
