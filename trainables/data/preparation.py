"""Augments and tokenises rows into a prepared folder."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from trainables.data.arrow import write_rows
from trainables.data.tokens import Columns, Sequences, TokenisedRows, tokenise
from trainables.files import atomically, json_lines, write_json
from trainables.job import ROWS, SUMMARY
from trainables.recipe import Recipe


@dataclass
class Preparer:
    recipe: Recipe
    tokenizer: Any
    encoder_limit: int
    fitted: dict[str, Any]
    truncated: int = 0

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

    def write_evaluation(self, rows: pd.DataFrame, folder: Path) -> None:
        with atomically(folder) as draft:
            self._write([rows], draft)
            gold = rows.drop(columns=self.recipe.layout.text_names)
            (draft / ROWS).write_text(json_lines(gold.to_dict("records")), encoding="utf-8")

    def _write(self, chunks: Iterable[pd.DataFrame], folder: Path) -> None:
        folder.mkdir()
        self.truncated = 0
        write_rows(folder, map(self._encode, chunks))
        write_json(folder / SUMMARY, {"fitted": self.fitted, "truncated": self.truncated})

    def _encode(self, rows: pd.DataFrame) -> tuple[Sequences, Columns]:
        limit = min(self.recipe.config.max_length, self.encoder_limit)
        sequences, truncated = tokenise(self.tokenizer, self.recipe.texts(rows, self.fitted), limit)
        self.truncated += truncated
        return sequences, self.recipe.columns(rows, self.fitted)
