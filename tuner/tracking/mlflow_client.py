"""Opens MLflow, and finds or makes runs by a tag, so that writing twice makes no duplicate."""

import json
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, Run, RunTag, ViewType
from mlflow.exceptions import MlflowException

from trainables.files import atomically, digest, sqlite_uri
from tuner.store.store import Store
from tuner.tracking.mirror import on_a_server, remote_uri

KEY_TAG, STATE_TAG, PARENT_TAG = "debias_tune.key", "debias_tune.state", "mlflow.parentRunId"
LONGEST_NAME, LONGEST_TAG = 200, 5_000
# Columns that the UI cannot hide. That of dates is narrowed to the tick that starts it.
RUN_NAME, DATE = "attributes.`Run Name`", "runDateAndNestInfo"
PIXELS_A_LETTER, PADDING, WIDTH_OF_A_TAG, WIDTH_OF_A_TICK = 6.6, 20, 260, 40
# Without it, the UI opens on its pages for generative applications.
FOR_TRAINING = {"mlflow.experimentKind": "custom_model_development"}


def open_client(store: Store) -> MlflowClient:
    if uri := remote_uri():
        return MlflowClient(uri)
    if not store.derived.mlflow_database.exists():
        # Made aside, because a database whose creation was cut off can never be opened.
        with tempfile.TemporaryDirectory() as scratch, atomically(store.derived.mlflow_database) as draft:
            MlflowClient(sqlite_uri(Path(scratch, "new.db"))).search_experiments()
            shutil.copyfile(Path(scratch, "new.db"), draft)
    return MlflowClient(sqlite_uri(store.derived.mlflow_database))


def is_from_elsewhere(store: Store) -> bool:
    """Whether the store's database has another version's schema, or paths of where the store once was."""
    derived = store.derived
    if remote_uri() or not derived.mlflow_database.exists():
        return False
    try:
        # MLflow keeps a connection for each URI, and this one must not serve a rebuilt database.
        client = MlflowClient(f"{sqlite_uri(derived.mlflow_database)}?timeout=20")
    except MlflowException as error:
        if "database schema" not in str(error):
            raise
        return True
    places = {experiment.artifact_location for experiment in client.search_experiments(ViewType.ALL)}
    ours = {
        place
        for place in places
        if place.startswith("file:") and place.endswith(f"/{derived.mlflow_artifacts.name}")
    }
    return bool(ours - {derived.mlflow_artifacts.as_uri()})


def safe_name(name: str) -> str:
    """MLflow refuses most punctuation. A changed name gets a hash, so that two never become one."""
    safe = re.sub(r"[^\w -]", "_", name)[:LONGEST_NAME]
    return name if safe == name else f"{safe}_{digest(name)[:4]}"


@dataclass
class _Known:
    id: str
    # That in which it was last written.
    state: str | None = None
    has_params: bool = False
    parent: str | None = None
    is_deleted: bool = False


class Experiment:
    def __init__(self, client: MlflowClient, store: Store, name: str) -> None:
        self.client = client
        found = client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "deleted":
            # Its name cannot be used again.
            client.restore_experiment(found.experiment_id)
        artifacts = None if on_a_server() else store.derived.mlflow_artifacts.as_uri()
        self.id = found.experiment_id if found else client.create_experiment(name, artifacts, FOR_TRAINING)
        self._runs: dict[str, _Known] = {}
        # Those that are not deleted come first, so that a deleted twin of one stays deleted.
        for run in sorted(self._every_run(), key=lambda run: run.info.lifecycle_stage == "deleted"):
            key, is_deleted = run.data.tags.get(KEY_TAG), run.info.lifecycle_stage == "deleted"
            if key in self._runs and not is_deleted:
                # Restoring an experiment brings back every run that it ever had.
                client.delete_run(run.info.run_id)
            elif key and key not in self._runs:
                tags = run.data.tags
                self._runs[key] = _Known(
                    run.info.run_id,
                    tags.get(STATE_TAG),
                    bool(run.data.params),
                    tags.get(PARENT_TAG),
                    is_deleted,
                )
                if run.info.status == "RUNNING" and not is_deleted:
                    client.set_terminated(run.info.run_id)

    def run_id(self, key: str, name: str, tags: Mapping[str, str], params: Mapping[str, Any]) -> str:
        """Makes the run, or brings it back and under its parent."""
        if key not in self._runs:
            run = self.client.create_run(self.id, tags={KEY_TAG: key, **tags}, run_name=name[:LONGEST_NAME])
            self.client.set_terminated(run.info.run_id)
            self._runs[key] = _Known(run.info.run_id, parent=tags.get(PARENT_TAG))
        known = self._runs[key]
        if known.is_deleted:
            self.client.restore_run(known.id)
            known.is_deleted = False
        if known.parent != tags.get(PARENT_TAG, known.parent):
            known.parent = tags[PARENT_TAG]
            self.client.set_tag(known.id, PARENT_TAG, known.parent)
        # Parameters cannot change, so those of the first study to reach a run stay.
        if not known.has_params:
            self.client.log_batch(
                known.id, params=[Param(safe_name(name), str(value)) for name, value in params.items()]
            )
            known.has_params = True
        return known.id

    def save_view(self, key: str, search: str, columns: Sequence[str]) -> None:
        """As the UI's Share button does. Columns cannot be chosen in the address itself."""
        view = {
            "searchFilter": search,
            "selectedColumns": list(columns),
            "columnOrder": [RUN_NAME, DATE, *columns],
            # At the usual width, the conditions' long names are all cut to the same start.
            "columnWidths": {DATE: WIDTH_OF_A_TICK} | {column: _width(column) for column in columns},
            "orderByKey": "tags.`mlflow.runName`",
            "orderByAsc": True,
        }
        self.client.set_experiment_tag(self.id, f"mlflow.sharedViewState.{key}", json.dumps(view))

    def is_current(self, key: str, state: Any) -> bool:
        return key in self._runs and self._runs[key].state == digest(state)

    @contextmanager
    def updating(
        self,
        key: str,
        state: Any,
        metrics: Sequence[tuple[str, float, int]],
        seconds: float,
        tags: Mapping[str, str] | None = None,
    ) -> Iterator[Path]:
        """Gives a folder for artifacts. The state is written last, so a write that was cut off is redone."""
        run_id = self._runs[key].id
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            if any(Path(folder).iterdir()):
                self.client.log_artifacts(run_id, folder)
        # With a fixed time, MLflow knows a value that it has already.
        logged = [Metric(safe_name(name), value, int(seconds * 1000), step) for name, value, step in metrics]
        self.client.log_batch(run_id, metrics=logged, tags=[RunTag(*tag) for tag in (tags or {}).items()])
        self.client.log_batch(run_id, tags=[RunTag(STATE_TAG, digest(state))])
        self._runs[key].state = digest(state)

    def _every_run(self) -> Iterator[Run]:
        token = None
        while True:
            page = self.client.search_runs(
                [self.id], run_view_type=ViewType.ALL, max_results=1000, page_token=token
            )
            yield from page
            if not (token := page.token):
                return


def _width(column: str) -> int:
    kind, name, _ = column.split("`")
    return round(PIXELS_A_LETTER * len(name) + PADDING) if kind == "metrics." else WIDTH_OF_A_TAG
