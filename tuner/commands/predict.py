"""`predict`: labels a file with a kept model, a chunk at a time."""

import json
from collections import Counter
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import pandas as pd

from analysis.table import Table
from search_spaces import InputError
from trainables.data.reader import RowReader
from trainables.data.streaming import RowStream
from trainables.files import atomically, json_lines
from tuner.commands.catalogue import PredictOptions
from tuner.commands.models import named_model
from tuner.console.terminal import Terminal
from tuner.loaded_model import BLIND_DECODER

if TYPE_CHECKING:
    from trainables.inference import Line

CONFIDENT = 0.95
ROWS_SHOWN = 20
WHY, DISPUTED = "Why", "Gold labels that the model confidently disputes"


def run(options: PredictOptions) -> int:
    terminal = Terminal()
    model = named_model(options.model, options.out, terminal)
    _check_outputs(options)
    layout = model.system.layout
    reader = RowReader(layout, options.column, options.label)
    with terminal.awaiting(f"the check of {options.file}"):
        stream = RowStream(reader, options.file)
    terminal.say(reader.readings[0])
    for note in [*reader.notes, *([BLIND_DECODER] if model.is_blind else [])]:
        terminal.warn(note)
    model.preparer.source, listings = str(options.file), _Listings(layout.text_names)
    with ExitStack() as stack:
        output = _Submission(_draft(stack, options.output), is_list=options.output.suffix == ".json")
        details = _draft(stack, options.details) if options.details else None
        advance = stack.enter_context(terminal.counting("Predicting", stream.rows))
        for rows in stream:
            lines = model.lines(rows, stream.gold_labels)
            output.write([{"id": line["id"], layout.label.name: line["prediction"]} for line in lines])
            if details:
                details.write(json_lines(lines))
            listings.add(rows, lines)
            advance(len(rows))
        output.end()
    if truncated := model.preparer.truncated:
        terminal.warn(f"{truncated:,} inputs are longer than the model takes, and are cut.")
    for table in listings.tables(f"model {options.model} · data {options.file}"):
        terminal.table(table)
    terminal.result(f"Wrote {stream.rows:,} predictions to {options.output}.")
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
    if options.output.suffix not in (".json", ".jsonl"):
        raise InputError(f"Predictions are written as JSON, so {options.output} must end in .json or .jsonl.")


def _draft(stack: ExitStack, path: Path) -> IO[str]:
    """It gets its name once it is whole."""
    return stack.enter_context(stack.enter_context(atomically(path)).open("w", encoding="utf-8"))


class _Submission:
    def __init__(self, file: IO[str], is_list: bool) -> None:
        self.file, self.is_list, self.before_next = file, is_list, "[\n"

    def write(self, records: list[dict[str, Any]]) -> None:
        if not self.is_list:
            self.file.write(json_lines(records))
            return
        self.file.write(
            self.before_next + json.dumps(records, indent=1).removeprefix("[\n").removesuffix("\n]")
        )
        self.before_next = ",\n"

    def end(self) -> None:
        if self.is_list:
            self.file.write("\n]\n")


class _Listings:
    """The first few rows that are worth a look, and how many there are."""

    def __init__(self, text_names: list[str]) -> None:
        self.text_names, self.counts = text_names, Counter[str]()
        self.shown: dict[str, list[dict[str, Any]]] = {WHY: [], DISPUTED: []}

    def add(self, rows: pd.DataFrame, lines: list["Line"]) -> None:
        for texts, line in zip(rows[self.text_names].to_numpy(), lines, strict=True):
            fields = {name: value for name, value in line.items() if name != "probabilities"}
            is_sure = max(line["probabilities"].values()) >= CONFIDENT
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
