"""MLA-CI's rows: augmented, then oversampled."""

import random
from typing import Any

import numpy as np
import pandas as pd

from search_spaces.mlaci import MlaciConfig
from trainables.data.tokens import Columns
from trainables.mlaci.augmentation import variations
from trainables.mlaci.substring_swaps import substring_variations
from trainables.recipe import Batches, Recipe


class SyllogismRows(Recipe[MlaciConfig]):
    def rows_setting(self) -> dict[str, Any]:
        config = self.config
        if not config.augmentation:
            return {}
        return {"copies": config.augmentation_copies, "matching": config.entity_matching, "seed": self.seed}

    def input_setting(self) -> dict[str, Any]:
        return {}

    def augment(self, rows: pd.DataFrame) -> pd.DataFrame:
        if not self.config.augmentation:
            return rows
        vary = substring_variations if self.config.entity_matching == "substring" else variations
        augmented = []
        for row in rows.to_dict("records"):
            text = row["syllogism"]
            copies = vary(text, self.config.augmentation_copies, random.Random(f"{self.seed} {text}"))
            augmented += [row, *(row | {"syllogism": copy, "rule": "entity_swap"} for copy in copies)]
        return pd.DataFrame(augmented)

    def columns(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> dict[str, np.ndarray]:
        extra = rows.reindex(columns=["plausibility", "rule"])
        return super().columns(rows, fitted) | {
            "plausible": extra["plausibility"].eq(True).to_numpy(np.int8),
            "original": extra["rule"].isna().to_numpy(np.int8),
        }

    def batches(self, columns: Columns, epoch: int) -> Batches:
        rows = np.arange(len(columns["label"]))
        if self.config.oversampling:
            rows = np.append(rows, np.flatnonzero(columns["plausible"] == 0))
        return Batches.of_size(self.shuffler(epoch).permutation(rows), self.config.rows_per_step)
