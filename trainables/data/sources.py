"""Finds the splits that `--data` names: a file or a folder."""

from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from search_spaces.errors import InputError
from trainables.data.tables import SUFFIXES, check_file, format_of

Splits = Mapping[str, Path | pd.DataFrame]

SPLIT_NAMES = (
    {"train": "train", "test": "test"}
    | dict.fromkeys(("validation", "valid", "val", "dev", "validation_matched", "dev_matched"), "validation")
    | dict.fromkeys(("validation_mismatched", "dev_mismatched"), "mismatched")
)


def local_splits(path: Path, with_test: bool) -> dict[str, Path]:
    if not path.is_dir():
        check_file(path)
        return {"train": path}
    splits: dict[str, Path] = {}
    for file in sorted(path.iterdir()):
        split = SPLIT_NAMES.get(file.name.lower().partition(".")[0])
        if split and format_of(file) in SUFFIXES and (with_test or split != "test"):
            if split in splits:
                raise InputError(f"{path} holds both {splits[split].name} and {file.name}. Keep one.")
            check_file(file)
            splits[split] = file
    if "train" not in splits:
        raise InputError(f"{path} holds no train.* file ({', '.join(SUFFIXES)}).")
    return splits
