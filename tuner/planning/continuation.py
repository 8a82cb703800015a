"""Refuses a study under the name of one that it does not continue, with the difference."""

from collections.abc import Iterator

from analysis.study import short
from search_spaces import InputError
from tuner.planning.plan import Plan
from tuner.planning.retraining import changes
from tuner.planning.tuning import candidates
from tuner.planning.upgrading import KEPT_AS, asks_the_same
from tuner.spec.options import Kind, StudyOptions
from tuner.store.records import StudyRecord

# With another of these, it is another study.
FIXED = ("system", "profile", "folds", "fold_by", "metric", "field", "factorial", "fields", "objective")
MOST_DIFFERENCES = 6


def check_question(kind: Kind, options: StudyOptions, earlier: StudyRecord, before: StudyOptions) -> None:
    _refuse(earlier, list(_other_question(kind, options, earlier, before)))


def check_continuation(plan: Plan) -> StudyRecord | None:
    """Returns the study if an upgrade has changed what its command means.

    It reads the data. Call it again under the store's lock, since another command may have gone first.
    """
    name = plan.options.name or ""
    for earlier in plan.store.studies() if name else ():
        if earlier.name.casefold() == name.casefold() and (earlier.name != name or not earlier.is_named):
            raise InputError(f"The store has a study {earlier.name!r}. Give --name another.")
        if earlier.name == name and (differences := list(dict.fromkeys(_lost(plan, earlier)))):
            if not earlier.facts and KEPT_AS in name:
                raise InputError(
                    f"{name!r} holds what an earlier version trained, and this one cannot continue it: "
                    f"{'; '.join(differences[:MOST_DIFFERENCES])}."
                )
            if not earlier.facts and asks_the_same(plan.options, earlier):
                return earlier
            _refuse(earlier, differences)
    return None


def seeds_reached(plan: Plan) -> dict[str, dict[str, int]]:
    """By model and variant, the most seeds that a named study that grows has had."""
    if not (earlier := plan.store.study(plan.name) if plan.options.name and plan.looks.seeds else None):
        return {}
    reached = {model: dict(counts) for model, counts in earlier.earlier_seeds.items()}
    for point in earlier.points:
        counts = reached.setdefault(str(point.config["model"]), {})
        seeds = {slot.seed for slot in earlier.slots(point)}
        counts[point.variant] = max(counts.get(point.variant, 0), len(seeds))
    return reached


def _other_question(
    kind: Kind, options: StudyOptions, earlier: StudyRecord, before: StudyOptions
) -> Iterator[str]:
    if kind != earlier.kind:
        yield f"it was {earlier.kind} and this is {kind}"
    for name in FIXED:
        if (was := getattr(before, name)) != (now := getattr(options, name)):
            yield f"--{name.replace('_', '-')} was {_typed(was)} and is {_typed(now)}"


def _lost(plan: Plan, earlier: StudyRecord) -> Iterator[str]:
    """What the study has, and this plan would not."""
    data = plan.inputs.data
    if earlier.training_rows != data.whole[0]:
        yield (
            f"the training rows were {earlier.data} ({earlier.sizes['train']:,}) and are {plan.data_label} "
            f"({data.sizes['train']:,}), which differ"
        )
        return
    if changed := [name for name, rows in earlier.evaluations.items() if data.evaluations.get(name) != rows]:
        yield f"the rows of {', '.join(changed)} differ"
        return
    if lacking := set(earlier.seeds) - set(plan.options.seeds):
        yield f"it has just gained the seeds {_typed(sorted(lacking))}, so give the command again"
    points = [each for point in plan.points for each in candidates(plan.grid, point)]
    keys = {(point.variant, plan.keys.of_point(point)) for point in points}
    for old in (point for point in earlier.points if point.origin == "grid" or plan.kind == "search"):
        if plan.kind == "search":
            varied = {name: old.config[name] for space in plan.spaces.values() for name in space}
            alike = [plan.grid.config(model, plan.grid.base, varied) for model in plan.grid.models]
            if old.point in map(plan.keys.of_config, alike):
                continue
        elif (old.variant, old.point) in keys:
            continue
        else:
            alike = [point.config for point in points if point.variant == old.variant]
        record = next(filter(None, map(plan.store.record, old.keys)), None)
        found = [list(changes(plan, config, old.config, record)) for config in alike]
        fewest = min(found, key=len, default=[f"it has the variant {old.variant}"])
        yield from fewest or ["the model's files or the system's code differ"]


def _refuse(earlier: StudyRecord, differences: list[str]) -> None:
    if differences:
        raise InputError(
            f"The study {earlier.name!r} was run otherwise: {'; '.join(differences[:MOST_DIFFERENCES])}. "
            f"Give --name another name, or continue it as it was, with the files that it had:\n"
            f"  {earlier.command}"
        )


def _typed(value: object) -> str:
    parts = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return ",".join(part if isinstance(part, str) else short(part) for part in parts) or "not given"
