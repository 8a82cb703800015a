"""A named study goes on from what it has: it may gain seeds, variants, values, models and sets."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from analysis.study import short
from search_spaces import InputError
from search_spaces.validation import validated
from tuner.planning.options import Kind, StudyOptions
from tuner.planning.plan import Plan
from tuner.planning.retraining import changes
from tuner.planning.systems import load_system
from tuner.planning.tuning import candidates
from tuner.store.records import StudyRecord
from tuner.store.store import Store

# With another of these, it is another study.
FIXED = ("system", "profile", "folds", "fold_by", "metric", "field", "factorial", "fields", "objective")
# The earlier value holds unless a new one is given; of budgets, the larger.
CARRIED, BUDGETS = ("margin", "reference", "test", "keep_models"), ("max_seeds", "extra_trials", "trials")
# Where none of these is given, the name stands for them.
QUESTION = (*FIXED, "study", "data", "model", "set", "tune")
MOST_DIFFERENCES = 6


def plan_for(kind: Kind, options: StudyOptions) -> Plan:
    earlier = Store(options.out).study(options.name) if options.name else None
    if earlier is None or not earlier.is_named:
        return Plan(kind, options)
    before = validated(StudyOptions, earlier.asked, "option")
    restated = not options.model_fields_set.isdisjoint(QUESTION)
    if not restated:
        options = options.model_copy(update=_question_of(earlier, before))
    _refuse(earlier, list(_other_question(kind, options, earlier, before)))
    joined = _joined(kind, options, earlier, before) | _joined_sets(options, earlier, before, restated)
    changed = {name: value for name, value in joined.items() if value != getattr(options, name)}
    return Plan(kind, options.model_copy(update=changed))


def check_continuation(plan: Plan) -> None:
    """It reads the data. Call it again under the store's lock, since another command may have gone first."""
    name = plan.options.name
    for earlier in plan.store.studies() if name else ():
        if earlier.name.casefold() == str(name).casefold() and (earlier.name != name or not earlier.is_named):
            raise InputError(f"The store has a study {earlier.name!r}. Give --name another.")
        if earlier.name == name:
            _refuse(earlier, list(dict.fromkeys(_lost(plan, earlier))))


def _question_of(earlier: StudyRecord, before: StudyOptions) -> dict[str, Any]:
    asked = {
        name: getattr(before, name) for name in before.model_fields_set.intersection(QUESTION) - {"study"}
    }
    if before.data:
        asked["data"] = str(_from_here(before.data, earlier))
    if before.model:
        asked["model"] = tuple(str(_from_here(model, earlier)) for model in before.model)
    return asked


def _from_here(name: str | Path, earlier: StudyRecord) -> str | Path:
    """A path that was typed in another folder."""
    folder = Path(earlier.folder or ".")
    return folder / name if folder != Path.cwd() and (folder / name).exists() else name


def _other_question(
    kind: Kind, options: StudyOptions, earlier: StudyRecord, before: StudyOptions
) -> Iterator[str]:
    if kind != earlier.kind:
        yield f"it was {earlier.kind} and this is {kind}"
    for name in FIXED:
        if (was := getattr(before, name)) != (now := getattr(options, name)):
            yield f"--{name.replace('_', '-')} was {_typed(was)} and is {_typed(now)}"


def _joined(kind: Kind, options: StudyOptions, earlier: StudyRecord, before: StudyOptions) -> dict[str, Any]:
    given, had = options.model_fields_set, before.model_fields_set
    joined: dict[str, Any] = {name: getattr(before, name) for name in CARRIED if name in had - given}
    if "seeds" in given and (new := [seed for seed in options.seeds if seed not in before.seeds]):
        # The seeds that it grew to followed from its first ones, so they now become first ones too.
        grown = sorted({slot.seed for point in earlier.points for slot in earlier.slots(point)})
        joined["seeds"] = tuple(dict.fromkeys((*before.seeds, *grown, *new)))
    else:
        joined["seeds"] = before.seeds
    for name in had.intersection(BUDGETS):
        budgets = [getattr(before, name), getattr(options, name) if name in given else None]
        joined[name] = max(filter(None, budgets), default=budgets[0])
    if joined.get("max_seeds"):
        joined["max_seeds"] = max(joined["max_seeds"], len(joined["seeds"]))
    if before.model and options.model:
        joined["model"] = tuple(dict.fromkeys((*before.model, *options.model)))
    return joined | _joined_rows(kind, options, earlier, before)


def _joined_sets(
    options: StudyOptions, earlier: StudyRecord, before: StudyOptions, restated: bool
) -> dict[str, Any]:
    sets = {name: Path(_from_here(file, earlier)) for name, file in before.eval.items()}
    # With its data given again, only the hints of the sets that are not.
    carried = tuple(f"{name}:" for name in sets.keys() - options.eval.keys()) if restated else ("",)
    hints = {
        name: {key: hint for key, hint in getattr(before, name).items() if key.startswith(carried)}
        | getattr(options, name)
        for name in ("column", "label")
    }
    return {"eval": sets | options.eval, **hints}


def _joined_rows(
    kind: Kind, options: StudyOptions, earlier: StudyRecord, before: StudyOptions
) -> dict[str, Any]:
    """Variants and values. Where none are given now, the usual ones are not added."""
    grid = [point for point in earlier.points if point.origin == "grid"]
    joined: dict[str, Any] = {
        "own_variants": before.own_variants | options.own_variants,
        "variants": before.variants,
    }
    if earlier.field:
        # As the config reads them, so that 1 and 1.0 are one value.
        system = load_system(options.system).system
        new = [system.resolve(grid[0].config, {earlier.field: value}).stored() for value in options.values]
        values = (config[earlier.field] for config in (*(point.config for point in grid), *new))
        joined["values"] = tuple(dict.fromkeys("none" if value is None else value for value in values))
    added = options.variants or tuple(options.own_variants.keys() - before.own_variants.keys())
    if added and added != before.variants:
        names = before.variants
        if kind == "ablate" and not names:
            names = tuple(point.variant for point in grid if point.variant not in earlier.factorial)
        joined["variants"] = tuple(dict.fromkeys((*names, *added)))
    return joined


def _lost(plan: Plan, earlier: StudyRecord) -> Iterator[str]:
    """What the study has, and this plan would not."""
    data = plan.inputs.data
    if earlier.training_rows != data.whole[0]:
        yield (
            f"the training rows were {earlier.data} ({earlier.sizes['train']:,}) and are {plan.data_label} "
            f"({data.sizes['train']:,}), which differ"
        )
        return
    for name, rows in earlier.evaluations.items():
        if data.evaluations.get(name) != rows:
            yield f"the rows of {name} differ"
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
            "Give "
            "--name "
            f"another name, or continue it as it was:\n  {earlier.command}"
        )


def _typed(value: object) -> str:
    parts = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return ",".join(part if isinstance(part, str) else short(part) for part in parts) or "not given"
