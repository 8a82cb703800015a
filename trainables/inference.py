"""Runs a classifier over rows, and turns its output into prediction lines."""

from collections.abc import Iterable

import numpy as np
import pandas as pd
import torch

from search_spaces.layout import Layout
from trainables.classifier import Batch, Classifier, Output
from trainables.data.tokens import TokenisedRows, batches_of_like_length
from trainables.lines import Line, lines_from
from trainables.machine.device import tokens_per_batch
from trainables.machine.precision import autocast


@torch.no_grad()
def infer(model: Classifier, rows: TokenisedRows, chosen: np.ndarray | None = None) -> Output:
    """Batches rows of like length, and returns the output on the CPU in the rows' own order."""
    model.eval()
    device = model.encoder.backbone.device
    chosen = np.arange(len(rows)) if chosen is None else chosen
    lengths = rows.lengths()[chosen]
    batches = batches_of_like_length(lengths, tokens_per_batch(device, model.encoder.width))
    with autocast(model.config.inference_precision, device):
        outputs = [model(Batch.of(rows, chosen[part], device)) for part in batches]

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
    return lines_from(probabilities_of(output), layout, rows, model.explain(output, tokens), gold_labels)


def probabilities_of(output: Output) -> np.ndarray:
    if not output.logits.isfinite().all():
        raise FloatingPointError("The model's outputs are not finite. Lower learning_rate.")
    return output.logits.double().softmax(-1).numpy()
