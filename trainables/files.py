"""Hashes and all-or-nothing writes."""

import hashlib
import json
import os
import shutil
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic_core import to_json

HASHED_UP_TO_BYTES = 8 << 20
SECONDS_OF_A_TICK = 2


def digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()[:20]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def file_state(path: Path) -> Any:
    """Changes with a file's content. A large file is not read: no copying tool can set its time of change."""
    state = path.stat()
    # A file that has just changed may change again within one tick of the clock.
    if state.st_size <= HASHED_UP_TO_BYTES or time.time() - state.st_ctime < SECONDS_OF_A_TICK:
        return file_digest(path)
    return [state.st_size, state.st_mtime_ns, state.st_ctime_ns, state.st_ino]


def sqlite_uri(database: Path) -> str:
    return "sqlite:///" + database.as_posix().replace("%", "%25").replace("?", "%3F")


def read_json(path: Path) -> Any:
    return json.loads(path.read_bytes())


def write_json(path: Path, value: Any) -> None:
    with atomically(path) as draft:
        draft.write_text(json.dumps(value, indent=1), encoding="utf-8")


def json_lines(records: list[Any]) -> str:
    return b"".join(to_json(record) + b"\n" for record in records).decode()


def read_json_lines(path: Path) -> list[Any]:
    return json.loads(b"[" + b",".join(path.read_bytes().splitlines()) + b"]")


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
            if not (draft.is_dir() and path.is_dir() and any(path.iterdir())):
                raise
    finally:
        remove(draft)


def follow_umask(folder: Path) -> None:
    """For a new folder's files. safetensors writes its own for their owner alone."""
    for file in folder.iterdir():
        file.chmod(folder.stat().st_mode & 0o666)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)
