"""Writes a run's predictions as the store keeps them."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from analysis.metrics import Metric
from trainables.files import file_digest, json_lines, write_json
from trainables.lines import Line, figures_of
from trainables.producers.record import Training
from trainables.worker.results import EVALUATIONS, RECORD, Evaluation


def write_evaluation(
    folder: Path,
    rows_hash: str,
    metrics: dict[str, float],
    lines: Sequence[Line],
    truncated_share: float = 0.0,
) -> None:
    predictions = folder / EVALUATIONS / f"{rows_hash}.jsonl"
    predictions.parent.mkdir(parents=True, exist_ok=True)
    predictions.write_text(json_lines(list(lines)), encoding="utf-8")
    summary = Evaluation(
        metrics=metrics, predictions_sha256=file_digest(predictions), truncated_share=truncated_share
    )
    write_json(predictions.with_suffix(".json"), summary.as_json())


def write_given_run(
    folder: Path, sets: Mapping[str, tuple[Any, list[Line]]], metrics: Sequence[Metric]
) -> None:
    """A whole run, of predictions that were made elsewhere. Each set's hash has its rows and their lines."""
    for rows_hash, (rows, lines) in sets.items():
        write_evaluation(folder, rows_hash, figures_of(lines, rows, metrics), lines)
    write_json(folder / RECORD, Training(train_examples=0, train_seconds=0.0, environment=None).as_json())
