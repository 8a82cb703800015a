"""The driver's handle on the MLflow mirror.

MLflow takes many seconds to import and to create its database, simultaneous creators break that database,
and a server may hang. So one helper process writes the mirror while training goes on, and its failure is
only ever a warning.
"""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Self
from urllib.parse import urlsplit

from trainables.files import digest
from tuner.listener import Listener
from tuner.passwords import without_passwords
from tuner.shadowing import ROOT
from tuner.store.outcome import Outcome
from tuner.store.records import StudyRecord
from tuner.store.store import Store

NO_TELEMETRY = {"MLFLOW_DISABLE_TELEMETRY": "true", "DO_NOT_TRACK": "true"}
# A user's own settings win over these.
SHORT_WAITS = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "30"}
SECONDS_TO_STOP, SECONDS_TO_WRITE = 4, 20
DATABASES = ("", "file", "sqlite", "postgresql", "mysql", "mssql")


def remote_uri() -> str | None:
    return os.environ.get("MLFLOW_TRACKING_URI") or None


def on_a_server() -> bool:
    """A server, such as `databricks` or `azureml://…`, keeps artifacts and has a UI. A database does not."""
    uri = remote_uri() or ""
    return uri == "databricks" or urlsplit(uri).scheme.partition("+")[0] not in DATABASES


def named_experiment() -> str | None:
    """Databricks wants an absolute path, which a system's name is not."""
    return os.environ.get("MLFLOW_EXPERIMENT_NAME") or None


def mlflow_environment() -> dict[str, str]:
    return NO_TELEMETRY | SHORT_WAITS | dict(os.environ)


class Mirror:
    def __init__(self, store: Store, listener: Listener) -> None:
        self.store, self.derived, self.listener = store, store.derived, listener
        self._set_aside = self.derived.earlier_mirrors()
        self._writer: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._writer and self._writer.poll() is None:
            self._writer.terminate()
            with suppress(subprocess.TimeoutExpired):
                self._writer.wait(SECONDS_TO_STOP)
            self._writer.kill()
            self._writer.wait()

    def start(self) -> None:
        if self._writer:
            return
        if not remote_uri() and not self.derived.mlflow_database.exists():
            self.derived.forget_mirrored()
        environment = mlflow_environment()
        environment["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT), os.environ.get("PYTHONPATH")]))
        with self.derived.log_file("mlflow").open("w") as log:
            self._writer = subprocess.Popen(
                [sys.executable, "-P", "-m", "tuner.tracking.mirror_writer", str(self.store.root)],
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                env=environment,
                bufsize=0,
                # Ctrl-C reaches the driver alone, which lets the writer finish the run in hand.
                start_new_session=True,
            )

    def add_run(self, study: str, key: str) -> None:
        self._send({"study": study, "key": key}, wait=False)

    @contextmanager
    def finishing(self, study: StudyRecord) -> Iterator[None]:
        """The study is written during the block, and awaited after it."""
        if not self._writer and self.has(study):
            yield
            return
        self.start()
        is_sent = self._send({"study": study.name}, wait=False)
        yield
        self.write([study], is_sent)

    def has(self, study: StudyRecord) -> bool:
        """Whether a receipt says that the study's mirror is up to date."""
        exists = remote_uri() or self.derived.mlflow_database.exists()
        return bool(
            exists and self.derived.experiment_of(study.name) and self.derived.is_mirrored(self._state(study))
        )

    def write(self, studies: list[StudyRecord], are_sent: bool = False) -> bool:
        self.start()
        assert self._writer and self._writer.stdin
        self.listener.say("Updating MLflow…")
        with (
            self.listener.awaiting(without_passwords(f"the tracking server {remote_uri()}"))
            if on_a_server()
            else self.listener.awaiting("MLflow", SECONDS_TO_WRITE)
        ):
            for study in [] if are_sent else studies:
                self._send({"study": study.name}, wait=True)
            self._writer.stdin.close()
            self._writer.wait()
        for folder in self.derived.earlier_mirrors() - self._set_aside:
            self.listener.warn(
                "MLflow's database was made in another folder or by another version of MLflow, so it is "
                f"rebuilt from the store. The earlier one, with any notes of your own, is in {folder}."
            )
        if self._writer.returncode:
            log = self.derived.log_file("mlflow").read_text(errors="replace")
            lines = log.splitlines() or ["no reason given"]
            self.listener.warn(
                f"MLflow was not updated ({lines[-1][:200]}). The results are safe in the store; "
                "`debias-tune sync` fills the mirror later."
            )
            return False
        for study in studies:
            self.derived.note_mirrored(self._state(study), study.name)
        return True

    def _send(self, message: dict[str, str], wait: bool) -> bool:
        assert self._writer and self._writer.stdin
        # If the writer has died or lags far behind, training goes on: `write` reports it, or catches up.
        with suppress(OSError):
            os.set_blocking(self._writer.stdin.fileno(), wait)
            return bool(self._writer.stdin.write(json.dumps(message).encode() + b"\n"))
        return False

    def _state(self, study: StudyRecord) -> str:
        runs = [
            (run.slot.key, run.status, run.record and run.record.finished)
            for run in Outcome(self.store, study).runs
        ]
        judged_by = [
            study.question.reference,
            study.question.margin,
            study.verdicts.own_figures,
            [metric.name for metric in study.metrics],
        ]
        return digest(
            [
                str(self.store.root),
                version("mlflow"),
                remote_uri(),
                named_experiment(),
                study.name,
                judged_by,
                runs,
            ]
        )
