"""Reads everything that a study trains and evaluates on, and fingerprints it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.study import HELD_OUT
from search_spaces import InputError, System
from trainables.data.folds import deal_folds, units_of
from trainables.data.rows import Purpose, RowReader
from trainables.data.sources import Splits, hub_splits, local_splits, looks_like_hub_name
from trainables.data.splitting import split_off_validation
from trainables.data.tables import check_file, numbered_from_one, open_table
from trainables.files import file_digest


@dataclass(frozen=True)
class Corpus:
    train: pd.DataFrame
    # By name; `validation` is the first.
    evaluations: dict[str, pd.DataFrame]
    notes: list[str]
    # Under cross-validation, what each fold's runs see. `evaluations` then has the folds' rows together.
    folds: tuple["Corpus", ...] = ()


@dataclass(frozen=True)
class DataRequest:
    system: System
    source: str
    extra: Mapping[str, Path] = field(default_factory=dict)
    with_test: bool = False
    renamed: Mapping[str, str] = field(default_factory=dict)
    folds: int | None = None
    # A column whose equal values must share a fold.
    fold_by: str | None = None

    @property
    def is_named(self) -> bool:
        return self.source in self.system.recipe_class().sources

    @property
    def is_local(self) -> bool:
        return not self.is_named and not looks_like_hub_name(self.source)

    def signature(self) -> list[Any]:
        """Changes whenever `read` might give something else, and is far cheaper than reading."""
        files = dict(self._splits()) if self.is_local else {}
        for file in self.extra.values():
            check_file(file)
        named = [*files.items(), *self.extra.items()]
        contents = [(name, str(file), file_digest(file)) for name, file in named if isinstance(file, Path)]
        return [
            self.system.name,
            self.source,
            contents,
            self.with_test,
            dict(self.renamed),
            self.folds,
            self.fold_by,
        ]

    def read(self) -> Corpus:
        reader = RowReader(self.system.layout, self.renamed)
        splits = dict(self._splits())
        if self.with_test and "test" not in splits:
            raise InputError(f"--test needs a test split, and {self.source} has none. Use --eval NAME=FILE.")
        if not self.with_test:
            splits.pop("test", None)
        if taken := {"train", "validation", *splits, *([HELD_OUT] if self.folds else [])} & set(self.extra):
            raise InputError(
                f"The name {taken.pop()!r} is taken by a split of the data. Give --eval another."
            )
        sets, shared_values = {}, None
        for name, split in (splits | dict(self.extra)).items():
            purpose: Purpose = "training" if name in ("train", "validation") else "evaluation"
            if isinstance(split, Path):
                table = open_table(split, reader.header_score)
            else:
                table = numbered_from_one(f"{self.source} ({name})", split)
            sets[name] = reader.check(table, purpose)
            if name == "train" and self.fold_by:
                shared_values = reader.further_column(table, self.fold_by)
        train = sets.pop("train")
        if self.folds:
            return self._cross_validated(train, sets, shared_values, reader.notes)
        if "validation" not in sets:
            train, sets["validation"] = split_off_validation(train, self.source)
        evaluations = {"validation": sets["validation"]} | sets
        return Corpus(train, evaluations, reader.notes + self._overlaps(train, evaluations))

    def _cross_validated(
        self,
        source: pd.DataFrame,
        sets: dict[str, pd.DataFrame],
        shared_values: pd.Series | None,
        notes: list[str],
    ) -> Corpus:
        units = units_of(source[self.system.layout.text_names], shared_values)
        if shared_values is not None:
            notes.append(
                f"By {self.fold_by}, the {len(source):,} rows are {units.max() + 1:,} groups that each stay "
                f"in one fold. {(shared_values == '').sum():,} rows have no value there."
            )
        dealt = deal_folds(source["condition"], units, self.folds or 0, "validation" not in sets, self.source)

        def rows(positions: np.ndarray) -> pd.DataFrame:
            return source.iloc[positions].reset_index(drop=True)

        folds = tuple(
            Corpus(
                rows(fold.train),
                {"validation": rows(fold.validation), HELD_OUT: rows(fold.held_out)} | sets,
                [],
            )
            for fold in dealt
        )
        whole = source.assign(unit=units)
        validating = np.unique(np.concatenate([fold.validation for fold in dealt]))
        together = {"validation": whole.iloc[validating].reset_index(drop=True), HELD_OUT: whole} | sets
        return Corpus(source, together, notes + self._overlaps(source, sets), folds)

    def _overlaps(self, train: pd.DataFrame, evaluations: Mapping[str, pd.DataFrame]) -> list[str]:
        texts = self.system.layout.text_names
        known = train[texts].drop_duplicates()
        return [
            f"{shared:,} of the {len(rows):,} rows of {name} are also training rows."
            for name, rows in evaluations.items()
            if (shared := len(rows[texts].merge(known)))
        ]

    def _splits(self) -> Splits:
        sources = self.system.recipe_class().sources
        if self.is_named:
            return sources[self.source]()
        if not self.is_local:
            return hub_splits(self.source)
        path = Path(self.source).expanduser()
        if not path.exists():
            raise InputError(
                f"{self.source}: no such file or folder. Data by name: {', '.join(sources) or 'none'}."
            )
        return local_splits(path, self.with_test)


def fingerprint(rows: pd.DataFrame) -> str:
    """Of the values alone, so it survives any change of file format or of pandas."""
    hashed = hashlib.sha256()
    for name in sorted(rows.columns):
        hashed.update(json.dumps([name, rows[name].tolist()]).encode())
    return hashed.hexdigest()[:20]


def content_fingerprint(rows: pd.DataFrame) -> str:
    """Of what a recipe sees that reads neither ids nor categories."""
    return fingerprint(rows.drop(columns=["id", "category", "condition"], errors="ignore"))
