"""Data sets on the Hugging Face hub, named as `owner/name[:CONFIG[:SPLIT,…]]`."""

import re
from pathlib import Path
from typing import Any

import pandas as pd

from search_spaces.errors import DownloadError, InputError, first_line, unknown
from trainables.data.formats.files import SUFFIXES, format_of
from trainables.data.formats.folders import SPLIT_NAMES, roles_of
from trainables.data.formats.raw import with_class_names

ROLES = ("train", "validation", "test")


def looks_like_hub_name(name: str) -> bool:
    path = Path(name)
    shaped = re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(:[\w.-]*(:[\w.,-]+)?)?", name)
    return bool(shaped) and not path.parent.exists() and format_of(path) not in SUFFIXES


def hub_splits(name: str) -> tuple[dict[str, pd.DataFrame], list[str]]:
    """The splits by role, and the names of the rest. Those that are named take the roles in order."""
    loaded, named = _load(name)
    if len(named) > len(ROLES):
        raise InputError(f"{name} names {len(named)} splits, and there are only {', '.join(ROLES)}.")
    roles = dict(zip(ROLES, named, strict=False)) or {role: s for s, role in roles_of(list(loaded)).items()}
    if "train" not in roles:
        raise InputError(
            f"The data set {name!r} has no train split; it has {', '.join(loaded)}. "
            f"Name those to use: --data {_with_config(name)}:TRAIN,VALIDATION,TEST"
        )
    others = [split for split in loaded if split not in roles.values()]
    return {role: frame_of(loaded[split]) for role, split in roles.items()}, others


def hub_evaluation_set(name: str) -> tuple[str, pd.DataFrame]:
    """Its split's name, and its rows. Without a name, the validation split, or else the test or only one."""
    loaded, named = _load(name)
    usual = ([split for split in loaded if SPLIT_NAMES.get(split) == role] for role in ROLES[1:])
    splits = named or next(filter(None, usual), list(loaded))
    if len(splits) > 1:
        raise InputError(f"Name one split of {name!r}, of {', '.join(splits)}: {_with_config(name)}:SPLIT")
    return splits[0], frame_of(loaded[splits[0]])


def _load(name: str) -> tuple[Any, list[str]]:
    import datasets

    datasets.disable_progress_bars()
    datasets.logging.set_verbosity_error()
    repository, config, splits = [*name.split(":"), "", ""][:3]
    try:
        loaded = datasets.load_dataset(repository, *filter(None, [config]))
    except Exception as error:  # The hub, its client and Arrow each raise their own kinds.
        if isinstance(error, ValueError) and "config" in str(error).lower():
            reason = " ".join(str(error).partition("Example")[0].split())
            raise InputError(f"The data set {repository!r}: {reason} Give {repository}:CONFIG") from None
        raise DownloadError(
            f"The data set {name!r} could not be loaded from the hub ({first_line(error)}). "
            "Check the name and the network, or give its files."
        ) from None
    named = splits.split(",") if splits else []
    for split in named:
        if split not in loaded:
            raise unknown(f"split of {repository}", split, loaded)
    return loaded, named


def _with_config(name: str) -> str:
    return ":".join([*name.split(":"), ""][:2])


def frame_of(rows: Any) -> pd.DataFrame:
    """Of a `datasets.Dataset`."""
    return with_class_names(rows.to_pandas(), rows.features)
