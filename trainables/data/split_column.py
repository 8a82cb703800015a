"""Divides a table whose own column says which split each row is in."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from typing import Any

import pandas as pd

from search_spaces.errors import InputError, Unreadable, unknown
from trainables.data.cells import as_text, key_of, keys_of
from trainables.data.formats.folders import roles_of
from trainables.data.formats.raw import RawTable, header_key
from trainables.data.headers import column_at, step_into
from trainables.data.hints import MOST_SHOWN, SPLIT, SetHints, listed
from trainables.data.labels import NO_LABEL

ROLES = ("train", "validation", "test")
MOST_SPLITS = 50
INITIALS = {"tr", "va", "vl", "val", "dv", "dev", "te", "ts"}
# A column with such a header, or such a value, may hold splits. What its values mean is then asked.
_TELLING_HEADER = re.compile(
    r".*(split|partition).*|(is|in|for)?(train|test|dev|val|validation|eval|evaluation|h[eo]ldout)(ing)?(set)?"
    r"|(is|in|for)valid(set)?"
)
# So may one with two or three values and such a word in its header, as in `train_flag`.
_SPLIT_IN_A_HEADER = re.compile(r"(?<![a-z])(train|test|dev|val|validation|eval|h[eo]ld.?out)(ing)?(?![a-z])")
_TELLING_VALUE = re.compile(
    r"(?<![a-z])((public|private)?test(ing|set)?|tst|h[eo]ld.?out|trainval|trn)(?![a-z])"
)
_FILE_NAME = re.compile(r".{,100}\.(csv|tsv|txt|jsonl?|parquet|xlsx?)(\.gz)?")


def divided(
    table: RawTable, hints: SetHints, meanings: Mapping[str, str], taken: Collection[Any]
) -> tuple[Any, dict[str, RawTable]]:
    """The column's header, or None, and the table's parts by role. `meanings` come from --label."""
    if (found := split_column(table, hints, taken)) is None:
        return None, {"train": table}
    header, keys = found
    for role in set(meanings.values()) - {*ROLES, NO_LABEL}:
        raise unknown("split in --label", role, [*ROLES, NO_LABEL])
    roles = roles_of(keys.unique().tolist()) | {key_of(value): role for value, role in meanings.items()}
    if len(unclear := keys[~keys.isin(roles)].drop_duplicates()):
        cause = (
            f"{table.place(unclear.index[0])}: the column {header!r} has {listed(unclear)}, which is no "
            f"split. Say for each whether it is {', '.join(ROLES)}, or {NO_LABEL} to leave its rows out. "
            f"{how_to_pass_over(hints)}"
        )
        options = [SetHints(SPLIT).option("label", value, "SPLIT") for value in unclear[:MOST_SHOWN]]
        raise Unreadable([cause], options)
    parts = {
        str(role): replace(table, cells=table.cells.loc[rows.index])
        for role, rows in keys.groupby(keys.map(roles), sort=False)
    }
    if "train" not in parts:
        raise InputError(
            f"{table.source} has no training rows: its column {header!r} has {listed(roles)}. "
            f"{how_to_pass_over(hints)}"
        )
    return header, parts


def judged_rows(
    table: RawTable, hints: SetHints, meanings: Mapping[str, str], taken: Collection[Any]
) -> tuple[Any, pd.Index] | None:
    """Of a set that only judges and has other splits too: the column that says so, and the rows to keep."""
    named = hints.shared_columns.get(SPLIT, NO_LABEL)
    if named != NO_LABEL and column_at(table, named) is None:
        hints = replace(hints, shared_columns={})
    if (found := split_column(table, hints, taken)) is None:
        return None
    header, keys = found
    roles = keys.map(
        roles_of(keys.unique().tolist()) | {key_of(value): role for value, role in meanings.items()}
    )
    found_roles, is_test_set = set(roles.dropna()), hints.scope == "test"
    mixes_in_validation = "validation" in found_roles and ("test" in found_roles or is_test_set)
    if not (found_roles & {"train", NO_LABEL} or mixes_in_validation):
        return None
    judging = ["test"] if is_test_set else ["test", "validation"]
    if not (role := next((role for role in judging if role in found_roles), None)):
        raise InputError(
            f"{table.source} is to judge, and its column {header!r} marks other splits but no test rows. "
            f"Say which those are with --label {SPLIT}:VALUE=test. {how_to_pass_over(hints)}"
        )
    return header, roles.index[roles == role]


def how_to_pass_over(hints: SetHints) -> str:
    return f"If that column is not to split the rows, give {hints.option('column', SPLIT, NO_LABEL)}."


def split_column(table: RawTable, hints: SetHints, taken: Collection[Any]) -> tuple[Any, pd.Series] | None:
    """Its header, and each row's value as a key. The headers in `taken` are known to mean something else."""
    if (named := hints.headers.get(SPLIT)) == NO_LABEL or table.cells.empty:
        return None
    if named is not None:
        if (cells := column_at(table, named)) is None:
            raise InputError(f"{table.source} has no column {named!r}. It has {listed(table.cells.columns)}.")
        return named, _keys(table, cells)
    columns = [(header, cells) for header, cells in _columns(table) if header not in taken]
    ranked = [(rank, header, cells) for header, cells in columns if (rank := _likeness(header, cells))]
    for _, header, cells in sorted(ranked, key=lambda each: -each[0]):
        if (keys := _keys(table, cells)).nunique() > 1:
            return header, keys
    return None


def _columns(table: RawTable) -> Iterator[tuple[Any, pd.Series]]:
    """With those one step into nested JSON."""
    for header, cells in table.cells.items():
        if not isinstance(first := cells.iloc[0], dict):
            yield header, cells
            continue
        for step in first:
            yield f"{header}.{step}", step_into(cells, step)


def _likeness(header: Any, cells: pd.Series) -> int:
    """How surely a column holds splits, from 0."""
    if header_key(header) == SPLIT:
        return 3
    values: set[str] = set()
    for cell in cells:
        values.add(_in_words(cell) if isinstance(cell, str) else str(cell)[:10])
        if len(values) > MOST_SPLITS:
            return 0
    # Of a path, the last two steps count.
    names = {"/".join(re.split(r"[/\\]", value)[-2:]) for value in values}
    short = {name for name in names if len(name.split()) < 3 or _FILE_NAME.fullmatch(name)}
    short |= {value for value in values if len(value.split()) < 3}
    words = {word for value in short for word in re.findall("[a-z]+", value)}
    if {"train"} < set(roles_of(list(words)).values()):
        return 2
    is_telling = any(_TELLING_VALUE.search(value) for value in short)
    if "train" in roles_of(list(values)).values():
        # Unless it is most of the rows, it is as likely a vehicle or a topic.
        is_telling |= cells.astype(str).str.strip().str.lower().isin(["train", "training"]).mean() > 0.5
    if len(values) <= len(ROLES):
        # Numbers or initials, such as tr, va and te.
        is_telling |= header_key(header) in ("set", "subset") and all(len(value) <= 2 for value in values)
        is_telling |= {"tr"} < values <= INITIALS
        is_telling |= bool(_SPLIT_IN_A_HEADER.search(_in_words(str(header))))
    return int(is_telling or bool(_TELLING_HEADER.fullmatch(header_key(header))))


def _in_words(name: str) -> str:
    """`TrainData` and `traindata` are both `train_data`."""
    apart = re.sub("(?<=[a-z])(?=[A-Z])", "_", name.strip()).lower()
    return re.sub("(?<=[a-z])(data_?set|data|set|split|part)(?![a-z])", r"_\1", apart)


def _keys(table: RawTable, cells: pd.Series) -> pd.Series:
    """A row that is blank throughout is in no split."""
    keys = keys_of(cells.map(as_text))
    blank = (table.cells[keys == ""].map(as_text) == "").all(axis=1)
    return keys.drop(blank.index[blank])
