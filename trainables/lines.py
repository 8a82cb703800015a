"""A run's prediction for one row, as it is stored."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypedDict, cast

import numpy as np
import pandas as pd

from analysis.metrics import Metric, classes_read, evaluate
from analysis.metrics.counts import PROBABILITIES, Predicted
from search_spaces.layout import Label, Layout


class Line(TypedDict):
    """Whatever the classifier's `explain` gives follows these."""

    id: int | str
    label: Label | None
    # None for an empty text.
    prediction: Label | None
    probabilities: dict[str, float]


def lines_from(
    probabilities: np.ndarray,
    layout: Layout,
    rows: pd.DataFrame,
    explanations: Sequence[Mapping[str, Any]] = (),
    gold_labels: Iterable[object] = (),
) -> list[Line]:
    """`gold_labels` are those of the whole set, where `rows` are a part of it."""
    gold = rows["label"].tolist() if "label" in rows else [None] * len(rows)
    answers = layout.as_judged([layout.classes[at] for at in probabilities.argmax(-1)], gold, gold_labels)
    names = list(map(layout.name_of, layout.classes))
    lines = [
        {
            "id": row_id,
            "label": label,
            "prediction": answer,
            # Rounding would tie a confident model's rows, and so change its AUROC.
            "probabilities": dict(zip(names, shares.tolist(), strict=True)),
            **explanation,
        }
        for row_id, label, answer, shares, explanation in zip(
            rows["id"].tolist(), gold, answers, probabilities, explanations or [{}] * len(rows), strict=True
        )
    ]
    return cast(list[Line], lines)


def lines_of_classes(answers: Iterable[Any], layout: Layout, rows: pd.DataFrame) -> list[Line]:
    """For a producer that gives no probabilities."""
    judged = layout.as_judged(answers, rows["label"].tolist())
    return lines_of_submission(rows.assign(prediction=pd.Series(judged, rows.index, object)))


def lines_of_submission(rows: pd.DataFrame) -> list[Line]:
    """`rows` have `prediction`, and perhaps `probabilities_CLASS`."""
    columns = [name for name in rows if name.startswith(PROBABILITIES)]
    names = [name.removeprefix(PROBABILITIES) for name in columns]
    values = (rows[name].tolist() for name in ("id", "label", "prediction"))
    return [
        {
            "id": row,
            "label": label,
            "prediction": answer,
            "probabilities": dict(zip(names, shares, strict=True)),
        }
        for row, label, answer, shares in zip(*values, rows[columns].to_numpy().tolist(), strict=True)
    ]


def figures_of(lines: Sequence[Line], rows: pd.DataFrame, metrics: Sequence[Metric]) -> dict[str, float]:
    return evaluate(rows.assign(**predicted_by(lines, classes_read(metrics)).columns), metrics)


def predicted_by(lines: Sequence[Mapping[str, Any]], most_classes: float = np.inf) -> Predicted:
    """Past `most_classes`, it has no probabilities."""
    names = lines[0]["probabilities"] if len(lines[0]["probabilities"]) <= most_classes else ()
    return Predicted(
        np.arange(len(lines)),
        np.array([line["prediction"] for line in lines], object),
        {name: np.array([line["probabilities"][name] for line in lines]) for name in names},
    )
