"""MLflow keeps absolute paths to its artifacts, so a store that has moved has them mended."""

import sqlite3
from contextlib import closing, suppress

from tuner.store.derived import Derived


def follow_the_store(derived: Derived) -> None:
    here, folder = derived.mlflow_artifacts.as_uri(), f"/{derived.mlflow_artifacts.name}"
    if not derived.mlflow_database.exists():
        return
    # A database that cannot be opened is reported by whoever opens it next.
    with suppress(sqlite3.Error), closing(sqlite3.connect(derived.mlflow_database)) as database, database:
        for (there,) in database.execute("SELECT DISTINCT artifact_location FROM experiments").fetchall():
            if there != here and there.startswith("file:") and there.endswith(folder):
                database.execute(
                    "UPDATE experiments SET artifact_location = ? WHERE artifact_location = ?", (here, there)
                )
                database.execute(
                    "UPDATE runs SET artifact_uri = ? || substr(artifact_uri, ?) WHERE "
                    "substr(artifact_uri, 1, ?) = ?",
                    (here, len(there) + 1, len(there) + 1, f"{there}/"),
                )
