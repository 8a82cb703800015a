"""Runs a classifier over rows, and turns its output into prediction lines."""

from collections.abc import Iterable
from typing import TypedDict, cast

import numpy as np
import pandas as pd
import torch

from search_spaces.layout import Label, Layout
from trainables.classifier import Batch, Classifier, Output
from trainables.data.tokens import TokenisedRows
from trainables.machine.precision import autocast

TOKENS_PER_BATCH = 2_048


class Line(TypedDict):
    """One row's prediction. Whatever the classifier's `explain` gives follows these."""

    id: int | str
    label: Label | None
    # None for an empty text.
    prediction: Label | None
    probabilities: dict[str, float]


@torch.no_grad()
def infer(model: Classifier, rows: TokenisedRows, chosen: np.ndarray | None = None) -> Output:
    """Batches rows of like length, and returns the output on the CPU in the rows' own order."""
    model.eval()
    device = model.encoder.backbone.device
    chosen = np.arange(len(rows)) if chosen is None else chosen
    lengths = rows.lengths()[chosen]
    order = np.argsort(lengths, kind="stable")
    cuts = np.flatnonzero(np.diff(np.cumsum(lengths[order]) // TOKENS_PER_BATCH)) + 1
    with autocast(model.config.inference_precision, device):
        outputs = [model(Batch.of(rows, part, device)) for part in np.split(chosen[order], cuts)]

    def joined(parts: list[torch.Tensor]) -> torch.Tensor:
        return torch.cat(parts).float().cpu()[output_order(lengths)]

    extras = {name: joined([output.extras[name] for output in outputs]) for name in outputs[0].extras}
    return Output(joined([output.logits for output in outputs]), extras)


def output_order(lengths: np.ndarray) -> np.ndarray:
    """For each row, its place among those that `infer` gives the model."""
    return np.argsort(np.argsort(lengths, kind="stable"))


def lines_of(
    output: Output,
    model: Classifier,
    layout: Layout,
    rows: pd.DataFrame,
    tokens: TokenisedRows,
    gold_labels: Iterable[object] = (),
) -> list[Line]:
    """`gold_labels` are those of the whole set, where `rows` are a part of it."""
    if not output.logits.isfinite().all():
        raise FloatingPointError("The model's outputs are not finite. Lower learning_rate.")
    gold = rows["label"].tolist() if "label" in rows else [None] * len(rows)
    probabilities = output.logits.double().softmax(-1).numpy()
    answers = layout.as_judged([layout.classes[at] for at in probabilities.argmax(-1)], gold, gold_labels)
    names = list(map(layout.name_of, layout.classes))
    lines = [
        {
            "id": row_id,
            "label": label,
            "prediction": answer,
            "probabilities": dict(zip(names, shares.round(6).tolist(), strict=True)),
            **explanation,
        }
        for row_id, label, answer, shares, explanation in zip(
            rows["id"].tolist(),
            gold,
            answers,
            probabilities,
            model.explain(output, tokens),
            strict=True,
        )
    ]
    return cast(list[Line], lines)
