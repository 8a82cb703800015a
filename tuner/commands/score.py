"""`score`: a study's metrics for a file of predictions."""

import json

import pandas as pd

from analysis.metrics import evaluate
from analysis.metrics.counts import GROUP
from analysis.metrics.standard import SMALL_GROUP
from search_spaces import InputError, Layout
from trainables.data.headers import find_headers
from trainables.data.hints import listed
from trainables.data.labels import NO_LABEL
from trainables.data.raw import RawTable, header_key
from trainables.data.reader import RowReader
from trainables.data.submissions import GOLD, PREDICTIONS, label_values, read_submission
from trainables.data.tables import open_table
from tuner.commands.catalogue import ScoreOptions
from tuner.console.terminal import Terminal
from tuner.planning.systems import BUILT_IN, LoadedSystem, load_system

ANY_TABLES_HEADERS = ("text", "label", "goldlabel")


def run(options: ScoreOptions) -> int:
    terminal = Terminal()
    loaded = load_system(options.system) if options.system else _system_of(options)
    if not options.system:
        terminal.say(f"Read as {loaded.system.name}'s rows; --system names another.")
    reader = _reader(loaded.system.layout, options)
    rows, answers = read_submission(reader, options.gold, options.predictions)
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
    _name_the_worst_group(rows, terminal)
    width = max(map(len, metrics))
    print(
        json.dumps(metrics)
        if options.as_json
        else "\n".join(f"{name:{width}}  {value:8.4f}" for name, value in metrics.items())
    )
    return 0


def _name_the_worst_group(rows: pd.DataFrame, terminal: Terminal) -> None:
    right = rows["label"] == rows["prediction"]
    groups = right.groupby(rows.filter(GROUP).agg(" × ".join, axis=1)).agg(["mean", "size"])
    worst = groups["mean"].idxmin()
    terminal.say(f"Worst group: {worst}, of size {groups['size'][worst]:,}.")
    if small := int((groups["size"] < SMALL_GROUP).sum()):
        terminal.warn(
            f"Groups with under {SMALL_GROUP} rows: {small:,} of {len(groups):,}. That is too few for the "
            "worst group's accuracy to mean much."
        )


def _reader(layout: Layout, options: ScoreOptions) -> RowReader:
    renamed = {
        f"{PREDICTIONS}:label" if key.endswith("prediction") else key: h for key, h in options.column.items()
    }
    return RowReader(layout, renamed, options.label, (GOLD, PREDICTIONS))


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
    values = label_values(reader, GOLD, table, layout).keys() - {"", NO_LABEL}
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
