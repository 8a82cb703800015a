"""Augments and tokenises rows into a prepared folder."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd
from pydantic import JsonValue

from analysis.metrics.counts import STRATUM
from search_spaces import InputError
from trainables.data.arrow import map_rows, write_rows
from trainables.data.tokens import Columns, Sequences, TokenisedRows, tokenise
from trainables.documents import Document
from trainables.files import atomically, file_digest, json_lines, read_json, write_json
from trainables.methods.method import method_of
from trainables.recipe import Recipe
from trainables.sharing import reads_ids_or_categories

ROWS, SUMMARY, DIGESTS = "rows.jsonl", "summary.json", "digests.json"
# The loop reads these as whole numbers.
WHOLE = ("label", "bundle")


class PreparedFacts(Document):
    fitted: dict[str, JsonValue]
    truncated: int

    @classmethod
    def of(cls, folder: Path) -> Self:
        return cls.model_validate(read_json(folder / SUMMARY))


@dataclass
class Preparer:
    recipe: Recipe
    tokenizer: Any
    encoder_limit: int
    fitted: dict[str, Any]
    truncated: int = 0
    # What the rows are called in a message.
    source: str = "These rows"

    def in_memory(self, rows: pd.DataFrame) -> TokenisedRows:
        sequences, columns = self._encode(rows)
        return TokenisedRows([sequences], columns)

    def write_training(self, rows: pd.DataFrame, folder: Path, advance: Callable[[int], None]) -> None:
        def chunks() -> Iterator[pd.DataFrame]:
            for chunk, used in self.recipe.training_rows(rows):
                yield chunk
                advance(used)

        with atomically(folder) as draft:
            self._write(chunks(), draft)
            if not method_of(self.recipe.config).takes_steps:
                # A producer must not read what the run's key leaves out.
                unread = [] if reads_ids_or_categories(self.recipe) else ["id", "category", STRATUM]
                _write_table(rows.drop(columns=unread, errors="ignore"), draft)
            write_json(draft / DIGESTS, _digests(draft))

    def write_evaluation(self, rows: pd.DataFrame, folder: Path) -> None:
        with atomically(folder) as draft:
            self._write([rows], draft)
            _write_table(rows, draft)
            write_json(draft / DIGESTS, _digests(draft))

    def _write(self, chunks: Iterable[pd.DataFrame], folder: Path) -> None:
        folder.mkdir()
        self.truncated = 0
        write_rows(folder, map(self._encode, chunks))
        write_json(folder / SUMMARY, {"fitted": self.fitted, "truncated": self.truncated})

    def _encode(self, rows: pd.DataFrame) -> tuple[Sequences, Columns]:
        limit = min(self.recipe.config.max_length, self.encoder_limit)
        try:
            texts, columns = self.recipe.texts(rows, self.fitted), self.recipe.columns(rows, self.fitted)
        except (KeyError, AttributeError) as error:
            known = [*self.recipe.layout.attribute_names, "category", "condition", "label"]
            lacking = [name for name in known if name not in rows and repr(name) in str(error)]
            if not lacking:
                raise
            raise InputError(
                f"{self.source}: {type(self.recipe).__name__} needs the column {lacking[0]!r}, with a known "
                "value in every row."
            ) from None
        sequences, truncated = tokenise(self.tokenizer, texts, limit)
        self.truncated += truncated
        return sequences, checked_columns(columns, len(rows))


def write_table_alone(rows: pd.DataFrame, folder: Path) -> None:
    """For a producer that reads no tokens."""
    with atomically(folder) as draft:
        draft.mkdir()
        _write_table(rows, draft)
        write_json(draft / DIGESTS, _digests(draft))


def _write_table(rows: pd.DataFrame, folder: Path) -> None:
    (folder / ROWS).write_text(json_lines(rows.to_dict("records")), encoding="utf-8")


def truncated_share(folder: Path) -> float:
    truncated = PreparedFacts.of(folder).truncated
    return truncated / sum(len(chunk.lengths) for chunk in map_rows(folder).chunks) if truncated else 0.0


def is_intact(folder: Path) -> bool:
    try:
        return read_json(folder / DIGESTS) == _digests(folder)
    except (OSError, ValueError):
        return False


def _digests(folder: Path) -> dict[str, str]:
    return {file.name: file_digest(file) for file in folder.iterdir() if file.name != DIGESTS}


def checked_columns(columns: Mapping[str, Any], rows: int) -> Columns:
    return {name: _numbers(name, values, rows) for name, values in columns.items()}


def _numbers(name: str, values: Any, rows: int) -> np.ndarray:
    numbers = np.asarray(values)
    if numbers.dtype == object:
        # Such as a data frame's column of lists.
        with suppress(ValueError):
            numbers = np.array(numbers.tolist())
    if numbers.dtype.kind not in "biuf" or numbers.shape[:1] != (rows,):
        raise InputError(
            f"The recipe's column {name!r} must hold a number or a vector for each of {rows} rows. It has "
            f"the shape {numbers.shape} and the type {numbers.dtype}."
        )
    if name in WHOLE and numbers.ndim == 1 and numbers.dtype.kind == "f":
        if (numbers % 1 != 0).any():
            raise InputError(
                f"The recipe's column {name!r} must hold whole numbers. Give fractions a column of their own."
            )
        return numbers.astype(np.int64)
    return numbers
