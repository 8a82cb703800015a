"""What takes a store's disk, and what may go. A run's record and predictions never do."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from search_spaces.errors import unknown
from trainables.worker.results import MODEL
from tuner.store.records import StudyRecord
from tuner.store.store import Store


@dataclass(frozen=True)
class Prunable:
    what: str
    path: Path
    size: int
    # Of a model.
    key: str | None = None


def size_of(path: Path) -> int:
    return sum(file.lstat().st_size for file in path.rglob("*") if file.is_file())


def keys_of(store: Store, study: StudyRecord, variant: str | None = None) -> set[str]:
    """With their first stages, unless one variant is asked for."""
    points = [point for point in study.points if variant in (None, point.variant)]
    keys = {key for point in points for key in (*point.keys, study.final_runs.get(point.point)) if key}
    records = filter(None, map(store.record, keys)) if variant is None else ()
    return keys | {stage.key for record in records for stage in record.first_stages}


def prunable(store: Store, models: Sequence[str]) -> tuple[list[Prunable], list[str]]:
    """Also says which models are spared, because a study that was not named wants them."""
    found = [
        Prunable(what, folder, size_of(folder))
        for what, folder in (("caches", store.derived.cache), ("set-aside runs", store.set_aside_folder))
        if folder.exists()
    ]
    studies = {study.name: study for study in store.studies()}
    outright = {
        _key_of(store, name, studies): name for name in models if name.partition(":")[0] not in studies
    }
    named: dict[str, str] = {}
    given_up: set[tuple[str, str]] = set()
    for name in (name for name in models if name not in outright.values()):
        study, _, variant = name.partition(":")
        studies[study].check_variant(variant)
        keys = sorted(keys_of(store, studies[study], variant or None))
        named |= dict.fromkeys(keys, name)
        given_up |= {(key, study) for key in keys}
    wanted = sorted(
        {(key, study.name) for study in studies.values() for key in filter(store.model, study.models_wanted)}
        - given_up
    )
    spared = {key: study for key, study in wanted if key in named and key not in outright}
    for key, name in (named | outright).items():
        if key not in spared and (folder := store.model(key)):
            found.append(
                Prunable(
                    f"a model of {name}" if key not in outright else "a model", folder, size_of(folder), key
                )
            )
    notes = [
        f"{list(spared.values()).count(study)} models stay, because {study} wants them too. Name it as well."
        for study in dict.fromkeys(spared.values())
    ]
    return found, notes


def _key_of(store: Store, name: str, studies: dict[str, StudyRecord]) -> str:
    path = Path(name).expanduser().resolve()
    key = path.parent.name if path.name == MODEL else path.name
    if store.record(key) and (name == key or store.run_folder(key) in (path, path.parent)):
        return key
    raise unknown("study, run or model of this store", name, studies)
