"""Finds the splits that `--data` names, and the set that `--eval` names."""

from collections.abc import Callable, Mapping
from pathlib import Path

import pandas as pd

from search_spaces.errors import InputError
from trainables.data.formats.folders import Source, file_source, folder_sources
from trainables.data.formats.hub import hub_evaluation_set, hub_splits, looks_like_hub_name
from trainables.data.formats.raw import RawTable, numbered_from

Splits = Mapping[str, Path | pd.DataFrame]


def find_splits(name: str, named: Mapping[str, Callable[[], Splits]]) -> tuple[dict[str, Source], list[str]]:
    """The splits by role, and what else is there and is not read."""
    if name in named:
        return {role: _source(f"{name} ({role})", rows) for role, rows in named[name]().items()}, []
    if looks_like_hub_name(name):
        splits, others = hub_splits(name)
        return {role: _source(f"{name} ({role})", rows) for role, rows in splits.items()}, others
    path = Path(name).expanduser()
    if not path.exists():
        raise InputError(f"{name}: no such file or folder. Data by name: {', '.join(named) or 'none'}.")
    return folder_sources(path) if path.is_dir() else ({"train": file_source(path)}, [])


def find_set(file: Path) -> Source:
    def from_the_hub(_: object) -> RawTable:
        split, frame = hub_evaluation_set(str(file))
        return numbered_from(1, f"{file} ({split})", frame)

    if looks_like_hub_name(str(file)):
        return Source(str(file), from_the_hub)
    if not file.is_dir():
        return file_source(file)
    sources = folder_sources(file)[0]
    if len(sources) > 1:
        raise InputError(f"{file} holds several splits. Give --eval the file or the folder of one.")
    return sources["train"]


def _source(name: str, rows: Path | pd.DataFrame) -> Source:
    return (
        file_source(rows) if isinstance(rows, Path) else Source(name, lambda _: numbered_from(1, name, rows))
    )
