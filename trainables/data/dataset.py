"""A study's rows, with their splits, units and groups."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd

from analysis.metrics.counts import STRATUM
from analysis.study.names import HELD_OUT, TRAIN, VALIDATION
from search_spaces.errors import InputError
from search_spaces.layout import Layout
from trainables.data.splitting import (
    fold_numbers,
    has_a_published_split,
    published_validation_rows,
    sample_positions,
    validation_rows,
)

CONDITIONS_SHOWN = 4
MORE_ROWS = "Add rows, drop a class with --label VALUE=-, or give a folder with train.* and validation.*."


@dataclass(frozen=True)
class RowSet:
    """Some rows of a table. They are copied out only when asked for, so many folds take little memory."""

    table: pd.DataFrame
    units_of_table: np.ndarray
    # None is every row.
    positions: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.table if self.positions is None else self.positions)

    @property
    def rows(self) -> pd.DataFrame:
        return (
            self.table if self.positions is None else self.table.iloc[self.positions].reset_index(drop=True)
        )

    @property
    def strata(self) -> pd.DataFrame:
        """The rows' labels, conditions and categories."""
        return replace(self, table=self.table.filter(["label", "condition", "category", STRATUM])).rows

    @property
    def units(self) -> np.ndarray:
        """Numbered from 0."""
        return pd.factorize(self.units_of_table[slice(None) if self.positions is None else self.positions])[0]

    def part(self, chosen: np.ndarray) -> Self:
        return replace(
            self, positions=(np.arange(len(self)) if self.positions is None else self.positions)[chosen]
        )

    def sample(self, size: int | None) -> Self:
        return self if size is None or size >= len(self) else self.part(sample_positions(self.strata, size))


@dataclass(frozen=True)
class Split:
    """What one run sees: `train`, then `validation`, then the sets that only judge."""

    sets: Mapping[str, RowSet]

    @property
    def train(self) -> pd.DataFrame:
        return self.sets[TRAIN].rows

    @property
    def evaluations(self) -> dict[str, pd.DataFrame]:
        return {name: rows.rows for name, rows in self.sets.items() if name != TRAIN}


@dataclass(frozen=True)
class Reading:
    """How a set was read."""

    line: str = ""
    dropped: dict[str, int] = field(default_factory=dict)
    passed_over: list[str] = field(default_factory=list)
    # The file's header for each column that a model reads, where it is not our name.
    headers: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Dataset(Split):
    """Its own sets have the rows of all its splits together. Without folds there is one split."""

    splits: tuple[Split, ...]
    # With the classes of the training rows, where it takes them from there.
    layout: Layout
    # The sets that we split off, and those of them that keep every unit whole.
    made: tuple[str, ...] = ()
    kept_apart: tuple[str, ...] = ()
    readings: Mapping[str, Reading] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # A column that seems to tie more training rows together than their units do.
    tying_column: str | None = None
    # The texts of a test split that is not scored, where they were asked for.
    unscored: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def split_is_published(self) -> bool:
        return bool(self.made) and not self.kept_apart

    @classmethod
    def of(
        cls, given: Mapping[str, RowSet], layout: Layout, folds: int | None, name: str, by_units: bool
    ) -> Self:
        """Splits the training rows where `given` has no validation, or `folds` asks for it.

        Unless `by_units`, rows whose split is published keep it.
        """
        source, others = given[TRAIN], {name: rows for name, rows in given.items() if name != TRAIN}
        made = (*([] if VALIDATION in given else [VALIDATION]), *([HELD_OUT] if folds else []))
        is_published = not (folds or by_units) and VALIDATION in made and has_a_published_split(source.table)
        if made:
            _refuse_single_rows(source, name)

        def split(rows: RowSet, held_out: Mapping[str, RowSet]) -> Split:
            if VALIDATION in given:
                return Split({TRAIN: rows, VALIDATION: given[VALIDATION], **held_out, **others})
            chosen = (
                published_validation_rows(rows.strata)
                if is_published
                else validation_rows(rows.strata, rows.units)
            )
            return Split({TRAIN: rows.part(~chosen), VALIDATION: rows.part(chosen), **held_out, **others})

        if not folds:
            splits = [split(source, {})]
            together = splits[0].sets
        else:
            numbers = fold_numbers(source.strata, source.units, folds)
            _refuse_empty_folds(source, numbers, folds, name)
            splits = [
                split(source.part(numbers != k), {HELD_OUT: source.part(numbers == k)}) for k in range(folds)
            ]
            together = _together(source, splits) | others
        for each in splits if made else ():
            _refuse_unusable(each, source, layout, name, VALIDATION in made)
        return cls(together, tuple(splits), layout, made, () if is_published else made)


def _together(source: RowSet, splits: list[Split]) -> dict[str, RowSet]:
    pooled = replace(source, table=source.table.assign(unit=source.units))
    parts = [split.sets[VALIDATION].positions for split in splits]
    validating = np.unique(np.concatenate([np.arange(0), *(part for part in parts if part is not None)]))
    return {TRAIN: source, VALIDATION: pooled.part(validating), HELD_OUT: pooled}


def _refuse_single_rows(source: RowSet, name: str) -> None:
    """A class of one row is most often a misspelling, or a header that was repeated."""
    if source.table["condition"].value_counts().min() == 1:
        raise InputError(f"{name} has too few rows ({_scarcest(source)}) to split every class. {MORE_ROWS}")


def _refuse_empty_folds(source: RowSet, numbers: np.ndarray, folds: int, name: str) -> None:
    if len(np.unique(numbers)) < folds:
        raise InputError(
            f"{name} has too few rows for {folds} folds: {_scarcest(source)}{_in_units(source)}. Give fewer."
        )


def _refuse_unusable(split: Split, source: RowSet, layout: Layout, name: str, with_validation: bool) -> None:
    """A fixed set of conditions, such as MLA-CI's four, must all be there. A table's rare class need not."""
    needed = 1 if layout.is_open else source.table["condition"].nunique()
    for part in (TRAIN, VALIDATION) if with_validation else (TRAIN,):
        if split.sets[part].strata["condition"].nunique() < needed:
            raise InputError(
                f"{name} has too few rows ({_scarcest(source)}{_in_units(source)}) to give every class or "
                f"condition training and validation rows. {MORE_ROWS}"
            )


def _scarcest(rows: RowSet) -> str:
    counts = rows.table["condition"].value_counts(ascending=True)
    return ", ".join(f"{name!r} has {count:,}" for name, count in counts[:CONDITIONS_SHOWN].items())


def _in_units(rows: RowSet) -> str:
    count = rows.units.max() + 1
    return (
        f", in {count:,} units of rows that belong together, which --fold-by may define"
        if count < len(rows)
        else ""
    )
