"""`score`: a study's metrics for a file of predictions."""

import json

import numpy as np
import pandas as pd

from analysis.groups import in_a_group, memberships, names_of
from analysis.metrics import evaluate
from analysis.metrics.fairness import FPR_GAP, TPR_GAP, with_positive
from analysis.report.prose.groups import lacking_notes, small_groups_notes, worst_group
from search_spaces import InputError, Layout
from trainables.data.formats.files import open_table
from trainables.data.formats.raw import RawTable, header_key
from trainables.data.headers import find_headers
from trainables.data.labels import NO_LABEL
from trainables.data.positive import positive_class
from trainables.data.reader import RowReader
from trainables.data.submissions import GOLD, PREDICTIONS, label_values, read_submission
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
    rows = read_submission(reader, options.gold, options.predictions, options.by_order)
    terminal.say(reader.reading(GOLD, len(rows)))
    terminal.say(reader.reading(PREDICTIONS))
    for note in reader.notes:
        terminal.warn(note)
    positive = positive_class(
        options.positive, rows["label"].map(reader.layout.name_of).value_counts().to_dict()
    )
    metrics = evaluate(rows, with_positive(loaded.metrics, positive))
    if metrics.keys() & {FPR_GAP.name, TPR_GAP.name}:
        terminal.say(f"The positive class is {positive}; --positive names another.")
    _name_the_worst_group(rows, terminal)
    if options.as_json:
        print(json.dumps(metrics))
    else:
        width = max(map(len, metrics))
        terminal.result("\n".join(f"{name:{width}}  {value:8.4f}" for name, value in metrics.items()))
    return 0


def _name_the_worst_group(rows: pd.DataFrame, terminal: Terminal) -> None:
    members = memberships(rows)
    names, is_right = names_of(members), (rows["label"] == rows["prediction"]).iloc[members.index]
    worst = worst_group(is_right.groupby(names.to_numpy()).mean(), members)
    terminal.say(f"Worst group: {worst}, of size {np.sum(names == worst):,}.")
    categories = in_a_group(members).reindex(columns=["category"]).drop_duplicates().dropna(axis=1)
    crossed = rows[["condition"]].drop_duplicates().merge(categories, "cross")
    missing = sorted(set(names_of(crossed)) - set(names))
    for note in (*lacking_notes(GOLD, missing), *small_groups_notes(members, np.arange(len(rows)), GOLD)):
        terminal.warn(note)


def _reader(layout: Layout, options: ScoreOptions) -> RowReader:
    renamed = {
        f"{PREDICTIONS}:label" if key.endswith("prediction") else key: h for key, h in options.column.items()
    }
    return RowReader(
        layout, renamed, options.label, (GOLD, PREDICTIONS), options.encoding, groups=options.group
    )


def _system_of(options: ScoreOptions) -> LoadedSystem:
    """The built-in one whose columns or labels the gold file has, or else `classify`."""
    fits: list[tuple[tuple[bool, int], LoadedSystem]] = []
    problems = []
    for loaded in map(load_system, BUILT_IN):
        layout = loaded.system.layout
        try:
            reader = _reader(layout, options)
            reading = reader.options(GOLD)
            table = open_table(options.gold, reading)
            if layout.is_open or _is_its_file(reader, table):
                fits.append(((not layout.is_open, reading.header_score(list(table.cells.columns))), loaded))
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
