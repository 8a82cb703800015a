"""The run store: a folder of plain files that is the truth about what has been trained."""

import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from search_spaces.errors import InputError
from trainables.files import atomically, file_digest, read_json, remove, write_json
from trainables.job import EVALUATIONS, MODEL, MODEL_CARD, RECORD

FORMAT = 1
DEFAULT_ROOT = Path("runs")
RECORD_FIELDS = {"key", "point", "config", "seed", "finished", "decided_by", "environment", "diagnostics"}
RECORD_FIELDS |= {"history", "steps", "train_examples", "train_seconds", "best_epoch"}
STUDY_FIELDS = {"name", "points", "evaluations", "seeds", "created", "updated"}
ERRORS_OF_DAMAGE = (OSError, ValueError, KeyError, TypeError)

Document = dict[str, Any]


class Store:
    def __init__(self, root: Path) -> None:
        self.shown, self.root = root, root.expanduser().resolve()
        self.cache = self.root / "cache"
        self._card = self.root / "store.json"
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"The store {root} is a file; --out takes a folder.")
        read_document(self._card, {"id"})

    @classmethod
    def existing(cls, root: Path) -> "Store":
        store = cls(root)
        if not store._card.exists():
            raise InputError(f"{root} holds no run store. Run a study first, or name its folder with --out.")
        return store

    @property
    def id(self) -> str:
        return read_json(self._card)["id"]

    @contextmanager
    def locked(self, on_waiting: Callable[[], None]) -> Iterator[None]:
        """One command trains in a store at a time. The system frees the lock when its process dies."""
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            lock = FileLock(self.root / "store.lock")
            lock.acquire(timeout=0)
        except Timeout:
            on_waiting()
            lock.acquire()
        except OSError as error:
            raise InputError(f"The store {self.shown} cannot be written: {error.strerror}.") from None
        try:
            if read_document(self._card, {"id"}) is None:
                write_json(self._card, {"format": FORMAT, "id": uuid.uuid4().hex[:12]})
            for pattern in ("runs/.draft-*", "cache/*/.draft-*", "staging/*/.draft-*"):
                for draft in self.root.glob(pattern):
                    remove(draft)
            yield
        finally:
            lock.release()

    def run_folder(self, key: str) -> Path:
        return self.root / "runs" / key

    def record(self, key: str) -> Document | None:
        """None for a run that is missing or damaged."""
        return read_document(self.run_folder(key) / RECORD, RECORD_FIELDS)

    def records(self) -> Iterator[Document]:
        return filter(None, (self.record(folder.name) for folder in self.root.glob("runs/[!.]*")))

    def predictions_file(self, key: str, rows_hash: str) -> Path:
        return self.run_folder(key) / EVALUATIONS / f"{rows_hash}.jsonl"

    def metrics(self, key: str, rows_hash: str) -> dict[str, float] | None:
        """None for an evaluation that is missing or damaged."""
        predictions = self.predictions_file(key, rows_hash)
        try:
            summary = read_json(predictions.with_suffix(".json"))
            return summary["metrics"] if summary["predictions_sha256"] == file_digest(predictions) else None
        except ERRORS_OF_DAMAGE:
            return None

    def evaluated_on(self, key: str) -> list[str]:
        return sorted(file.stem for file in (self.run_folder(key) / EVALUATIONS).glob("*.json"))

    def model(self, key: str) -> Path | None:
        folder = self.run_folder(key) / MODEL
        return folder if (folder / MODEL_CARD).exists() else None

    def add_run(self, key: str, fetch: Callable[[Path], None], provenance: Document) -> None:
        """`fetch` writes a trial's result to a folder. It replaces any earlier run with this key."""
        with atomically(self.run_folder(key)) as draft:
            fetch(draft)
            record = {"format": FORMAT, "key": key, "finished": time.time(), **provenance}
            write_json(draft / RECORD, record | read_json(draft / RECORD))
            if self.run_folder(key).exists():
                self.set_aside(key, "replaced")
        self._failure_file(key).unlink(missing_ok=True)

    def add_evaluations(self, key: str, fetch: Callable[[Path], None]) -> None:
        fetched = self.cache / "scored" / key
        remove(fetched)
        fetch(fetched)
        # The predictions go first: an evaluation counts once its summary vouches for them.
        for file in sorted((fetched / EVALUATIONS).iterdir(), key=lambda file: file.suffix != ".jsonl"):
            file.replace(self.run_folder(key) / EVALUATIONS / file.name)
        remove(fetched)
        self._failure_file(key).unlink(missing_ok=True)

    def set_aside(self, key: str, reason: str, part: str = "") -> Path:
        target = self.root / "set-aside" / f"{key}-{reason}-{time.time_ns()}"
        target.parent.mkdir(exist_ok=True)
        return (self.run_folder(key) / part).rename(target)

    def failure(self, key: str) -> str | None:
        failure = read_document(self._failure_file(key), {"error"})
        return failure["error"] if failure else None

    def add_failure(self, key: str, error: str, traceback: str) -> None:
        write_json(self._failure_file(key), {"format": FORMAT, "error": error, "traceback": traceback})

    def rows(self, rows_hash: str) -> list[Document] | None:
        """An evaluation set's text and conditions, or None if they are missing or damaged."""
        saved = read_document(self.root / "rows" / f"{rows_hash}.json", {"rows"})
        return saved["rows"] if saved else None

    def add_rows(self, rows_hash: str, rows: list[Any]) -> None:
        write_json(self.root / "rows" / f"{rows_hash}.json", {"format": FORMAT, "rows": rows})

    def study(self, name: str) -> Document | None:
        return read_document(self.root / "studies" / f"{name}.json", STUDY_FIELDS)

    def studies(self) -> list[Document]:
        found = filter(None, (self.study(file.stem) for file in self.root.glob("studies/*.json")))
        return sorted(found, key=lambda study: study["updated"])

    def save_study(self, study: Document) -> None:
        now = time.time()
        times = {"created": (self.study(study["name"]) or {}).get("created", now), "updated": now}
        write_json(self.root / "studies" / f"{study['name']}.json", {"format": FORMAT, **study, **times})

    def proposals(self, search: str) -> list[Document]:
        saved = read_document(self.root / "searches" / f"{search}.json", {"proposals"})
        return saved["proposals"] if saved else []

    def save_proposals(self, search: str, proposals: list[Document]) -> None:
        write_json(self.root / "searches" / f"{search}.json", {"format": FORMAT, "proposals": proposals})

    def log_file(self, name: str) -> Path:
        (self.root / "logs").mkdir(exist_ok=True)
        return self.root / "logs" / f"{name}.log"

    def _failure_file(self, key: str) -> Path:
        return self.root / "failures" / f"{key}.json"


def read_document(path: Path, fields: set[str], newest: int = FORMAT) -> Document | None:
    """None for one that is missing or damaged. One from a newer version is refused."""
    try:
        document = read_json(path)
        newer = document["format"] > newest
    except ERRORS_OF_DAMAGE:
        return None
    if newer:
        raise InputError(
            f"{path} has format {document['format']}, from a newer debias-tune; this one reads {newest}."
        )
    return document if fields <= document.keys() else None
