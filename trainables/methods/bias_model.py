"""What `poe`, `bias_reweight` and `conf_reg` share: the frozen bias model b."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from search_spaces import Layout, Range
from trainables.methods.columns import SLICE
from trainables.methods.method import NEEDS_GROUPS, FirstStage, Method, TrainingData
from trainables.methods.shallow import ROWS_FIELD, USUAL_ROWS, Shallow

if TYPE_CHECKING:
    from trainables.data.tokens import Columns

PAPER = """
@inproceedings{clark2019dont,
  author = {Clark, Christopher and Yatskar, Mark and Zettlemoyer, Luke},
  title = {Don't Take the Easy Way Out: Ensemble Based Methods for Avoiding Known Dataset Biases},
  booktitle = {Proceedings of EMNLP-IJCNLP 2019},
  pages = {4069--4082},
  year = {2019}
}
"""
BiasModel = Literal["second_text", "shallow", "category"]
SHALLOW_FIELDS = ("shallow_rows", "shallow_epochs")
# On a larger share a shallow model is nearly as good as the main one, which then learns to contradict it.
# On the validation rows of IMDb, CEBaB and EDOS, `poe` was at or below chance with half of the rows. This is
# the largest of 1/2, 1/5, 1/10 and 1/20 that kept its AUROC within 5 points of `erm`'s on all three.
ROWS_FOR_EACH_SHALLOW_ONE = 20
# That is some fifteen steps, after which BERT-Tiny is still near chance.
FEW_ROWS = 100


class WithBiasModel(Method):
    class Fields(Method.Fields):
        # None is the second text for pairs, and a shallow run for one text.
        bias_model: BiasModel | None = None
        shallow_rows: int = ROWS_FIELD
        shallow_epochs: int = Field(5, ge=1, le=10_000)

    ranges: ClassVar = {"shallow_rows": Range(20, 8_000, log=True), "shallow_epochs": Range(1, 8)}

    @property
    def groups_read(self) -> Literal["training"] | None:
        return "training" if self.config.bias_model == "category" else None

    def kind(self, layout: Layout) -> BiasModel:
        return self.config.bias_model or ("second_text" if len(layout.texts) > 1 else "shallow")

    def fitted_to(self, data: TrainingData) -> dict[str, Any]:
        if self.kind(data.layout) != "shallow" or self.config.shallow_rows != USUAL_ROWS:
            return {}
        return {"shallow_rows": min(USUAL_ROWS, max(data.rows // ROWS_FOR_EACH_SHALLOW_ONE, 1))}

    def first_stages(self, layout: Layout) -> list[FirstStage]:
        if (kind := self.kind(layout)) == "category":
            return []
        epochs = self.config.shallow_epochs if kind == "shallow" else self.config.epochs
        return [self.stage(f"{kind} bias model", method=kind, epochs=epochs, report_epoch="last")]

    def version(self, layout: Layout) -> int | None:
        """Version 1 left out the rows that a shallow model had trained on."""
        return 2 if self.kind(layout) == "shallow" else None

    def inert_fields(self) -> set[str]:
        return set() if self.config.bias_model in (None, "shallow") else set(SHALLOW_FIELDS)

    def fields_in_effect(self, layout: Layout) -> list[str]:
        return list(SHALLOW_FIELDS) if self.kind(layout) == "shallow" else []

    def refusal(self, data: TrainingData) -> str | None:
        config, kind = self.config, self.kind(data.layout)
        if kind == "category" and not data.has_groups:
            return NEEDS_GROUPS
        is_shaped = any(
            getattr(config, name) != self.Fields.model_fields[name].default for name in SHALLOW_FIELDS
        )
        if kind == "second_text" and config.bias_model is None and is_shaped:
            return (
                "has the bias model second_text on pairs, which has no shallow_rows or shallow_epochs. Give "
                "--set bias_model=shallow, or a variant of your own that names it."
            )
        return None

    def remarks(self, data: TrainingData) -> Iterator[str]:
        kind, wanted = self.kind(data.layout), self.config.shallow_rows
        if kind == "shallow" and (half := Shallow(self.config).rows_of(data.rows)) < wanted:
            yield f"the bias model is a shallow run on {half:,} rows, half of all, not {wanted:,}."
        else:
            yield f"the bias model is {self.bias_model_in_words(data)}."

    def cautions(self, data: TrainingData) -> Iterator[str]:
        if (
            self.kind(data.layout) == "shallow"
            and (rows := Shallow(self.config).rows_of(data.rows)) < FEW_ROWS
        ):
            yield (
                f"the bias model trains on only {rows} rows and may learn nothing, so a result near erm's "
                "says little of the method. With groups, try --set bias_model=category."
            )

    def bias_model_in_words(self, data: TrainingData) -> str:
        return {
            "second_text": "a run on the second text alone",
            "shallow": f"a shallow run on {Shallow(self.config).rows_of(data.rows):,} training rows",
            "category": "the label's frequency in the row's category",
        }[self.kind(data.layout)]

    def references(self, layout: Layout) -> list[str]:
        return [PAPER, *(Shallow(self.config).references(layout) if self.kind(layout) == "shallow" else [])]

    def earlier(self, layout: Layout, columns: Columns, stages: Sequence[np.ndarray]) -> np.ndarray | None:
        if self.kind(layout) == "category":
            return label_frequencies(columns[SLICE], columns["label"], len(layout.classes))
        return stages[0]


def label_frequencies(slices: np.ndarray, labels: np.ndarray, classes: int) -> np.ndarray:
    """[rows, classes]: each label's share of the row's slice, with one row added to each count."""
    counts = np.ones((slices.max() + 1, classes))
    np.add.at(counts, (slices, labels), 1)
    return (counts / counts.sum(1, keepdims=True))[slices]
