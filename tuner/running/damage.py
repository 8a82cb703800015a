"""Moves damaged records and kept models out of the way, so that their runs are trained again."""

from collections.abc import Iterable
from pathlib import Path

from tuner.listener import Listener
from tuner.planning.work import Work
from tuner.store.store import Store


def set_aside_damaged(work: Iterable[Work], store: Store, listener: Listener) -> bool:
    """Says whether there were any."""
    found = False
    for each in work:
        model = store.model(each.key)
        if store.run_folder(each.key).exists() and store.record(each.key) is None:
            part, target = "record", store.set_aside(each.key, "damaged")
        elif model and not all(map(_opens, model.glob("*.safetensors"))):
            part, target = "kept model", store.set_aside(each.key, "damaged", only_model=True)
        else:
            continue
        listener.warn(
            f"The {part} of {each.run.label} is damaged. It is set aside in {target}, and retrained."
        )
        found = True
    return found


def _opens(weights: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy"):
            return True
    except (SafetensorError, OSError):
        return False
