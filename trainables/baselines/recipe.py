"""A baseline's rows: the original ones, read as the system reads them, and drawn as the method says."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from search_spaces.baselines import BaselineConfig
from trainables.baselines.columns import GROUP, SLICE
from trainables.data.groups import groups_of, numbered
from trainables.data.tokens import Columns
from trainables.recipe import Batches, Recipe
from trainables.sharing import input_identity, reads_ids_or_categories


class BaselineRecipe(Recipe[BaselineConfig]):
    def __init__(self, own: Recipe) -> None:
        super().__init__(own.layout, own.config, own.seed)
        self.own = own
        self.reads_groups = bool(self.config.groups_read)
        vars(self)["reads_ids_or_categories"] = self.reads_groups or reads_ids_or_categories(own)

    def identity(self) -> dict[str, str]:
        return self.own.identity()

    def rows_setting(self) -> dict[str, Any]:
        return {"groups": self.reads_groups}

    def input_setting(self) -> dict[str, Any]:
        return {"own": input_identity(self.own), "second_text": self.config.method == "second_text"}

    def training_rows(self, rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, int]]:
        if self.reads_groups:
            slices = numbered(rows, [*self.layout.attribute_names, "category"])
            rows = rows.assign(**{GROUP: groups_of(rows), SLICE: slices})
        return super().training_rows(rows)

    def fit(self, rows: pd.DataFrame) -> dict[str, Any]:
        return self.own.fit(rows)

    def texts(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> list[list[str]]:
        texts = self.own.texts(rows, fitted)
        return texts[-1:] if self.config.method == "second_text" else texts

    def columns(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> dict[str, np.ndarray]:
        added = {name: rows[name].to_numpy(np.int32) for name in (GROUP, SLICE) if name in rows}
        return self.own.columns(rows, fitted) | added

    def batches(self, columns: Columns, epoch: int) -> Batches:
        # Imported here, because the methods need torch and a key does not.
        from trainables.baselines.registry import method_class

        order = method_class(self.config).draw(self.config, columns, self.seed, self.shuffler(epoch))
        return Batches.of_size(order, self.config.rows_per_step)
