"""`predict`: labels a file with a kept model, a chunk at a time."""

from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.report.render.table import Table
from search_spaces import InputError
from trainables.data.reader import RowReader
from trainables.data.streaming import RowStream
from tuner.commands.catalogue import PredictOptions
from tuner.commands.models import named_model
from tuner.commands.prediction_files import WRITERS, writing
from tuner.console.terminal import Terminal
from tuner.loaded_model import BLIND_DECODER

if TYPE_CHECKING:
    from trainables.inference import Line

CONFIDENT = 0.95
ROWS_SHOWN = 20
WHY, DISPUTED = "Why", "Gold labels that the model confidently disputes"


def run(options: PredictOptions) -> int:
    terminal = Terminal()
    model, _ = named_model(options.model, options.out, terminal)
    _check_outputs(options)
    layout = model.system.layout
    reader = RowReader(layout, options.column, options.label, (), options.encoding, model.headers)
    with terminal.awaiting(f"the check of {options.file}"):
        stream = RowStream(reader, options.file)
    terminal.say(reader.reading("", stream.rows))
    for note in [*reader.notes, *([BLIND_DECODER] if model.is_blind else [])]:
        terminal.warn(note)
    model.preparer.source, listings, unlabelled = str(options.file), _Listings(layout.text_names), 0
    # With no ids, only the texts let `score` and the user find each row again.
    naming = ["id", *([] if stream.has_ids else layout.text_names)]
    with ExitStack() as stack:
        write = stack.enter_context(writing(options.output, options.output.suffix.lower()))
        write_details = options.details and stack.enter_context(writing(options.details, ".jsonl"))
        advance = stack.enter_context(terminal.counting("Predicting", stream.rows))
        for rows in stream:
            lines = model.lines(rows, stream.gold_labels)
            names = rows[naming].to_dict("records")
            write(
                [
                    name | {layout.label.name: line["prediction"]}
                    for name, line in zip(names, lines, strict=True)
                ]
            )
            if write_details:
                write_details(lines)
            listings.add(rows, lines)
            unlabelled += sum(line["prediction"] is None for line in lines)
            advance(len(rows))
    if unlabelled:
        terminal.warn(f"Rows with an empty text get no label: {unlabelled:,} of {stream.rows:,}.")
    if truncated := model.preparer.truncated:
        terminal.warn(f"{truncated:,} inputs are longer than the model takes, and are cut.")
    for table in listings.tables(f"model {options.model} · data {options.file}"):
        terminal.table(table)
    terminal.result(f"Wrote {stream.rows - unlabelled:,} predictions to {options.output}.")
    return 0


def _check_outputs(options: PredictOptions) -> None:
    outputs = [path for path in (options.output, options.details) if path]
    for target in outputs:
        if (
            target.is_dir()
            or [path.resolve() for path in (options.file, *outputs)].count(target.resolve()) > 1
        ):
            raise InputError(
                f"{target} is a folder, the input, or named twice. Give each output a file of its own."
            )
    if options.output.suffix.lower() not in WRITERS:
        raise InputError(f"{options.output} must end in one of {', '.join(WRITERS)}.")


class _Listings:
    """The first few rows that are worth a look, and how many there are."""

    def __init__(self, text_names: list[str]) -> None:
        self.text_names, self.counts = text_names, Counter[str]()
        self.shown: dict[str, list[dict[str, Any]]] = {WHY: [], DISPUTED: []}

    def add(self, rows: pd.DataFrame, lines: list["Line"]) -> None:
        for texts, line in zip(rows[self.text_names].to_numpy(), lines, strict=True):
            fields = {name: value for name, value in line.items() if name != "probabilities"}
            is_sure = max(line["probabilities"].values(), default=0) >= CONFIDENT
            belongs = {
                WHY: len(fields) > 3,
                DISPUTED: is_sure and line["label"] not in (None, line["prediction"]),
            }
            for title in (title for title in belongs if belongs[title]):
                self.counts[title] += 1
                if self.counts[title] <= ROWS_SHOWN:
                    self.shown[title].append(fields | {"text": " / ".join(texts)})

    def tables(self, context: str) -> Iterator[Table]:
        for title, shown in self.shown.items():
            more = f"The first {ROWS_SHOWN} of {self.counts[title]:,}; --details FILE writes every row."
            if shown:
                header = list(shown[0])
                rows = [[_cell(fields.get(name)) for name in header] for fields in shown]
                notes = [more] if self.counts[title] > ROWS_SHOWN else []
                yield Table("predictions", title, context, list(map(str.capitalize, header)), rows, notes)


def _cell(value: Any) -> str:
    return "\n".join(map(str, value)) if isinstance(value, list) else "" if value is None else str(value)
