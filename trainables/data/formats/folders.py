"""Finds the splits in a folder.

`datasets` finds splits by name too, but it takes `eval` for the test set, and silently joins
`train.csv` to `train_old.csv`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from search_spaces.errors import InputError, first_line
from trainables.data.formats.files import SUFFIXES, format_of, open_table, read_text
from trainables.data.formats.raw import (
    MAX_FILE_BYTES,
    USE_A_DATA_FRAME,
    RawTable,
    ReadOptions,
    numbered_from,
    too_large,
    with_class_names,
)
from trainables.files import digest

SPLIT_NAMES = (
    dict.fromkeys(("train", "training"), "train")
    | dict.fromkeys(("validation_matched", "dev_matched"), "validation")
    | dict.fromkeys(("validation_mismatched", "dev_mismatched"), "mismatched")
    | dict.fromkeys(("validation", "valid", "val", "development", "dev"), "validation")
    | dict.fromkeys(("test", "testing"), "test")
)
# These are validation or, beside a validation set, the test set.
EVALUATION_NAMES = ("eval", "evaluation")
UNLABELLED_FOLDERS = ("unsup", "unlabeled", "unlabelled")
_SPLIT_WORD = re.compile(rf"(?<![a-z])({'|'.join([*SPLIT_NAMES, *EVALUATION_NAMES])})(?=set|data|[^a-z]|$)")
_LIKE_VALIDATION = re.compile(r"(?<![a-z])(dev|devel|val|valid|validate|validation|eval)(?![a-z])")
# Words that say nothing of which data a file holds.
_FILLER = re.compile(r"(?<![a-z])(data ?sets?|data|sets?|split|df)(?![a-z])|[^\w*]|_")
_SHARD = re.compile(r"[-_]\d+-of-(\d+)(-[0-9a-f]+)?$")


@dataclass(frozen=True)
class Source:
    """A set's rows, not read yet."""

    name: str
    read: Callable[[ReadOptions], RawTable]
    files: tuple[Path, ...] = ()


def file_source(file: Path) -> Source:
    return Source(str(file), partial(open_table, file), (file,))


def roles_of(names: Sequence[str]) -> dict[str, str]:
    """For those names that are a split's: `train`, `validation`, `test` or `mismatched`."""
    roles = {name: SPLIT_NAMES[name] for name in names if name in SPLIT_NAMES}
    for name in (name for name in names if name in EVALUATION_NAMES):
        if free := [role for role in ("validation", "test") if role not in roles.values()]:
            roles[name] = free[0]
    return roles


def folder_sources(folder: Path) -> tuple[dict[str, Source], list[str]]:
    """The splits by role, and the names of the data files and folders that are none."""
    places = [place for place in (folder, folder / "data") if place.is_dir()]
    if not (named := list(filter(None, map(_named_splits, places)))):
        return {"train": _whole_folder(folder)}, []
    # data/train.csv wins over train_sample.csv.
    found = max(named, key=lambda splits: _is_plain(splits["train"][0]))
    used = {path for paths in found.values() for path in paths}
    others = [path for place in places for path in _entries(place) if path not in (*used, *places)]
    unread = [path for path in others if _is_a_table(path) or _split_word(path)]
    sources = {role: _split_source(paths) for role, paths in found.items()}
    for path in filter(_may_be_validation, unread if "validation" not in found else ()):
        sources["validation"] = _refused(
            [path],
            f"{path} may be the validation set, but is not named like {found['train'][0].name}. Name it "
            "validation.* if it is, and move it out of the folder if it is not.",
        )
    return sources, [str(path.relative_to(folder)) for path in unread]


def _named_splits(folder: Path) -> dict[str, list[Path]]:
    """Of files such as `shop_train.csv` and `shop_dev.csv`, those that are named alike."""
    named: dict[str, dict[str, list[Path]]] = {}
    for path in _entries(folder):
        if (path.is_dir() or format_of(path) in (*SUFFIXES, "")) and (word := _split_word(path)):
            rest = _FILLER.sub("", f"{word.string[: word.start()]}*{word.string[word.end() :]}")
            named.setdefault(rest, {}).setdefault(word[0], []).append(path)
    trains = [rest for rest, words in named.items() if "train" in roles_of(list(words)).values()]
    if not trains:
        return {}
    if len(trains) > 1 and "*" not in trains:
        names = [paths[0].name for rest in trains for word, paths in named[rest].items() if "train" in word]
        raise InputError(f"{folder} holds both {names[0]} and {names[1]}. Keep one, or name it train.*.")
    words = named.get("*", {}) if "*" in trains else named.get("*", {}) | named[trains[0]]
    splits: dict[str, list[Path]] = {}
    for name, role in roles_of(list(words)).items():
        splits.setdefault(role, []).extend(words[name])
    return {role: list(filter(_is_plain, paths)) or paths for role, paths in splits.items()}


def _is_plain(path: Path) -> bool:
    return _SHARD.sub("", _stem(path)) in (*SPLIT_NAMES, *EVALUATION_NAMES)


def _split_word(path: Path) -> re.Match[str] | None:
    """The last in its name, as in `test_suite_train.csv`."""
    return [None, *_SPLIT_WORD.finditer(_SHARD.sub("", _stem(path)))][-1]


def _may_be_validation(path: Path) -> bool:
    if not _is_a_table(path):
        return False
    if word := _split_word(path):
        return SPLIT_NAMES.get(word[0], "validation") == "validation"
    return bool(_LIKE_VALIDATION.search(re.sub("(?<=[a-z])(?=[A-Z])", " ", path.name).lower()))


def _split_source(paths: list[Path]) -> Source:
    return _whole_folder(paths[0]) if len(paths) == 1 and paths[0].is_dir() else _shards(paths)


def _whole_folder(folder: Path) -> Source:
    """A folder that is one set: a saved Hugging Face data set, tables, or a folder for each class."""
    entries = _entries(folder)
    if (folder / "state.json").is_file() and any(folder.glob("*.arrow")):
        return Source(str(folder), partial(_saved_data_set, folder), tuple(filter(Path.is_file, entries)))
    tables = [path for path in entries if _is_a_table(path)]
    # A .txt beside a table is usually a licence or a word list.
    likely = [path for path in tables if format_of(path) != ".txt"]
    classes = [path for path in entries if path.is_dir() and path.name.lower() not in UNLABELLED_FOLDERS]
    texts = {path: [file for file in _entries(path) if _is_a_text(file)] for path in classes}
    if not likely and sum(map(bool, texts.values())) > 1:
        files = tuple(file for of_class in texts.values() for file in of_class)
        source = Source(str(folder), partial(_class_folders, folder, files), files)
        used = {*files, *(path for path in texts if texts[path])}
        entries += [file for path in classes for file in _entries(path)]
    elif len({_SHARD.sub("", _stem(path)) for path in likely or tables}) == 1:
        source, used = _shards(likely or tables), set(likely or tables)
    else:
        raise InputError(
            f"{folder} holds no train.* file ({', '.join(SUFFIXES)}), no single table, and no folder for "
            f"each class. {USE_A_DATA_FRAME}"
        )
    unread = [repr(str(path.relative_to(folder))) for path in entries if path not in used]
    return replace(source, read=partial(_noting, source.read, unread))


def _noting(read: Callable[[ReadOptions], RawTable], unread: list[str], options: ReadOptions) -> RawTable:
    table = read(options)
    return replace(table, passed_over=(*table.passed_over, *unread))


def _shards(files: list[Path]) -> Source:
    counts = {int(shard[1]) if (shard := _SHARD.search(_stem(file))) else 1 for file in files}
    if len(files) > 1 and (len(counts) > 1 or len(files) > min(max(counts), len(set(map(_stem, files))))):
        return _refused(
            files, f"{files[0].parent} holds both {files[0].name} and {files[-1].name}. Keep one."
        )
    if len(files) < max(counts):
        return _refused(files, f"{files[0]} is one of {max(counts)} shards, and {len(files)} are here.")
    if len(files) == 1:
        return file_source(files[0])
    name = f"{files[0]} and {len(files) - 1} more"

    def read(options: ReadOptions) -> RawTable:
        tables = [open_table(file, options) for file in files]
        for file, table in zip(files, tables, strict=True):
            if set(table.cells.columns) != set(tables[0].cells.columns):
                raise InputError(f"The shards {files[0]} and {file.name} have different columns.")
        whole = numbered_from(1, name, pd.concat((table.cells for table in tables), ignore_index=True))
        return replace(whole, numberings=tables[0].numberings)

    return Source(name, read, tuple(files))


def _refused(files: list[Path], cause: str) -> Source:
    """It is refused only if it is read, which a test set may never be."""

    def read(_: ReadOptions) -> RawTable:
        raise InputError(cause)

    return Source(str(files[0]), read, tuple(files))


def _class_folders(folder: Path, files: Sequence[Path], options: ReadOptions) -> RawTable:
    if sum(file.stat().st_size for file in files) > MAX_FILE_BYTES:
        raise too_large(folder)
    # A user's function sees a judged row's id and place, so neither may tell its class, as a path does.
    files = sorted(files, key=lambda file: digest(file.relative_to(folder).as_posix()))
    names = [str(file.relative_to(folder)) for file in files]
    texts, labels = (
        [read_text(file, options.encoding) for file in files],
        [file.parent.name for file in files],
    )
    return RawTable(str(folder), "file", pd.DataFrame({"file": names, "text": texts, "label": labels}, names))


def _saved_data_set(folder: Path, _: ReadOptions) -> RawTable:
    import datasets

    for file in folder.glob("*.arrow"):
        if file.stat().st_size > MAX_FILE_BYTES:
            raise too_large(file)
    try:
        rows = datasets.load_from_disk(str(folder.resolve()))
    except (OSError, ValueError, KeyError) as error:
        raise InputError(f"{folder} cannot be read as a saved data set: {first_line(error)}") from None
    return numbered_from(1, str(folder), with_class_names(rows.to_pandas(), rows.features))


def _entries(folder: Path) -> list[Path]:
    """Without hidden files, and the lock files of an open workbook."""
    return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$", "__")))


def _stem(path: Path) -> str:
    return path.name.lower().removesuffix(".gz").removesuffix(format_of(path) if path.is_file() else "")


def _is_a_table(path: Path) -> bool:
    return path.is_file() and format_of(path) in SUFFIXES and path.name != "dataset_dict.json"


def _is_a_text(path: Path) -> bool:
    return path.is_file() and (path.suffix.lower() in ("", ".txt") or path.suffix[1:].isdigit())
