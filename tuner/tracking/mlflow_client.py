"""Opens MLflow, and finds or makes runs by a tag, so that writing twice makes no duplicate."""

import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from mlflow import MlflowClient
from mlflow.entities import Metric, Param, RunTag

from trainables.files import atomically, digest, sqlite_uri
from tuner.store.store import Store
from tuner.tracking.mirror import on_a_server, remote_uri

KEY_TAG, STATE_TAG = "debias_tune.key", "debias_tune.state"
LONGEST_NAME = 200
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


def safe_name(name: str) -> str:
    """MLflow refuses most punctuation. A changed name gets a hash, so that two never become one."""
    safe = re.sub(r"[^\w -]", "_", name)[:LONGEST_NAME]
    return name if safe == name else f"{safe}_{digest(name)[:4]}"


class Experiment:
    def __init__(self, client: MlflowClient, store: Store, name: str) -> None:
        self.client = client
        found = client.get_experiment_by_name(name)
        if found and found.lifecycle_stage == "deleted":
            # Its name cannot be used again.
            client.restore_experiment(found.experiment_id)
        artifacts = None if on_a_server() else store.derived.mlflow_artifacts.as_uri()
        self.id = found.experiment_id if found else client.create_experiment(name, artifacts, FOR_TRAINING)
        # By key: the run's id, the state that it was last written in, and whether it has parameters.
        self._runs: dict[str, tuple[str, str | None, bool]] = {}
        token = None
        while True:
            page = client.search_runs([self.id], max_results=1000, page_token=token)
            for run in page:
                if key := run.data.tags.get(KEY_TAG):
                    self._runs[key] = (run.info.run_id, run.data.tags.get(STATE_TAG), bool(run.data.params))
                    if run.info.status == "RUNNING":
                        client.set_terminated(run.info.run_id)
            if not (token := page.token):
                break

    def run_id(self, key: str, name: str, tags: Mapping[str, str], params: Mapping[str, Any]) -> str:
        if key not in self._runs:
            run_id = self.client.create_run(
                self.id, tags={KEY_TAG: key, **tags}, run_name=name[:LONGEST_NAME]
            ).info.run_id
            self.client.set_terminated(run_id)
            self._runs[key] = (run_id, None, False)
        run_id, state, has_params = self._runs[key]
        # Parameters cannot change, so those of the first study to reach a run stay.
        if not has_params:
            self.client.log_batch(
                run_id, params=[Param(safe_name(name), str(value)) for name, value in params.items()]
            )
            self._runs[key] = (run_id, state, True)
        return run_id

    def is_current(self, key: str, state: Any) -> bool:
        return key in self._runs and self._runs[key][1] == digest(state)

    @contextmanager
    def updating(
        self, key: str, state: Any, metrics: Sequence[tuple[str, float, int]], seconds: float
    ) -> Iterator[Path]:
        """Gives a folder for artifacts. The state is written last, so a write that was cut off is redone."""
        run_id = self._runs[key][0]
        with tempfile.TemporaryDirectory() as folder:
            yield Path(folder)
            if any(Path(folder).iterdir()):
                self.client.log_artifacts(run_id, folder)
        # With a fixed time, MLflow knows a value that it has already.
        logged = [Metric(safe_name(name), value, int(seconds * 1000), step) for name, value, step in metrics]
        self.client.log_batch(run_id, metrics=logged)
        self.client.log_batch(run_id, tags=[RunTag(STATE_TAG, digest(state))])
        self._runs[key] = (run_id, digest(state), True)
