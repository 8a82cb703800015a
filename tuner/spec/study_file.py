"""Joins the options that were given to those of a TOML file."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from search_spaces.errors import InputError
from search_spaces.validation import validated
from tuner.spec.options import StudyOptions


def build_options(command: str, given: Mapping[str, object]) -> StudyOptions:
    """`given` overrides its `study` file; tables such as `set` are merged entry by entry."""
    taken = {name for name, _, _ in StudyOptions.flags(command)}
    for name, _, flag in StudyOptions.flags():
        if name in given and name not in taken:
            raise InputError(f"The option {name} is for {' and '.join(flag.only)}, not for {command}.")
    options = validated(StudyOptions, given, "option")
    # One file may serve several commands, so it may hold the others' keys.
    filed = _read(options.study) if options.study else {}
    values = {name: value for name, value in filed.items() if name in taken}
    for name, value in options.model_dump(exclude_unset=True).items():
        values[name] = values[name] | value if isinstance(value, dict) and name in values else value
    return validated(StudyOptions, values, "option")


def folder_to_run_in(given: Mapping[str, object]) -> Path:
    folder = Path(str(given.get("directory") or ".")).expanduser()
    if not folder.is_dir():
        raise InputError(f"The folder {folder}, which --directory names, does not exist.")
    return folder


def _read(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"The study file {path} cannot be read: {error}") from None
    try:
        options = validated(
            StudyOptions, {key.replace("-", "_"): value for key, value in written.items()}, "key"
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    if options.study or options.directory:
        raise InputError(f"{path}: a study file cannot name another, or a directory to run in.")
    values = options.model_dump(exclude_unset=True)

    def beside_file(name: Any) -> Any:
        """A study in git names its files from its own folder. Any other name is left as it is."""
        return str(path.parent / name) if (path.parent / name).exists() else name

    if options.data:
        values["data"] = beside_file(options.data)

    def added_beside_file(typed: str) -> str:
        kind, _, what = typed.partition(":")
        return (
            f"{kind}:{path.parent / Path(what).expanduser() if kind == 'predictions' else beside_file(what)}"
        )

    return values | {
        "add": {
            name: added_beside_file(typed) if ":" in typed else typed for name, typed in options.add.items()
        },
        "model": [beside_file(name) for name in options.model],
        "eval": {
            name: beside_file(file) if _may_be_on_the_hub(file) else path.parent / file
            for name, file in options.eval.items()
        },
    }


def _may_be_on_the_hub(file: Path) -> bool:
    from trainables.data.formats.hub import looks_like_hub_name

    return looks_like_hub_name(str(file))
