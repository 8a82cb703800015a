"""`predict`: labels a file with a kept model."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from analysis.table import Table
from search_spaces import InputError, System
from trainables.data.rows import RowReader
from trainables.files import atomically, json_lines
from trainables.training.card import MODEL_CARD, MODEL_FORMAT, ModelCard
from trainables.worker.results import MODEL
from tuner.commands.catalogue import PredictOptions
from tuner.console.terminal import Terminal
from tuner.planning.systems import load_system
from tuner.store.store import read_document

if TYPE_CHECKING:
    from trainables.inference import Line

CONFIDENT = 0.95
ROWS_SHOWN = 20


def run(options: PredictOptions) -> int:
    terminal, model, file, output, details = (
        Terminal(),
        options.model,
        options.file,
        options.output,
        options.details,
    )
    folder = model / MODEL if (model / MODEL).is_dir() else model
    card = read_document(folder / MODEL_CARD, ModelCard, MODEL_FORMAT)
    if card is None:
        raise InputError(f'{folder} is not a kept model. Each run\'s "model" in --json names its folder.')
    system = load_system(card.system).system
    for target in filter(None, [output, details]):
        if (
            target.is_dir()
            or [path.resolve() for path in (file, output, details) if path].count(target.resolve()) > 1
        ):
            raise InputError(
                f"{target} is a folder, the input, or named twice. Give each output a file of its own."
            )
    if output.suffix not in (".json", ".jsonl"):
        raise InputError(f"Predictions are written as JSON, so {output} must end in .json or .jsonl.")
    rows = RowReader(system.layout, options.column).read(file, "prediction")
    lines = _predict(system, card, folder, rows, str(file), terminal)
    submission = [{"id": line["id"], system.layout.label.name: line["prediction"]} for line in lines]
    with atomically(output) as draft:
        text = (
            json_lines(submission) if output.suffix == ".jsonl" else json.dumps(submission, indent=1) + "\n"
        )
        draft.write_text(text, encoding="utf-8")
    if details:
        with atomically(details) as draft:
            draft.write_text(json_lines(lines), encoding="utf-8")
    _show(system, rows, lines, f"model {model} · data {file}", terminal)
    terminal.result(f"Wrote {len(lines):,} predictions to {output}.")
    return 0


def _predict(
    system: System, card: ModelCard, folder: Path, rows: pd.DataFrame, source: str, terminal: Terminal
) -> list["Line"]:
    import torch
    from safetensors import SafetensorError

    from trainables.encoder.kinds import token_read
    from trainables.encoder.loading import load_tokenizer
    from trainables.inference import predict
    from trainables.machine.device import use_device
    from trainables.training.kept_model import load_classifier
    from trainables.training.preparation import Preparer

    config = system.restore(card.config)
    recipe = system.make_recipe(config, card.seed)
    preparer = Preparer(recipe, *load_tokenizer(folder), card.fitted, source=source)
    tokens = preparer.in_memory(rows)
    if preparer.truncated:
        terminal.warn(f"{preparer.truncated:,} inputs are longer than the model takes, and are cut.")
    try:
        classifier = load_classifier(system, config, card.seed, folder)
    except (OSError, RuntimeError, SafetensorError) as error:
        raise InputError(f"The model {folder} is damaged, or its system has changed: {error}") from None
    if classifier.encoder.token != token_read(folder):
        terminal.warn(
            "This decoder was trained on its first token, which sees none of the text, so its answers mean "
            "nothing. Run its study again."
        )
    return predict(classifier.to(use_device(torch.cuda.is_available())), system.layout, rows, tokens)


def _show(system: System, rows: pd.DataFrame, lines: list["Line"], context: str, terminal: Terminal) -> None:
    reasons = [name for name in lines[0] if name not in ("id", "label", "prediction", "probabilities")]
    texts = rows[system.layout.text_names].agg(" / ".join, axis=1).tolist()
    disputed = [
        number
        for number, line in enumerate(lines)
        if line["label"] not in (None, line["prediction"])
        and max(line["probabilities"].values()) >= CONFIDENT
    ]
    listings = {
        "Why": list(range(len(lines))) if reasons else [],
        "Gold labels that the model confidently disputes": disputed,
    }
    for title, numbers in listings.items():
        fields = ["id", "label", "prediction", *reasons]
        shown = [
            [*(_cell(lines[number].get(name)) for name in fields), texts[number]]
            for number in numbers[:ROWS_SHOWN]
        ]
        notes = (
            [f"The first {ROWS_SHOWN} of {len(numbers):,}; --details FILE writes every row."]
            if len(numbers) > ROWS_SHOWN
            else []
        )
        if shown:
            terminal.table(
                Table("predictions", title, context, [*map(str.capitalize, fields), "Text"], shown, notes)
            )


def _cell(value: Any) -> str:
    return "\n".join(value) if isinstance(value, list) else "" if value is None else str(value)
