"""The address at which MLflow's UI shows a study's variants, with their metrics as columns."""

from urllib.parse import urlencode

from trainables.files import digest
from tuner.passwords import without_passwords
from tuner.store.store import Store
from tuner.tracking.mirror import on_a_server, remote_uri

HOST, PORT = "127.0.0.1", 5000


def view_key(store: Store, study: str) -> str:
    """Names the study's tag, and its saved view. Two stores on one server may have a study of one name."""
    return digest([store.id, study])[:10]


def link_to(store: Store, study: str, port: int = PORT) -> str | None:
    """None for a study that is not mirrored yet, or a server whose UI is somewhere unknown."""
    experiment, uri = store.derived.experiment_of(study), remote_uri() or ""
    if experiment is None or (on_a_server() and not uri.startswith("http")):
        return None
    server = without_passwords(uri).rstrip("/") if on_a_server() else f"http://{HOST}:{port}"
    query = urlencode({"workflowType": "machine_learning", "viewStateShareKey": view_key(store, study)})
    return f"{server}/#/experiments/{experiment}/runs?{query}"
