"""The parts of a store that can be made again, and so may be deleted between commands."""

import time
from pathlib import Path
from typing import Any

from trainables.files import digest, read_json, remove, write_json


class Derived:
    def __init__(self, root: Path) -> None:
        self._root = root
        self.cache = root / "cache"
        self.mlflow_database = root / "mlflow.db"
        self.mlflow_artifacts = root / "mlartifacts"
        self.mlflow_lock = root / "mlflow.lock"
        self.optuna_database = root / "optuna.db"

    def report(self, study: str) -> Path:
        return self._root / "reports" / study

    def prepared(self, name: str) -> Path:
        return self.cache / "prepared" / name

    def log_file(self, name: str) -> Path:
        (self._root / "logs").mkdir(exist_ok=True)
        return self._root / "logs" / f"{name}.log"

    def fingerprint(self, name: str) -> Any:
        """None if it is missing or damaged."""
        try:
            saved = read_json(self.fingerprint_file(name))
            return saved["value"] if saved["check"] == digest([name, saved["value"]]) else None
        except (OSError, ValueError, KeyError, TypeError):
            return None

    def add_fingerprint(self, name: str, value: Any) -> None:
        self.forget_fingerprint(name)
        write_json(self.fingerprint_file(name), {"value": value, "check": digest([name, value])})

    def forget_fingerprint(self, name: str) -> None:
        remove(self.fingerprint_file(name))

    def is_mirrored(self, state: str) -> bool:
        return (self.cache / "mirrored" / state).exists()

    def note_mirrored(self, state: str, study: str) -> None:
        write_json(self.cache / "mirrored" / state, study)

    def experiment_of(self, study: str) -> str | None:
        """Its id in MLflow."""
        return self.fingerprint(digest(["experiment", study]))

    def note_experiment(self, study: str, experiment: str) -> None:
        self.add_fingerprint(digest(["experiment", study]), experiment)

    def earlier_mirrors(self) -> set[Path]:
        return set(self._root.glob("mlflow-earlier-*"))

    def set_mirror_aside(self) -> None:
        """Outside of what `prune` deletes, since a user may have added to it."""
        self.forget_mirrored()
        (folder := self._root / f"mlflow-earlier-{time.time_ns()}").mkdir()
        for part in [*self._root.glob(f"{self.mlflow_database.name}*"), self.mlflow_artifacts]:
            if part.exists():
                part.rename(folder / part.name)

    def forget_mirrored(self) -> None:
        remove(self.cache / "mirrored")

    def fingerprint_file(self, name: str) -> Path:
        return self.cache / "fingerprints" / f"{name}.json"
