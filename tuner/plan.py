"""Which of a study's runs the store lacks."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from search_spaces import TrainingConfig
from trainables.job import MODEL
from tuner.grid import Point
from tuner.inputs import Inputs
from tuner.store import Store


@dataclass(frozen=True)
class Work:
    key: str
    variant: str
    config: TrainingConfig
    seed: int
    # Without it, the run's kept model is scored.
    train: bool
    # By the hash of their rows.
    evaluations: tuple[str, ...]

    @property
    def label(self) -> str:
        return f"{self.variant}, seed {self.seed}"


def missing_work(
    points: Iterable[Point], seeds: Sequence[int], inputs: Inputs, need_models: bool
) -> list[Work]:
    store, wanted = inputs.store, list(dict.fromkeys(inputs.data["evaluations"].values()))
    work: dict[str, Work] = {}
    for point in points:
        for seed, key in zip(seeds, inputs.run_keys(point.config, seeds), strict=True):
            recorded = store.record(key) is not None
            lacking = [rows for rows in wanted if not recorded or store.metrics(key, rows) is None]
            train = not (recorded and store.model(key))
            if key in work or not (lacking or (train and need_models)):
                continue
            if train:
                # A retrained run is scored on its earlier sets too, so all its figures are of one model.
                earlier = [rows for rows in store.evaluated_on(key) if rows in wanted or store.rows(rows)]
                lacking = list(dict.fromkeys([*wanted, *earlier]))
            work[key] = Work(key, point.variant, point.config, seed, train, tuple(lacking))
    return list(work.values())


def set_aside_damaged(work: Iterable[Work], store: Store, warn: Callable[[str], None]) -> bool:
    """Moves damaged records and kept models out of the way. Says whether there were any."""
    found = False
    for run in work:
        model = store.model(run.key)
        if store.run_folder(run.key).exists() and store.record(run.key) is None:
            part, target = "record", store.set_aside(run.key, "damaged")
        elif model and not all(map(_opens, model.glob("*.safetensors"))):
            part, target = "kept model", store.set_aside(run.key, "damaged", MODEL)
        else:
            continue
        warn(f"The {part} of {run.label} is damaged. It is set aside in {target}, and the run is retrained.")
        found = True
    return found


def _opens(weights: Path) -> bool:
    from safetensors import SafetensorError, safe_open

    try:
        with safe_open(weights, "numpy"):
            return True
    except (SafetensorError, OSError):
        return False
