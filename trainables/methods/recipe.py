"""A baseline's rows: the original ones, read as the system reads them, and drawn as the method says."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from search_spaces.baselines import BaselineConfig
from trainables.data.groups import groups_of, numbered
from trainables.data.tokens import Columns
from trainables.methods.columns import GROUP, SLICE
from trainables.methods.method import method_of
from trainables.recipe import Batches, Recipe
from trainables.sharing import input_identity, reads_ids_or_categories


class BaselineRecipe(Recipe[BaselineConfig]):
    def __init__(self, own: Recipe) -> None:
        super().__init__(own.layout, own.config, own.seed)
        self.own, self.method = own, method_of(own.config)
        self.reads_groups = bool(self.config.groups_read)
        vars(self)["reads_ids_or_categories"] = self.reads_groups or reads_ids_or_categories(own)

    def identity(self) -> dict[str, str]:
        return self.own.identity()

    def rows_setting(self) -> dict[str, Any]:
        return {"groups": self.reads_groups, "as_a_table": not self.method.takes_steps}

    def input_setting(self) -> dict[str, Any]:
        return {"own": input_identity(self.own), "texts": type(self.method).texts.__qualname__}

    def training_rows(self, rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, int]]:
        if self.reads_groups:
            slices = numbered(rows, [*self.layout.attribute_names, "category"])
            rows = rows.assign(**{GROUP: groups_of(rows), SLICE: slices})
        return super().training_rows(rows)

    def fit(self, rows: pd.DataFrame) -> dict[str, Any]:
        return self.own.fit(rows)

    def texts(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> list[list[str]]:
        return self.method.texts(self.own.texts(rows, fitted))

    def columns(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> dict[str, np.ndarray]:
        added = {name: rows[name].to_numpy(np.int32) for name in (GROUP, SLICE) if name in rows}
        return self.own.columns(rows, fitted) | added

    def batches(self, columns: Columns, epoch: int) -> Batches:
        if not self.method.takes_steps:
            return Batches.of_size(np.arange(0), 1)
        order = self.method.draw(columns, self.seed, self.shuffler(epoch))
        return Batches.of_size(order, self.config.rows_per_step)
