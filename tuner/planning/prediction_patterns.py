"""Finds the files of predictions that a pattern names."""

import glob
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from search_spaces import InputError
from trainables.data.formats.files import SUFFIXES, check_file, format_of
from tuner.spec.options import MOST_SEEDS

SET = "{set}"


def files_by_run(pattern: str, sets: Sequence[str], is_fixed: bool) -> tuple[dict[str, str], ...]:
    """For each run, its file for each set that has any. With no {set}, they are the first set's."""
    patterns = {name: pattern.replace(SET, name) for name in (sets if SET in pattern else sets[:1])}
    found = {name: files for name, each in patterns.items() if (files := _files(each))}
    if not found:
        raise InputError(f"no file matches {' or '.join(patterns.values())}.")
    if len(counts := set(map(len, found.values()))) > 1:
        sizes = ", ".join(f"{name} has {len(files)}" for name, files in found.items())
        raise InputError(f"each set that has files needs one for each seed, but {sizes}.")
    if (count := counts.pop()) > (1 if is_fixed else MOST_SEEDS):
        limit = "a fixed system has one" if is_fixed else f"the limit is {MOST_SEEDS:,}"
        raise InputError(f"{pattern} matches {count:,} files for a set, and {limit}.")
    return tuple(dict(zip(found, files, strict=True)) for files in zip(*found.values(), strict=True))


def refuse_shared_files(files: Mapping[str, Iterable[str | Path]]) -> None:
    """By system. A pattern such as bert-*.csv also matches bert-large-1.csv."""
    owners: dict[Path, str] = {}
    for name, file in ((name, file) for name, its_files in files.items() for file in its_files):
        if (owner := owners.setdefault(Path(file).resolve(), name)) != name:
            raise InputError(f"{file} is a file of both {owner} and {name}. Narrow one of their patterns.")


def _files(pattern: str) -> list[str]:
    path = Path(pattern).expanduser()
    if path.is_dir():
        files = [file for file in path.iterdir() if format_of(file) in SUFFIXES]
    else:
        files = [path] if path.is_file() else list(map(Path, glob.glob(str(path), recursive=True)))  # noqa: PTH207
    # Hidden files, and those that Excel keeps beside an open one.
    files = sorted(file for file in files if file == path or not file.name.startswith((".", "~$")))
    for file in files:
        check_file(file)
    return list(map(str, files))
