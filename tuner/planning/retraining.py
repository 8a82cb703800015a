"""Says why runs that the store seems to have are trained again."""

from collections import Counter
from collections.abc import Iterator, Sequence

from analysis.study.names import short
from search_spaces.config import StoredSettings, TrainingConfig
from trainables.methods.method import method_of
from tuner.planning.keys import KEY_VERSION, KEY_VERSION_OF_A_CHANGED_ENCODER
from tuner.planning.plan import Plan
from tuner.planning.upgrading import asks_the_same
from tuner.planning.work import Work, lacks_epochs
from tuner.store.records import KeyInputs, RunRecord

MOST_REASONS = 5
CHANGES = {
    "own_code": "the system's source has changed",
    "train": "the training rows differ, or their groups do",
    "validation": "the validation rows differ, or their groups do",
    "folds": "the folds differ",
    "epoch_metric": "another metric chooses the epoch",
    "sample": "the sample of max_train_examples differs",
    "validation_units": "the halves of validation differ",
    "method_version": "the method now follows its authors' code",
}
OLD_RULES = (
    "an earlier debias-tune cut a recipe's float columns to integers, shared one fit among all seeds and "
    "left the category column out of the key, so their results may be wrong"
)
OLD_FAST_PATHS = "an earlier debias-tune partly unfroze a frozen encoder, and passed over its adapters"


def retraining_notes(plan: Plan, work: Sequence[Work]) -> list[str]:
    training = [each for each in work if each.train]
    earlier = _earlier_keys(plan) if training else {}
    reasons: Counter[str] = Counter()
    for each in training:
        run = each.run
        if plan.store.record(each.key):
            reasons[_why_again(plan, each)] += 1
            continue
        keys = earlier.get((run.point.variant, repr(dict(run.point.tuned)), run.seed, run.fold), [])
        if each.key in keys:
            # An earlier command planned this very run, and said why.
            continue
        # Of several, the one that is most like it.
        if found := [
            list(changes(plan, run.config, record.config, record))
            for record in map(plan.store.record, keys)
            if record
        ]:
            fewest = min(found, key=len)
            reasons["; ".join(fewest) or "what its system reads has changed"] += 1
    return [
        f"{count} {'run trains' if count == 1 else 'runs train'} once more: {reason}."
        for reason, count in reasons.most_common(MOST_REASONS)
    ]


def _earlier_keys(plan: Plan) -> dict[tuple[object, ...], list[str]]:
    """The runs of the studies that asked the same, by their place there, the latest first."""
    keys: dict[tuple[object, ...], list[str]] = {}
    for study in reversed(plan.store.studies()):
        for point in study.points if asks_the_same(plan.options, study) else ():
            for slot in point.runs:
                keys.setdefault((point.variant, repr(point.tuned), slot.seed, slot.fold), []).append(slot.key)
    return keys


def _why_again(plan: Plan, work: Work) -> str:
    if lacks_epochs(plan, work.run):
        return (
            "a verdict on validation takes each epoch's predictions, which the store lacks. If any figure "
            "changes, you are told"
        )
    store = plan.store
    sets = plan.inputs.data.of(work.run.fold).evaluations
    lacking = [
        name for name, rows in sets.items() if rows in work.evaluations and not store.metrics(work.key, rows)
    ]
    if not method_of(work.run.config).reads_tokens:
        return f"a function keeps no model to score {', '.join(lacking)}. If a figure changes, you are told"
    if store.model(work.key):
        return "the validation predictions are damaged"
    if lacking:
        cause = f"scoring {', '.join(lacking)}"
    else:
        cause = (
            "--keep-models all" if work.is_asked and plan.options.keep_models == "all" else "a second stage"
        )
    return f"no model was kept, and {cause} needs one. If any figure changes, you are told"


def changes(
    plan: Plan, config: TrainingConfig, earlier: StoredSettings, record: RunRecord | None
) -> Iterator[str]:
    """From an earlier config. A run of it says what its key was made of."""
    settings, now = config.stored(), plan.keys.inputs_of(config)
    if record and now.rules and record.decided_by.rules is None:
        yield OLD_RULES
        return
    if (
        record
        and (record.decided_by.rules, now.rules) == (KEY_VERSION, KEY_VERSION_OF_A_CHANGED_ENCODER)
        and record.decided_by.own_code == now.own_code
    ):
        yield OLD_FAST_PATHS
    deciding = record.decided_by.config.keys() | now.config.keys() if record else settings.keys()
    if record and record.decided_by.config.get("added") != now.config.get("added"):
        yield "the code or the files that --add names have changed"
    for name in sorted(deciding - {"added"}):
        # A field that is newer than the run was at its default.
        field = type(config).model_fields.get(name)
        if (was := earlier.get(name, field and field.default)) != settings.get(name):
            yield f"{name} was {short(was)} and is {short(settings.get(name))}"
    if record:
        yield from _beyond_settings(plan, record, now, settings)


def _beyond_settings(
    plan: Plan, record: RunRecord, now: KeyInputs, settings: StoredSettings
) -> Iterator[str]:
    before = record.decided_by
    if before.model != now.model:
        model, earlier = settings["model"], record.config["model"]
        model, earlier = ("that --add names",) * 2 if now.validation == "" else (model, earlier)
        yield (
            f"the files of the model {model} have changed" if model == earlier else f"the model was {earlier}"
        )
    if before.version != now.version:
        yield f"the system's version was {before.version} and is {now.version}"
    for name in sorted(before.resources.keys() & now.resources.keys()):
        if before.resources[name] != now.resources[name]:
            yield f"the version of {name} has changed"
    data = plan.inputs.data
    # A run may have come to read the groups, which puts another hash of the same rows into its key.
    other_hashes = {data.content, data.whole} - {(now.train, now.validation)}
    same_rows = ("train", "validation", "folds") if (before.train, before.validation) in other_hashes else ()
    for name, change in CHANGES.items():
        if name not in same_rows and getattr(before, name) != getattr(now, name):
            yield f"{change} ({plan.inputs.request.source})" if name in ("train", "validation") else change
