"""Saves data frames as files, so that a study of them has a command and resumes like any other."""

import json
import shutil
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from search_spaces.errors import InputError, unknown
from trainables.data.formats.folders import SPLIT_NAMES, roles_of
from trainables.data.formats.raw import numbered_from
from trainables.files import atomically, digest, file_digest


def with_frames_as_files(options: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """`data` may be a table or a mapping of them by split, and each of `eval` a table."""
    saved, data = dict(options), options.get("data")
    if isinstance(data, Mapping):
        roles = roles_of([str(name).lower() for name in data])
        for name in (name for name in data if str(name).lower() not in roles):
            raise unknown("split in data", str(name), dict.fromkeys(SPLIT_NAMES.values()))
        if "train" not in roles.values():
            raise InputError(f"data has no 'train', only {', '.join(map(repr, data))}.")
        saved["data"] = _saved({str(name).lower(): rows for name, rows in data.items()}, folder)
    elif _is_a_table(data):
        saved["data"] = _saved({"train": data}, folder)
    if isinstance(sets := options.get("eval"), Mapping):
        saved["eval"] = {
            name: next(_saved({"rows": rows}, folder).glob("rows.*")) if _is_a_table(rows) else rows
            for name, rows in sets.items()
        }
    return saved


def _is_a_table(value: object) -> bool:
    """A data frame, or a `datasets.Dataset`."""
    return isinstance(value, pd.DataFrame) or (hasattr(value, "to_pandas") and hasattr(value, "features"))


def _saved(tables: Mapping[str, Any], folder: Path) -> Path:
    """A folder that is named after its content."""
    with tempfile.TemporaryDirectory() as scratch:
        for name, rows in tables.items():
            _write(name, rows, Path(scratch))
        target = folder / digest({file.name: file_digest(file) for file in Path(scratch).iterdir()})
        if not target.exists():
            with atomically(target) as draft:
                draft.mkdir()
                for file in Path(scratch).iterdir():
                    shutil.copyfile(file, draft / file.name)
    return target


def _write(name: str, rows: Any, folder: Path) -> None:
    if not _is_a_table(rows):
        raise InputError(
            f"The {name} rows are a {type(rows).__name__}, not a data frame or a datasets.Dataset."
        )
    if not isinstance(rows, pd.DataFrame):
        from pyarrow import parquet

        # Parquet keeps the names of its classes, and their order.
        parquet.write_table(rows.with_format("arrow")[:], folder / f"{name}.parquet")
        return
    frame = numbered_from(1, name, rows).cells
    headers = list(map(str, frame.columns))
    if frame.empty or len(set(headers)) < len(headers):
        raise InputError(f"The {name} data frame is empty, or has two columns of one name.")
    with (folder / f"{name}.jsonl").open("w", encoding="utf-8") as lines:
        for row in frame.itertuples(index=False, name=None):
            lines.write(json.dumps(dict(zip(headers, row, strict=True)), default=_as_json) + "\n")


def _as_json(value: Any) -> Any:
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, bytes):
        try:
            return value.decode()
        except UnicodeDecodeError:
            raise InputError(f"A data frame has bytes that are not UTF-8: {value[:40]!r}.") from None
    return None if pd.isna(value) is True else str(value)
