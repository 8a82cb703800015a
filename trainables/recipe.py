"""The data side of a system's heavy half. It imports no torch, so `augment` and planning stay quick."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Generic

import numpy as np
import pandas as pd
from typing_extensions import TypeVar

from search_spaces.config import TrainingConfig
from search_spaces.layout import Layout
from trainables.data.sources import Splits
from trainables.data.tokens import Columns

__all__ = ["Batches", "Recipe"]

CHUNK_ROWS = 2_000
Config = TypeVar("Config", bound=TrainingConfig, default=Any)


@dataclass(frozen=True)
class Batches:
    """One epoch: batch i holds the rows `order[bounds[i] : bounds[i + 1]]`."""

    order: np.ndarray
    bounds: np.ndarray

    @classmethod
    def of_size(cls, order: np.ndarray, size: int) -> "Batches":
        return cls(order, np.append(np.arange(0, len(order), size), len(order)))

    def __len__(self) -> int:
        return len(self.bounds) - 1

    def __getitem__(self, index: int) -> np.ndarray:
        return self.order[self.bounds[index] : self.bounds[index + 1]]


class Recipe(Generic[Config]):
    """Plain fine-tuning: the rows as they are, shuffled. A system overrides what it does otherwise."""

    # The names that `--data` accepts beside files, folders and hub data sets.
    sources: ClassVar[Mapping[str, Callable[[], Splits]]] = {}
    # False keeps the `id` and `category` columns out of the run key. A subclass must say so again.
    reads_ids_or_categories: ClassVar[bool] = True

    def __init__(self, layout: Layout, config: Config, seed: int) -> None:
        self.layout, self.config, self.seed = layout, config, seed

    @classmethod
    def for_config(cls, config: Config) -> type["Recipe[Config]"]:
        """Lets a system prepare some configs with another class."""
        return cls

    def identity(self) -> dict[str, str]:
        """Fingerprints of outside resources that decide the rows. They enter the run key."""
        return {}

    def rows_setting(self) -> dict[str, Any]:
        """What decides `training_rows`. Runs that agree on it, and on `input_setting`, share their data."""
        return {**self.config.deciding_fields(), "seed": self.seed}

    def input_setting(self) -> dict[str, Any]:
        """What decides `fit`, `texts` and `columns`."""
        return {**self.config.deciding_fields(), "seed": self.seed}

    def augment(self, rows: pd.DataFrame) -> pd.DataFrame:
        """Some source rows with what is made from them. A new row keeps its `id` and has a `rule`."""
        return rows

    def training_rows(self, rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, int]]:
        """Chunks of training rows, each with the number of source rows that it used up."""
        for start in range(0, len(rows), CHUNK_ROWS):
            chunk = rows.iloc[start : start + CHUNK_ROWS]
            yield self.augment(chunk), len(chunk)

    def all_training_rows(self, rows: pd.DataFrame) -> pd.DataFrame:
        return pd.concat([chunk for chunk, _ in self.training_rows(rows)], ignore_index=True)

    def fit(self, rows: pd.DataFrame) -> dict[str, Any]:
        """What `texts` must learn from the training rows, as JSON. A kept model carries it."""
        return {}

    def texts(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> list[list[str]]:
        """What the encoder reads: one list of texts, or the two lists of a pair."""
        return [rows[name].tolist() for name in self.layout.text_names]

    def columns(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> dict[str, np.ndarray]:
        """A number or a vector for each row, of integers or floats. `label` is −1 where it is no class."""
        numbers: dict[Any, int] = {label: number for number, label in enumerate(self.layout.classes)}
        labels = rows["label"] if "label" in rows else [None] * len(rows)
        return {"label": np.array([numbers.get(label, -1) for label in labels], np.int16)}

    def batches(self, columns: Columns, epoch: int) -> Batches:
        order = self.shuffler(epoch).permutation(len(columns["label"]))
        return Batches.of_size(order, self.config.rows_per_step)

    def shuffler(self, epoch: int) -> np.random.Generator:
        return np.random.default_rng([self.seed, epoch])
