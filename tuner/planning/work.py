"""Which runs the store lacks, with the first stages that they wait for."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace

from analysis.study.names import VALIDATION
from search_spaces import InputError
from trainables.methods.method import method_of
from tuner.planning.methods import first_stages
from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.store.epochs import epoch_chosen_by
from tuner.store.records import RunRecord


@dataclass(frozen=True)
class Need:
    """What a run takes from its first stage."""

    key: str
    # The set whose predictions it takes. Without one, it takes the model.
    rows: str | None


@dataclass(frozen=True)
class Work:
    key: str
    run: Run
    # Without it, the run's kept model is scored.
    train: bool
    # By the hash of their rows.
    evaluations: tuple[str, ...]
    needs: tuple[Need, ...] = ()
    # False for a first stage that no variant asked for.
    is_asked: bool = True
    # Another run starts from its model.
    gives_model: bool = False
    # Given where no model need run: for each of its sets, the stored one that differs only in its groups.
    regrouped: Mapping[str, str] | None = field(default=None, hash=False)

    @property
    def starts_from(self) -> str | None:
        """The key of the first stage whose model it takes."""
        return next((need.key for need in self.needs if need.rows is None), None)


@dataclass
class _Wish:
    run: Run
    is_asked: bool
    sets: list[str] = field(default_factory=list)
    gives_model: bool = False


def missing_work(plan: Plan, runs: Iterable[Run]) -> list[Work]:
    wishes: dict[str, _Wish] = {}
    for run in runs:
        sets = plan.sets_of(run).values()
        wishes.setdefault(plan.keys.of_run(run), _Wish(run, True, list(sets)))
    work = {key: found for key, wish in wishes.items() if (found := _work(plan, key, wish))}
    for each in list(work.values()):
        for first, stage in first_stages(each.run, plan.system.layout) if each.train else ():
            data = plan.inputs.data.of(each.run.fold)
            rows = None if stage.gives_model else data.training_set(first.config.max_train_examples)
            need = Need(plan.keys.of_run(first), rows)
            work[each.key] = replace(work[each.key], needs=(*work[each.key].needs, need))
            wish = wishes.setdefault(need.key, _Wish(first, False, [data.evaluations[VALIDATION]]))
            wish.sets += [rows] if rows else []
            wish.gives_model |= rows is None
            if found := _work(plan, need.key, wish):
                work[need.key] = found
    return list(work.values())


def _work(plan: Plan, key: str, wish: _Wish) -> Work | None:
    store, run, wanted = plan.store, wish.run, list(dict.fromkeys(wish.sets))
    record = store.record(key)
    if record and plan.loaded.own_code:
        _refuse_changed_defaults(run, record)
        if record.own_classes not in (None, plan.loaded.own_classes):
            raise InputError(
                f"This store has runs of another system of the same source that is named {plan.system.name} "
                "too. Give each System a name of its own."
            )
    lacking = [rows for rows in wanted if not record or store.metrics(key, rows) is None]
    method = method_of(run.config)
    train = not (record and (store.model(key) or not method.learns))
    # Its kept model was fitted on the validation rows, so it cannot score them.
    if method.fits_on_validation and plan.inputs.data.of(run.fold).evaluations[VALIDATION] in lacking:
        train = True
    has_a_model = method.leaves_a_model(plan.system.layout)
    needs_model = wish.gives_model or (has_a_model and wish.is_asked and plan.options.keep_models == "all")
    if wish.is_asked and lacks_epochs(plan, run):
        train = True
    elif not lacking and not (train and needs_model):
        return None
    elif record and not (train and needs_model) and (sources := plan.regrouping.sources(key, run, lacking)):
        return Work(key, run, False, tuple(lacking), (), wish.is_asked, wish.gives_model, sources)
    if train:
        # A retrained run is scored on its earlier sets too, so all its figures are of one model.
        scored = store.evaluated_on(key) if method.learns else ()
        earlier = [rows for rows in scored if rows in wanted or store.rows(rows) is not None]
        lacking = list(dict.fromkeys([*wanted, *earlier]))
    return Work(key, run, train, tuple(lacking), (), wish.is_asked, wish.gives_model)


def lacks_epochs(plan: Plan, run: Run) -> bool:
    """Whether a stored run must be judged on the rows that chose its epoch, and has only that epoch."""
    if not run.config.chooses_its_epoch or run.point.row not in plan.compared_untuned:
        return False
    store, key, sets = plan.store, plan.keys.of_run(run), plan.inputs.data.of(run.fold).evaluations
    others = [store.metrics(key, rows) for rows in sets.values() if rows != sets[VALIDATION]]
    if any(not plan.primary.conditions or not found or plan.primary.name in found for found in others):
        return False
    record = store.record(key)
    return bool(record and epoch_chosen_by(record, store) == "run" and not store.epochs_file(key))


def _refuse_changed_defaults(run: Run, record: RunRecord) -> None:
    """A key leaves out fields at their default. If the source is not hashed, nothing shows a new one."""
    settings = run.config.stored()
    for name in settings.keys() & record.config.keys() - {"model", "added", *run.config.inert_fields()}:
        if settings[name] != record.config[name] and name not in record.decided_by.config:
            raise InputError(
                f"The default of {name} was {record.config[name]!r} when {run.label} was trained, and is now "
                f"{settings[name]!r}. Put it back and change a profile, or raise the system's version."
            )
