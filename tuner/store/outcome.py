"""A study as the store holds it: the state of each of its runs."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from analysis.study.points import PointRecord, Seeding, Slot
from trainables.files import digest
from trainables.worker.results import Evaluation
from tuner.store.records import RunRecord, StudyRecord
from tuner.store.store import Store

Status = Literal["done", "failed", "missing"]
STATUSES: Sequence[Status] = ("done", "failed", "missing")
FIGURES = ("train_examples", "steps", "train_seconds", "best_epoch")


@dataclass(frozen=True)
class RunState:
    point: PointRecord
    slot: Slot
    # Only of a run that is done, which is one that has been scored on all its sets.
    record: RunRecord | None = None
    evaluations: Mapping[str, Evaluation] = field(default_factory=dict)
    error: str | None = None

    @property
    def metrics(self) -> dict[str, dict[str, float]]:
        return {name: each.metrics for name, each in self.evaluations.items()}

    @property
    def status(self) -> Status:
        if self.record:
            return "done"
        return "failed" if self.error else "missing"

    @property
    def label(self) -> str:
        return run_label(
            self.point.variant, self.point.tuned, self.point.seeding, self.slot.seed, self.slot.fold
        )

    @property
    def figures(self) -> dict[str, float | None]:
        return figures_of(self.record)


@dataclass(frozen=True)
class Outcome:
    store: Store
    study: StudyRecord
    # What this command did. A full disk may keep an error out of the store.
    trained: Set[str] = frozenset()
    errors: Mapping[str, str] = field(default_factory=dict)
    # In a dry run, the runs that would be tried again count as missing, not failed.
    planned: Set[str] = frozenset()

    @cached_property
    def runs(self) -> list[RunState]:
        return [self._state(point, slot) for point in self.study.points for slot in point.runs]

    def counts(self) -> Counter[Status]:
        """Runs by status. A run that two variants share counts once."""
        return Counter({run.slot.key: run.status for run in self.runs}.values())

    @cached_property
    def figures_digest(self) -> str:
        return digest({run.slot.key: run.metrics for run in self.runs})

    @cached_property
    def predictions_digest(self) -> str:
        return digest(
            [
                (
                    run.point.variant,
                    run.slot.key,
                    run.slot.chosen,
                    bool(run.record and run.record.chose_its_epoch and self.store.epochs_file(run.slot.key)),
                    {name: each.predictions_sha256 for name, each in run.evaluations.items()},
                )
                for run in self.runs
            ]
        )

    @property
    def has_other_runs_now(self) -> bool:
        """Since the study ended, a run was trained again, or `merge` kept another store's in its place."""
        return self.study.verdicts.figures_digest not in (None, self.figures_digest)

    @property
    def reused(self) -> int:
        """A first stage that no variant asked for is trained, but is no run of the study."""
        return len({run.slot.key for run in self.runs if run.record} - self.trained)

    def _state(self, point: PointRecord, slot: Slot) -> RunState:
        key, sets = slot.key, self.study.sets_of(point, slot)
        if record := self.store.record(key):
            found = {name: each for name, rows in sets.items() if (each := self.store.evaluation(key, rows))}
            if len(found) == len(sets):
                return RunState(point, slot, record, found)
        error = None if key in self.planned else self.errors.get(key) or self.store.failure(key)
        return RunState(point, slot, error=error)


def figures_of(record: RunRecord | None) -> dict[str, float | None]:
    figures = {name: getattr(record, name, None) for name in FIGURES}
    if stages := record.first_stages if record else []:
        figures["first_stage_steps"] = sum(each.steps for each in stages)
        figures["first_stage_seconds"] = sum(each.train_seconds for each in stages)
    return figures


def point_label(variant: str, tuned: Mapping[str, object]) -> str:
    return " ".join([variant, *(f"{name}={value}" for name, value in tuned.items())])


def run_label(
    variant: str, tuned: Mapping[str, object], seeding: Seeding, seed: int, fold: int | None
) -> str:
    of_the_seed = {"shared": [f"seed {seed}"], "own": [f"file {seed}"], "none": []}[seeding]
    return ", ".join([point_label(variant, tuned), *of_the_seed, *([] if fold is None else [f"fold {fold}"])])
