"""acda's rows and batches: each pair with its swaps, in bundles that are never split."""

from collections.abc import Iterator
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from search_spaces.acda import AcdaConfig
from trainables.acda import generator
from trainables.acda.wordnet_files import wordnet_identity
from trainables.data.formats.hub import hub_splits
from trainables.data.tokens import Columns
from trainables.recipe import Batches, Recipe


class AcdaRecipe(Recipe[AcdaConfig]):
    sources: ClassVar = {
        "generated": generator.generate,
        "snli": lambda: hub_splits("stanfordnlp/snli")[0],
        "mnli": lambda: hub_splits("nyu-mll/multi_nli")[0],
    }
    reads_ids_or_categories = False

    @property
    def by_premise(self) -> bool:
        return self.config.bundles and self.config.bundle_by == "premise"

    def identity(self) -> dict[str, str]:
        return {"wordnet": wordnet_identity(self.config.wordnet)} if self.config.augmentation else {}

    def rows_setting(self) -> dict[str, Any]:
        config = self.config
        return {
            "swaps": config.augmentation and [config.max_swaps, config.swap_seed, config.swap_rules],
            "premise_bundles_up_to": self.by_premise and config.rows_per_step,
        }

    def input_setting(self) -> dict[str, Any]:
        return {"hypothesis_only": self.config.hypothesis_only}

    def augment(self, rows: pd.DataFrame) -> pd.DataFrame:
        if not self.config.augmentation:
            return rows.assign(rule=np.nan)
        from trainables.acda.lexicon import open_lexicon
        from trainables.acda.swaps import Swapper

        config = self.config
        augmented: list[tuple[Any, ...]] = []
        swapper = Swapper(
            open_lexicon(config.wordnet), config.max_swaps, config.swap_seed, config.swap_rules == "monotone"
        )
        for row_id, premise, hypothesis, label in zip(
            *(rows[name].tolist() for name in ("id", "premise", "hypothesis", "label")), strict=True
        ):
            augmented.append((row_id, premise, hypothesis, label, np.nan))
            augmented += [(row_id, premise, *swap) for swap in swapper.swaps(premise, hypothesis, label)]
        return pd.DataFrame(augmented, columns=["id", "premise", "hypothesis", "label", "rule"])

    def training_rows(self, rows: pd.DataFrame) -> Iterator[tuple[pd.DataFrame, int]]:
        if self.by_premise:
            rows = rows.iloc[np.argsort(pd.factorize(rows["premise"])[0], kind="stable")]
        bundle, filled, last_premise = -1, 0, None
        for chunk, used in super().training_rows(rows):
            starts = np.flatnonzero(chunk["rule"].isna())
            sizes, numbers = np.diff(starts, append=len(chunk)), []
            for premise, size in zip(chunk["premise"].iloc[starts].tolist(), sizes.tolist(), strict=True):
                joins = (
                    self.by_premise and premise == last_premise and filled + size <= self.config.rows_per_step
                )
                bundle, filled, last_premise = bundle + (not joins), size + filled * joins, premise
                numbers.append(bundle)
            yield chunk.assign(bundle=np.repeat(numbers, sizes)), used

    def texts(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> list[list[str]]:
        return [rows["hypothesis"].tolist()] if self.config.hypothesis_only else super().texts(rows, fitted)

    def columns(self, rows: pd.DataFrame, fitted: dict[str, Any]) -> dict[str, np.ndarray]:
        columns = super().columns(rows, fitted)
        if "bundle" in rows:
            columns |= {
                "bundle": rows["bundle"].to_numpy(np.int32),
                "original": rows["rule"].isna().to_numpy(np.int8),
            }
        return columns

    def batches(self, columns: Columns, epoch: int) -> Batches:
        config, shuffler = self.config, self.shuffler(epoch)
        if not config.augmentation and not config.bundles:
            return super().batches(columns, epoch)
        order, sizes = np.arange(len(columns["bundle"])), np.bincount(columns["bundle"])
        if config.bundles and config.shuffle_bundles:
            places = shuffler.permutation(len(sizes))
            order, sizes = np.argsort(places[columns["bundle"]], kind="stable"), sizes[np.argsort(places)]
        # The variants without bundles take these bounds too, so that they match `full` step for step.
        bounds = _fill(sizes, config.rows_per_step)
        if config.repeat_originals:
            originals = np.flatnonzero(columns["original"])
            passes = [shuffler.permutation(originals) for _ in range(-(-len(order) // len(originals)))]
            order = np.concatenate(passes)[: len(order)]
        elif not config.bundles:
            order = shuffler.permutation(order)
        return Batches(order, bounds)


def _fill(bundle_sizes: np.ndarray, capacity: int) -> np.ndarray:
    bounds, end = [0], 0
    for size in bundle_sizes.tolist():
        if end + size - bounds[-1] > capacity:
            bounds.append(end)
        end += size
    return np.array([*bounds, end])
