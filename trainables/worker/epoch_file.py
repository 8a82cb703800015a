"""Each epoch's validation predictions, so that no row need be judged at an epoch that it chose."""

import json
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from analysis.metrics.counts import Predicted

EPOCHS = "epochs.npz"


def write_epochs(file: Path, epochs: Sequence[Predicted]) -> None:
    names, answers = list(epochs[0].probabilities), dict[object, int]()
    codes = [[answers.setdefault(label, len(answers)) for label in epoch.labels.tolist()] for epoch in epochs]
    np.savez_compressed(
        file,
        answers=json.dumps(list(answers)),
        codes=np.array(codes, np.int32),
        classes=json.dumps(names),
        probabilities=np.array([list(epoch.probabilities.values()) for epoch in epochs], float),
    )


def read_epochs(file: Path, rows: np.ndarray, most_classes: float) -> list[Predicted]:
    """`rows` are the places of the run's validation rows in their set."""
    with np.load(file) as saved:
        labels = np.array(json.loads(saved["answers"].item()), object)[saved["codes"]]
        names = json.loads(saved["classes"].item())
        if len(names) > most_classes:
            return [Predicted(rows, each) for each in labels]
        return [
            Predicted(rows, each, dict(zip(names, shares.astype(float), strict=True)))
            for each, shares in zip(labels, saved["probabilities"], strict=True)
        ]
