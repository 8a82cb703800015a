"""The run store: a folder of plain files that is the truth about what has been trained."""

import time
import uuid
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from filelock import FileLock, Timeout

from search_spaces.config import StoredSettings
from search_spaces.errors import InputError, unknown
from trainables.documents import Document
from trainables.files import atomically, file_digest, read_json, remove, write_json
from trainables.training.model_file import MODEL_FILE
from trainables.worker.epoch_file import EPOCHS
from trainables.worker.results import EVALUATIONS, MODEL, RECORD, Evaluation
from tuner.store.derived import Derived
from tuner.store.migrations.from_format_1 import migrated_study
from tuner.store.records import FORMAT, Failure, Proposals, Provenance, RunRecord, StoreHeader, StudyRecord

if TYPE_CHECKING:
    import pandas as pd

ERRORS_OF_DAMAGE = (OSError, ValueError, KeyError, TypeError)
# In a model's folder, it says that the model goes once no study wants it. Without it, it is kept for good.
TEMPORARY = "kept-as-best-of"

Typed = TypeVar("Typed", bound=Document)


class Store:
    def __init__(self, root: Path) -> None:
        self.shown, self.root = root, root.expanduser().resolve()
        self.derived = Derived(self.root)
        self.staging = self.root / "staging"
        self.set_aside_folder = self.root / "set-aside"
        self.data_frames = self.root / "data-frames"
        self._header = self.root / "store.json"
        if self.root.exists() and not self.root.is_dir():
            raise InputError(f"The store {root} is a file; --out takes a folder.")
        read_document(self._header, StoreHeader)

    @classmethod
    def existing(
        cls, root: Path, hint: str = " Run a study first, or name its folder with --out."
    ) -> "Store":
        store = cls(root)
        if not store._header.exists():
            raise InputError(f"{root} holds no run store.{hint}")
        return store

    @property
    def id(self) -> str:
        return read_json(self._header)["id"]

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
            self._migrate()
            for pattern in (
                ".draft-*",
                "*/.draft-*",
                "runs/*/.draft-*",
                "runs/*/*/.draft-*",
                "cache/*/.draft-*",
                "staging/*/.draft-*",
            ):
                for draft in self.root.glob(pattern):
                    remove(draft)
            yield
        finally:
            lock.release()

    def _migrate(self) -> None:
        """Each file is replaced whole and says its own format, so a kill at any point loses nothing."""
        header = read_document(self._header, StoreHeader)
        # The header goes first, so that an earlier version refuses the store from then on.
        if header is None or header.format < FORMAT:
            fields = header.as_json() if header else {"id": uuid.uuid4().hex[:12]}
            write_json(self._header, fields | {"format": FORMAT})
        for file in self.root.glob("studies/*.json"):
            written = _read_versioned(file, FORMAT)
            if written and written["format"] < FORMAT and (study := self.study(file.stem)):
                write_json(file, study.as_json())

    def run_folder(self, key: str) -> Path:
        return self.root / "runs" / key

    def record(self, key: str) -> RunRecord | None:
        """None for a run that is missing or damaged."""
        return read_document(self.run_folder(key) / RECORD, RunRecord)

    def records(self) -> Iterator[RunRecord]:
        return filter(None, map(self.record, self.run_keys()))

    def run_keys(self) -> list[str]:
        return sorted(folder.name for folder in self.root.glob("runs/[!.]*"))

    def row_hashes(self) -> list[str]:
        return [file.stem for file in self.root.glob("rows/*.json")]

    def searches(self) -> list[str]:
        return [file.stem for file in self.root.glob("searches/*.json")]

    def predictions_file(self, key: str, rows_hash: str) -> Path:
        return self.run_folder(key) / EVALUATIONS / f"{rows_hash}.jsonl"

    def evaluation(self, key: str, rows_hash: str) -> Evaluation | None:
        """None for one that is missing or damaged."""
        predictions = self.predictions_file(key, rows_hash)
        try:
            summary = Evaluation.model_validate(read_json(predictions.with_suffix(".json")))
            return summary if summary.predictions_sha256 == file_digest(predictions) else None
        except ERRORS_OF_DAMAGE:
            return None

    def metrics(self, key: str, rows_hash: str) -> dict[str, float] | None:
        return found.metrics if (found := self.evaluation(key, rows_hash)) else None

    def evaluated_on(self, key: str) -> list[str]:
        return sorted(file.stem for file in (self.run_folder(key) / EVALUATIONS).glob("*.json"))

    def epochs_file(self, key: str) -> Path | None:
        """None for one that is missing or damaged."""
        try:
            with zipfile.ZipFile(file := self.run_folder(key) / EPOCHS) as archive:
                return None if archive.testzip() else file
        except (*ERRORS_OF_DAMAGE, EOFError, zipfile.BadZipFile, zlib.error):
            return None

    def model(self, key: str) -> Path | None:
        folder = self.run_folder(key) / MODEL
        return folder if (folder / MODEL_FILE).exists() else None

    def is_temporary(self, key: str) -> bool:
        return bool(self.model(key)) and (self.run_folder(key) / MODEL / TEMPORARY).exists()

    def keep_for_good(self, key: str) -> None:
        (self.run_folder(key) / MODEL / TEMPORARY).unlink(missing_ok=True)

    def remove_model(self, key: str) -> None:
        # This file goes first, so that what a kill leaves is no model.
        (self.run_folder(key) / MODEL / MODEL_FILE).unlink()
        remove(self.run_folder(key) / MODEL)

    def add_run(
        self, key: str, fetch: Callable[[Path], None], provenance: Provenance, is_temporary: bool = False
    ) -> Path | None:
        """`fetch` writes a trial's result to a folder. Returns where an earlier run was set aside."""
        earlier = None
        with atomically(self.run_folder(key)) as draft:
            fetch(draft)
            record = {"format": FORMAT, "key": key, "finished": time.time(), **provenance.as_json()}
            write_json(draft / RECORD, record | read_json(draft / RECORD))
            if is_temporary and (draft / MODEL).is_dir():
                (draft / MODEL / TEMPORARY).touch()
            if self.run_folder(key).exists():
                earlier = self.set_aside(key, "replaced")
        self._failure_file(key).unlink(missing_ok=True)
        return earlier

    def add_evaluations(self, key: str, fetch: Callable[[Path], None]) -> None:
        fetched = self.derived.cache / "scored" / key
        remove(fetched)
        fetch(fetched)
        # The predictions go first: an evaluation counts once its summary vouches for them.
        for file in sorted((fetched / EVALUATIONS).iterdir(), key=lambda file: file.suffix != ".jsonl"):
            file.replace(self.run_folder(key) / EVALUATIONS / file.name)
        remove(fetched)
        self._failure_file(key).unlink(missing_ok=True)

    def set_aside(self, key: str, reason: str, only_model: bool = False) -> Path:
        target = self.set_aside_folder / f"{key}-{reason}-{time.time_ns()}"
        target.parent.mkdir(exist_ok=True)
        return (self.run_folder(key) / MODEL if only_model else self.run_folder(key)).rename(target)

    def failure(self, key: str) -> str | None:
        failure = read_document(self._failure_file(key), Failure)
        return failure.error if failure else None

    def add_failure(self, key: str, error: str, traceback: str) -> None:
        write_json(
            self._failure_file(key), Failure(format=FORMAT, error=error, traceback=traceback).as_json()
        )
        self.failure_log(key).write_text(traceback or f"{error}\n", "utf-8", "backslashreplace")

    def failure_log(self, key: str) -> Path:
        """The traceback again, for a person to read."""
        return self.derived.log_file(f"failed-{key}")

    def rows(self, rows_hash: str) -> "pd.DataFrame | None":
        """An evaluation set's text and conditions, or None if they are missing or damaged."""
        import pandas as pd

        saved = _read_versioned(self.root / "rows" / f"{rows_hash}.json", FORMAT)
        return pd.DataFrame(saved["rows"]) if saved and "rows" in saved else None

    def add_rows(self, rows_hash: str, rows: "pd.DataFrame") -> None:
        write_json(
            self.root / "rows" / f"{rows_hash}.json", {"format": FORMAT, "rows": rows.to_dict("records")}
        )

    def study(self, name: str) -> StudyRecord | None:
        if not (written := _read_versioned(self.study_file(name), FORMAT)):
            return None
        try:
            if written["format"] == 1:
                written = migrated_study(written, lambda key: bool(self.model(key)))
            # Its name makes paths, so it is that of its file, even in a copy or in a store from elsewhere.
            return StudyRecord.model_validate(written | {"name": name})
        except ERRORS_OF_DAMAGE:
            return None

    def study_file(self, name: str) -> Path:
        return self.root / "studies" / f"{name}.json"

    def studies(self) -> list[StudyRecord]:
        found = filter(None, (self.study(file.stem) for file in self.root.glob("studies/*.json")))
        return sorted(found, key=lambda study: study.updated)

    def chosen_studies(self, names: Collection[str]) -> list[StudyRecord]:
        """With no names, all of them."""
        studies = {study.name: study for study in self.studies()}
        for name in names:
            if name not in studies:
                raise unknown("study", name, studies)
        return [studies[name] for name in names or studies]

    def save_study(self, study: StudyRecord) -> None:
        now, earlier = time.time(), self.study(study.name)
        times = {"created": earlier.created if earlier else now, "updated": now}
        write_json(self.study_file(study.name), study.as_json() | times)

    def copy_study(self, study: StudyRecord, name: str) -> None:
        """With its times as they are."""
        write_json(self.study_file(name), study.as_json() | {"name": name})

    def proposals(self, search: str) -> list[StoredSettings]:
        saved = read_document(self.root / "searches" / f"{search}.json", Proposals)
        return saved.proposals if saved else []

    def add_proposals(self, search: str, proposals: list[StoredSettings]) -> None:
        saved = Proposals(format=FORMAT, proposals=self.proposals(search) + proposals)
        write_json(self.root / "searches" / f"{search}.json", saved.as_json())

    def _failure_file(self, key: str) -> Path:
        return self.root / "failures" / f"{key}.json"


def read_document(path: Path, kind: type[Typed], newest: int = FORMAT) -> Typed | None:
    """None for one that is missing or damaged. One from a newer version is refused."""
    try:
        return kind.model_validate(_read_versioned(path, newest))
    except ValueError:
        return None


def _read_versioned(path: Path, newest: int) -> dict[str, Any] | None:
    try:
        document = read_json(path)
        newer = document["format"] > newest
    except ERRORS_OF_DAMAGE:
        return None
    if newer:
        raise InputError(
            f"{path} has format {document['format']}, from a newer debias-tune; this one reads {newest}."
        )
    return document
