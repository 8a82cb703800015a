"""Reads everything that a study trains and evaluates on, and fingerprints it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from analysis.study import HELD_OUT
from search_spaces import InputError, System
from search_spaces.layout import Shape
from trainables.data.folds import deal_folds, units_of
from trainables.data.hub import hub_evaluation_set, hub_splits, looks_like_hub_name
from trainables.data.raw import RawTable, numbered_from
from trainables.data.reader import RowReader, Source
from trainables.data.rows import Purpose
from trainables.data.sources import SPLIT_NAMES, Splits, local_splits
from trainables.data.splitting import split_off_validation
from trainables.files import file_state


@dataclass(frozen=True)
class Corpus:
    train: pd.DataFrame
    # By name; `validation` is the first.
    evaluations: dict[str, pd.DataFrame]
    notes: list[str]
    # Under cross-validation, what each fold's runs see. `evaluations` then has the folds' rows together.
    folds: tuple["Corpus", ...] = ()
    shape: Shape | None = None
    validation_is_split_off: bool = False
    # For each set, a line that says how it was read.
    readings: tuple[str, ...] = ()
    # By set, how many of its rows have a training row's texts, where any does.
    overlaps: Mapping[str, int] = field(default_factory=dict)
    # The same for a validation row's texts.
    validation_overlaps: Mapping[str, int] = field(default_factory=dict)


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
    relabelled: Mapping[str, str] = field(default_factory=dict)

    @property
    def is_named(self) -> bool:
        return self.source in self.system.recipe_class().sources

    @property
    def is_local(self) -> bool:
        return not self.is_named and not looks_like_hub_name(self.source)

    @property
    def uses_the_hub(self) -> bool:
        return not (self.is_named or self.is_local) or any(map(_is_on_the_hub, self.extra.values()))

    def signature(self) -> list[Any]:
        """Changes whenever `read` might give something else, and is far cheaper than reading."""
        files = dict(self._splits()) if self.is_local else {}
        named = [
            (name, file) for name, file in (*files.items(), *self.extra.items()) if isinstance(file, Path)
        ]
        contents = [(name, str(file), file.is_file() and file_state(file)) for name, file in named]
        hints = [dict(self.renamed), dict(self.relabelled)]
        return [self.system.name, self.source, contents, self.with_test, hints, self.folds, self.fold_by]

    def read(self) -> Corpus:
        set_names = [*dict.fromkeys(SPLIT_NAMES.values()), *self.extra]
        reader = RowReader(self.system.layout, self.renamed, self.relabelled, set_names)
        sets = reader.read_all(self._sources())
        shared_values = reader.readers["train"].further_column(self.fold_by) if self.fold_by else None
        is_split_off = "validation" not in sets
        corpus = self._split_up(sets, shared_values, reader.layout.text_names)
        others = {name: rows for name, rows in corpus.evaluations.items() if name != "validation"}
        validation_overlaps = {}
        # Validation rows that folds deal are training rows, and have been counted.
        if not (self.folds and is_split_off):
            validation_overlaps = _overlaps(
                corpus.evaluations["validation"], others, reader.layout.text_names
            )
        shared = [
            f"{count:,} of the {len(corpus.evaluations[name]):,} rows of {name} are also {seen} rows."
            for seen, overlaps in (("validation", validation_overlaps), ("training", corpus.overlaps))
            for name, count in overlaps.items()
        ]
        if is_split_off and "validation" in corpus.overlaps:
            shared.append(
                "The file repeats texts. Remove the copies, or give --folds, which keeps them together."
            )
        return replace(
            corpus,
            notes=reader.notes + corpus.notes + shared,
            validation_overlaps=validation_overlaps,
            shape=reader.layout.shape,
            validation_is_split_off=is_split_off,
            readings=tuple(reader.readings),
        )

    def _sources(self) -> dict[str, tuple[Source, Purpose]]:
        """The training rows come first, because they may give the classes."""
        splits = dict(self._splits())
        if self.with_test and "test" not in splits:
            raise InputError(f"--test needs a test split, and {self.source} has none. Use --eval NAME=FILE.")
        if not self.with_test:
            splits.pop("test", None)
        if taken := {"train", "validation", *splits, *([HELD_OUT] if self.folds else [])} & set(self.extra):
            raise InputError(
                f"The name {taken.pop()!r} is taken by a split of the data. Give --eval another."
            )
        sources: dict[str, tuple[Source, Purpose]] = {}
        for name, split in ({"train": splits["train"]} | splits).items():
            source = (
                split
                if isinstance(split, Path)
                else partial(numbered_from, 1, f"{self.source} ({name})", split)
            )
            sources[name] = source, "training" if name in ("train", "validation") else "evaluation"
        for name, file in self.extra.items():
            sources[name] = partial(_from_the_hub, str(file)) if _is_on_the_hub(file) else file, "evaluation"
        return sources

    def _split_up(
        self, sets: dict[str, pd.DataFrame], shared_values: pd.Series | None, texts: list[str]
    ) -> Corpus:
        train = sets.pop("train")
        if self.folds:
            return self._cross_validated(train, sets, shared_values, texts)
        if "validation" not in sets:
            train, sets["validation"] = split_off_validation(train, self.source)
        evaluations = {"validation": sets["validation"]} | sets
        return Corpus(train, evaluations, [], overlaps=_overlaps(train, evaluations, texts))

    def _cross_validated(
        self,
        source: pd.DataFrame,
        sets: dict[str, pd.DataFrame],
        shared_values: pd.Series | None,
        texts: list[str],
    ) -> Corpus:
        units, notes = units_of(source[texts], shared_values), []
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
        return Corpus(source, together, notes, folds, overlaps=_overlaps(source, sets, texts))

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


def _is_on_the_hub(file: Path) -> bool:
    return looks_like_hub_name(str(file))


def _from_the_hub(name: str) -> RawTable:
    split, frame = hub_evaluation_set(name)
    return numbered_from(1, f"{name} ({split})", frame)


def _overlaps(
    seen: pd.DataFrame, evaluations: Mapping[str, pd.DataFrame], texts: list[str]
) -> dict[str, int]:
    known = seen[texts].drop_duplicates()
    return {name: shared for name, rows in evaluations.items() if (shared := len(rows[texts].merge(known)))}


def fingerprint(rows: pd.DataFrame) -> str:
    """Of the values alone, so it survives any change of file format or of pandas."""
    hashed = hashlib.sha256()
    for name in sorted(rows.columns):
        hashed.update(json.dumps([name, rows[name].tolist()]).encode())
    return hashed.hexdigest()[:20]


def content_fingerprint(rows: pd.DataFrame) -> str:
    """Of what a recipe sees that reads neither ids nor categories."""
    return fingerprint(rows.drop(columns=["id", "category", "condition"], errors="ignore"))
