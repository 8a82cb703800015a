"""Hashes and all-or-nothing writes."""

import hashlib
import json
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def sqlite_uri(database: Path) -> str:
    return "sqlite:///" + database.as_posix().replace("%", "%25").replace("?", "%3F")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: Any) -> None:
    with atomically(path) as draft:
        draft.write_text(json.dumps(value, indent=1), encoding="utf-8")


def json_lines(records: list[Any]) -> str:
    return "".join(json.dumps(record) + "\n" for record in records)


def read_json_lines(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_bytes().splitlines()]


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Gives a draft path for a file or a new folder, which becomes `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".draft-{uuid.uuid4().hex}")
    try:
        yield draft
        for written in draft.rglob("*") if draft.is_dir() else [draft]:
            if written.is_file():
                with written.open("rb+") as file:
                    os.fsync(file.fileno())
        try:
            draft.replace(path)
        except OSError:
            # Folders are named after their content, so another process wrote the same one.
            if not (draft.is_dir() and path.is_dir()):
                raise
    finally:
        remove(draft)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
