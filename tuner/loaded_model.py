"""A kept model, ready to label rows. It starts neither Ray nor MLflow."""

import os
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from search_spaces import InputError
from trainables.data.formats.raw import numbered_from
from trainables.data.reader import RowReader
from trainables.data.streaming import CHUNK_ROWS
from trainables.encoder.kinds import token_read
from trainables.training.model_file import MODEL_FILE, MODEL_FORMAT, ModelFile
from trainables.training.preparation import Preparer
from trainables.worker.results import MODEL, RECORD
from tuner.planning.systems import load_system
from tuner.store.store import read_document

if TYPE_CHECKING:
    from trainables.classifier import Classifier
    from trainables.lines import Line

BLIND_DECODER = (
    "This decoder was trained on its first token, which sees none of the text, so its answers mean nothing. "
    "Run its study again."
)


class LoadedModel:
    def __init__(self, folder: str | os.PathLike[str]) -> None:
        given = Path(folder).expanduser()
        self.folder = given / MODEL if (given / MODEL).is_dir() else given
        described = read_document(self.folder / MODEL_FILE, ModelFile, MODEL_FORMAT)
        if described is None:
            raise InputError(f"{self.folder} is not a kept model. {_why_not(self.folder)}")
        self.described, self.system = described, load_system(described.system).system.shaped(described.shape)
        self.config = self.system.restore(described.config)
        # Those that its texts had in training. A file's column of that name wins over one with ours.
        self.headers = described.headers

    def predict(self, rows: pd.DataFrame | Iterable[Any]) -> pd.DataFrame:
        """For a table, texts, pairs or records: `prediction`, and `probabilities_CLASS` for each class.

        An empty text has a missing value in each.
        """
        layout = self.system.layout
        frame = rows if isinstance(rows, pd.DataFrame) else self._as_frame(rows)
        columns = ["prediction", *(f"probabilities_{layout.name_of(label)}" for label in layout.classes)]
        if not len(frame):
            return pd.DataFrame(columns=columns, index=frame.index)
        table = numbered_from(0, "The rows", frame.reset_index(drop=True))
        reader = RowReader(layout, usual_headers=self.headers).start("", table, "prediction")
        # Ids and gold labels decide nothing here, so no fault of theirs is a reason to refuse.
        reader.headers = {
            name: h for name, h in reader.headers.items() if name not in ("id", layout.label.name)
        }
        raw, cells = reader.cells(reader.table)
        checked = reader.rows(reader.table, raw, cells, None, table.cells.index.to_series())
        values = {
            line["id"]: dict(
                zip(columns, [line["prediction"], *line["probabilities"].values()], strict=False)
            )
            for start in range(0, len(checked), CHUNK_ROWS)
            for line in self.lines(checked[start : start + CHUNK_ROWS])
        }
        return pd.DataFrame([values.get(row, {}) for row in range(len(frame))], frame.index, columns)

    def lines(self, rows: pd.DataFrame, gold_labels: Iterable[object] = ()) -> list["Line"]:
        """For checked rows. Where `gold_labels` are coarse, so are the predictions."""
        from trainables.inference import infer, lines_of

        layout = self.system.layout
        has_text = (rows[layout.text_names] != "").all(axis=1)
        answered: Iterator[Line] = iter([])
        if len(filled := rows[has_text].reset_index(drop=True)):
            tokens = self.preparer.in_memory(filled)
            output = infer(self.classifier, tokens)
            answered = iter(lines_of(output, self.classifier, layout, filled, tokens, gold_labels))
        gold = rows["label"].tolist() if "label" in rows else [None] * len(rows)
        return [
            next(answered)
            if is_filled
            else {"id": row, "label": label, "prediction": None, "probabilities": {}}
            for is_filled, row, label in zip(has_text, rows["id"].tolist(), gold, strict=True)
        ]

    @cached_property
    def checkpoint(self) -> Path:
        return self.described.checkpoint(self.folder)

    @property
    def is_blind(self) -> bool:
        return self.described.token != token_read(self.checkpoint)

    @cached_property
    def preparer(self) -> Preparer:
        from trainables.encoder.loading import load_tokenizer

        recipe = self.system.make_recipe(self.config, self.described.seed)
        return Preparer(recipe, *load_tokenizer(self.checkpoint), self.described.fitted)

    @cached_property
    def classifier(self) -> "Classifier":
        import torch
        from safetensors import SafetensorError

        from trainables.machine.device import use_device
        from trainables.training.kept_model import load_classifier, moved

        try:
            classifier = load_classifier(
                self.system, self.config, self.described.seed, self.folder, self.checkpoint
            )
        except (OSError, RuntimeError, SafetensorError) as error:
            raise InputError(
                f"The model {self.folder} is damaged, or its system has changed: {error}"
            ) from None
        return moved(classifier, use_device(torch.cuda.is_available()))

    def _as_frame(self, rows: Any) -> pd.DataFrame:
        names = self.system.layout.text_names
        refusal = InputError(f"Give a data frame, or a list with ({', '.join(names)}) for each row.")
        if hasattr(rows, "to_pandas"):
            return rows.to_pandas()
        if isinstance(rows, Mapping) and all(map(pd.api.types.is_list_like, rows.values())):
            return pd.DataFrame({header: list(cells) for header, cells in rows.items()})
        if isinstance(rows, str | Mapping):
            raise refusal
        rows = list(rows)
        if rows and all(isinstance(row, Mapping) for row in rows):
            return pd.DataFrame(rows)
        texts = [list(row) if pd.api.types.is_list_like(row) else [row] for row in rows]
        if any(isinstance(row, Mapping) for row in rows) or any(len(row) != len(names) for row in texts):
            raise refusal
        return pd.DataFrame(texts, columns=names)


def _why_not(folder: Path) -> str:
    if (folder / RECORD).exists() or (folder.parent / RECORD).exists():
        return "Its run kept none, or it was pruned; --keep-models all trains it again."
    if (folder / "config.json").exists():
        return "It is a Transformers model, such as export writes, and pipeline loads those."
    return f"It has no {MODEL_FILE}." if folder.is_dir() else "There is no such folder."
