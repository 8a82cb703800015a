"""Brings another store's work in. Each part arrives whole or not at all, and nothing of ours is replaced."""

import shutil
from dataclasses import dataclass, field
from itertools import chain, count
from pathlib import Path

from trainables.files import atomically, remove
from trainables.worker.results import MODEL
from tuner.store.records import StudyRecord
from tuner.store.store import Store


@dataclass
class Merged:
    # Keys of runs.
    added: list[str] = field(default_factory=list)
    same: list[str] = field(default_factory=list)
    different: list[str] = field(default_factory=list)
    damaged: list[str] = field(default_factory=list)
    # By their name there, the name that they have here.
    studies: dict[str, str] = field(default_factory=dict)


def merge_stores(ours: Store, theirs: Store) -> Merged:
    """Studies come last, so that none is ever here without its runs."""
    merged = Merged()
    for rows in theirs.row_hashes():
        if ours.rows(rows) is None and (found := theirs.rows(rows)) is not None:
            ours.add_rows(rows, found)
    for key in theirs.run_keys():
        getattr(merged, _merge_run(ours, theirs, key)).append(key)
    for search in theirs.searches():
        if not ours.proposals(search):
            ours.add_proposals(search, theirs.proposals(search))
    for study in theirs.studies():
        if name := _merge_study(ours, theirs, study):
            merged.studies[study.name] = name
    return merged


def _merge_run(ours: Store, theirs: Store, key: str) -> str:
    if theirs.record(key) is None:
        return "damaged"
    if ours.record(key) is None:
        if ours.run_folder(key).exists():
            ours.set_aside(key, "damaged")
        _copy(theirs.run_folder(key), ours.run_folder(key))
        return "added"
    if theirs.model(key) and not theirs.is_temporary(key):
        ours.keep_for_good(key)
    sets = [rows for rows in theirs.evaluated_on(key) if theirs.metrics(key, rows)]
    shared = [rows for rows in sets if ours.metrics(key, rows)]
    files = [[store.predictions_file(key, rows).read_bytes() for rows in shared] for store in (ours, theirs)]
    # Their validation rows may have other ids, and then no set is shared.
    if files[0] != files[1] or _course(ours, key) != _course(theirs, key):
        return "different"
    # It is the same model, so what only they have of it is ours too.
    for rows in set(sets) - set(ours.evaluated_on(key)):
        for suffix in (".jsonl", ".json"):
            _copy(*(store.predictions_file(key, rows).with_suffix(suffix) for store in (theirs, ours)))
    if not ours.epochs_file(key) and (epochs := theirs.epochs_file(key)):
        _copy(epochs, ours.run_folder(key) / epochs.name)
    if not ours.model(key) and (model := theirs.model(key)):
        remove(ours.run_folder(key) / MODEL)
        _copy(model, ours.run_folder(key) / MODEL)
    return "same"


def _course(store: Store, key: str) -> list[tuple[float | None, float]]:
    record = store.record(key)
    return [(epoch.get("train_loss"), epoch["accuracy"]) for epoch in record.history] if record else []


def _merge_study(ours: Store, theirs: Store, study: StudyRecord) -> str | None:
    """None if we have all of it already. Under a name that we have, it gets another."""
    copy = f"{study.name}-from-{theirs.id[:6]}"
    for name in chain([study.name, copy], (f"{copy}-{number}" for number in count(2))):
        known = ours.study(name)
        if known and _has_all_of(known, study):
            break
        # The second is a copy that an earlier merge brought, of a study that has grown there since.
        if not known or (name != study.name and _has_all_of(study, known)):
            ours.copy_study(study, name)
            return name
    return None


def _has_all_of(whole: StudyRecord, part: StudyRecord) -> bool:
    return (
        part.keys <= whole.keys
        and set(part.data.evaluations.values()) <= set(whole.data.evaluations.values())
        and (part.question.metric, part.question.reference)
        == (whole.question.metric, whole.question.reference)
        and (whole.ended or not part.ended)
        and part.question.margin in (None, whole.question.margin)
    )


def _copy(source: Path, target: Path) -> None:
    with atomically(target) as draft:
        if source.is_dir():
            draft.mkdir()
            # Not copytree, which would bring their permissions along.
            for part in sorted(source.rglob("*")):
                copy = draft / part.relative_to(source)
                copy.mkdir() if part.is_dir() else shutil.copyfile(part, copy)
        else:
            shutil.copyfile(source, draft)
