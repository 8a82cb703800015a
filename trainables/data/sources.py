"""Finds the splits that `--data` names: a system's own source, a file, a folder or a hub data set."""

import re
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from search_spaces.errors import DownloadError, InputError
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


def looks_like_hub_name(name: str) -> bool:
    path = Path(name)
    shaped = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", name)
    return bool(shaped) and not path.parent.exists() and format_of(path) not in SUFFIXES


def hub_splits(name: str) -> dict[str, pd.DataFrame]:
    import datasets

    datasets.disable_progress_bars()
    datasets.logging.set_verbosity_error()
    try:
        loaded = datasets.load_dataset(name)
    except Exception as error:  # The hub, its client and Arrow each raise their own kinds.
        raise DownloadError(
            f"The data set {name!r} could not be loaded from the hub ({str(error).splitlines()[0]}). "
            "Check the name and the network, or give --data a folder of its files."
        ) from None
    splits = {}
    for split, rows in loaded.items():
        if split in SPLIT_NAMES:
            frame = rows.to_pandas()
            for column, feature in rows.features.items():
                # The data set's own names say what its numbers mean; they differ between sets.
                if isinstance(feature, datasets.ClassLabel):
                    frame[column] = frame[column].map(dict(enumerate(feature.names)) | {-1: "-"})
            splits[SPLIT_NAMES[split]] = frame
    if "train" not in splits:
        raise InputError(f"The data set {name!r} has no train split; it has {', '.join(loaded)}.")
    return splits
