"""Which runs the store lacks."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from search_spaces import InputError
from trainables.files import digest
from tuner.planning.keys import RULES
from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.store.records import RunRecord


@dataclass(frozen=True)
class Work:
    key: str
    run: Run
    # Without it, the run's kept model is scored.
    train: bool
    # By the hash of their rows.
    evaluations: tuple[str, ...]


def missing_work(plan: Plan, runs: Iterable[Run]) -> list[Work]:
    store, needs_models = plan.store, plan.options.keep_models == "all"
    work: dict[str, Work] = {}
    for run in runs:
        key, wanted = (
            plan.keys.of_run(run),
            list(dict.fromkeys(plan.inputs.data.of(run.fold).evaluations.values())),
        )
        record = store.record(key)
        if record and plan.loaded.own_code:
            _refuse_changed_defaults(run, record)
        lacking = [rows for rows in wanted if not record or store.metrics(key, rows) is None]
        train = not (record and store.model(key))
        if key in work or not (lacking or (train and needs_models)):
            continue
        if train:
            # A retrained run is scored on its earlier sets too, so all its figures are of one model.
            earlier = [
                rows for rows in store.evaluated_on(key) if rows in wanted or store.rows(rows) is not None
            ]
            lacking = list(dict.fromkeys([*wanted, *earlier]))
        work[key] = Work(key, run, train, tuple(lacking))
    return list(work.values())


def retraining_notes(plan: Plan, work: Sequence[Work]) -> list[str]:
    if not plan.loaded.own_code or not work:
        return []
    outdated = {
        digest([record.decided_by.config, record.seed])
        for record in plan.store.records()
        if record.system == plan.system.name and record.decided_by.rules != RULES
    }
    again = sum(
        each.train and digest([each.run.config.deciding_fields(), each.run.seed]) in outdated for each in work
    )
    if not again:
        return []
    return [
        f"{again} runs of {plan.system.name} train once more. An earlier debias-tune cut a recipe's "
        "float columns to integers, shared one fit among all seeds and left the category column out of the "
        "key, so their results may be wrong."
    ]


def _refuse_changed_defaults(run: Run, record: RunRecord) -> None:
    """A key leaves out fields at their default. If the source is not hashed, nothing shows a new one."""
    settings = run.config.stored()
    for name in settings.keys() & record.config.keys() - {"model", *run.config.inert_fields()}:
        if settings[name] != record.config[name] and name not in record.decided_by.config:
            raise InputError(
                f"The default of {name} was {record.config[name]!r} when {run.label} was trained, and is now "
                f"{settings[name]!r}. Put it back and change a profile, or raise the system's version."
            )
