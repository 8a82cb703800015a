"""Reads everything that a study trains and evaluates on, and fingerprints it."""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pandas as pd

from search_spaces import InputError, System
from trainables.data.rows import Purpose, RowReader
from trainables.data.sources import Splits, hub_splits, local_splits, looks_like_hub_name
from trainables.data.splitting import split_off_validation
from trainables.data.tables import check_file, numbered_from_one
from trainables.files import file_digest


@dataclass(frozen=True)
class Corpus:
    train: pd.DataFrame
    # By name; `validation` is the first.
    evaluations: dict[str, pd.DataFrame]
    notes: list[str]


@dataclass(frozen=True)
class DataRequest:
    system: System
    source: str
    extra: Mapping[str, Path] = field(default_factory=dict)
    with_test: bool = False
    renamed: Mapping[str, str] = field(default_factory=dict)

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
        return [self.system.name, self.source, contents, self.with_test, dict(self.renamed)]

    def read(self) -> Corpus:
        reader = RowReader(self.system.layout, self.renamed)
        splits = dict(self._splits())
        if self.with_test and "test" not in splits:
            raise InputError(f"--test needs a test split, and {self.source} has none. Use --eval NAME=FILE.")
        if not self.with_test:
            splits.pop("test", None)
        if taken := {"train", "validation", *splits} & set(self.extra):
            raise InputError(
                f"The name {taken.pop()!r} is taken by a split of the data. Give --eval another."
            )
        sets = {}
        for name, split in (splits | dict(self.extra)).items():
            purpose: Purpose = "training" if name in ("train", "validation") else "evaluation"
            if isinstance(split, Path):
                sets[name] = reader.read(split, purpose)
            else:
                sets[name] = reader.check(numbered_from_one(f"{self.source} ({name})", split), purpose)
        train = sets.pop("train")
        if "validation" not in sets:
            train, sets["validation"] = split_off_validation(train, self.source)
        evaluations = {"validation": sets["validation"]} | sets
        texts = self.system.layout.text_names
        known = train[texts].drop_duplicates()
        for name, rows in evaluations.items():
            if shared := len(rows[texts].merge(known)):
                reader.notes.append(f"{shared:,} of the {len(rows):,} rows of {name} are also training rows.")
        return Corpus(train, evaluations, reader.notes)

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
    """Of what training sees: neither ids nor categories change a run's result."""
    return fingerprint(rows.drop(columns=["id", "category", "condition"], errors="ignore"))
