"""A named study goes on from what it has: it may gain seeds, variants, values, models and sets."""

import difflib
from pathlib import Path
from typing import Any

from search_spaces.errors import InputError
from search_spaces.validation import validated
from tuner.planning.additions import system_of
from tuner.planning.continuation import check_question
from tuner.planning.plan import Plan
from tuner.planning.upgrading import from_here
from tuner.spec.difference import FIXED
from tuner.spec.options import Kind, StudyOptions
from tuner.store.records import StudyRecord
from tuner.store.store import Store

# The earlier value holds unless a new one is given; of budgets, the larger.
CARRIED = ("margin", "reference", "test", "keep_models", "planned", "all_pairs", "by_order")
BUDGETS = ("max_seeds", "extra_trials", "trials")
# The name stands for these, unless a command gives the whole question again.
QUESTION = (*FIXED, "study", "data", "model", "set", "tune", "encoding")


def plan_for(kind: Kind, options: StudyOptions) -> Plan:
    earlier = Store(options.out).study(options.name) if options.name else None
    if earlier is None and options.name:
        _refuse_a_name_alone(options)
    if earlier is None or not earlier.question.is_named:
        return Plan(kind, options)
    before = validated(StudyOptions, earlier.question.asked, "option")
    given = {name for name in options.model_fields_set.intersection(QUESTION) if getattr(options, name)}
    subject = {"system", "data"}
    restated = bool(given & subject) and before.model_fields_set & subject <= given
    if not restated:
        asked = {name: value for name, value in _question_of(earlier, before).items() if name not in given}
        asked |= {name: getattr(before, name) | getattr(options, name) for name in given & {"set", "tune"}}
        options = options.model_copy(update=asked)
    check_question(kind, options, earlier, before)
    joined = _joined(kind, options, earlier, before) | _joined_sets(options, earlier, before, restated)
    changed = {name: value for name, value in joined.items() if value != getattr(options, name)}
    return Plan(kind, options.model_copy(update=changed))


def _refuse_a_name_alone(options: StudyOptions) -> None:
    asking = {name for name, _, flag in options.flags() if flag.of_the_study} - {"name", "out"}
    if options.model_fields_set.isdisjoint(asking):
        names = [study.name for study in Store(options.out).studies()]
        nearest = "".join(
            f" Did you mean {each!r}?" for each in difflib.get_close_matches(str(options.name), names, n=1)
        )
        raise InputError(
            f"There is no study {options.name!r} in {options.out}.{nearest} To start one, say what it is "
            "about, with --system or --data."
        )


def misspelt_name_notes(plan: Plan) -> list[str]:
    """A name with only seeds or variants was probably meant to continue a study."""
    name = plan.options.name
    if not name or plan.store.study(name) or not plan.options.model_fields_set.isdisjoint(QUESTION):
        return []
    nearest = difflib.get_close_matches(name, [study.name for study in plan.store.studies()], n=1)
    return [f"There is no study {name!r}, so this starts one. Did you mean {each!r}?" for each in nearest]


def _question_of(earlier: StudyRecord, before: StudyOptions) -> dict[str, Any]:
    asked = {
        name: getattr(before, name) for name in before.model_fields_set.intersection(QUESTION) - {"study"}
    }
    if before.data:
        asked["data"] = str(from_here(before.data, earlier))
    if before.model:
        asked["model"] = tuple(str(from_here(model, earlier)) for model in before.model)
    return asked


def _joined(kind: Kind, options: StudyOptions, earlier: StudyRecord, before: StudyOptions) -> dict[str, Any]:
    given, had = options.model_fields_set, before.model_fields_set
    joined: dict[str, Any] = {name: getattr(before, name) for name in CARRIED if name in had - given}
    first = tuple(earlier.question.seeds)
    if "seeds" in given and (new := [seed for seed in options.seeds if seed not in first]):
        # The seeds that it grew to followed from its first ones, so they now become first ones too.
        grown = sorted({slot.seed for point in earlier.points for slot in point.runs})
        joined["seeds"] = tuple(dict.fromkeys((*first, *grown, *new)))
    else:
        joined["seeds"] = first
    for name in had.intersection(BUDGETS):
        budgets = [getattr(before, name), getattr(options, name) if name in given else None]
        joined[name] = max(filter(None, budgets), default=budgets[0])
    if joined.get("max_seeds"):
        joined["max_seeds"] = max(joined["max_seeds"], len(joined["seeds"]))
    if before.model and options.model:
        joined["model"] = tuple(dict.fromkeys((*before.model, *options.model)))
    joined["tune"] = {
        name: tuple(dict.fromkeys((*before.tune.get(name, ()), *values)))
        for name, values in options.tune.items()
    }
    return joined | _joined_rows(kind, options, earlier, before)


def _joined_sets(
    options: StudyOptions, earlier: StudyRecord, before: StudyOptions, restated: bool
) -> dict[str, Any]:
    sets = {name: Path(from_here(file, earlier)) for name, file in before.eval.items()}
    # With its data given again, only the hints of the sets that are not.
    carried = (
        tuple(f"{name}:" for name in {*sets, *before.add} - {*options.eval, *options.add})
        if restated
        else ("",)
    )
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
        "add": before.add | options.add,
        "fixed": tuple(dict.fromkeys((*before.fixed, *options.fixed))),
    }
    if earlier.question.field:
        # As the config reads them, so that 1 and 1.0 are one value.
        system = system_of(options.model_copy(update=joined)).system
        new = [
            system.resolve(grid[0].config, {earlier.question.field: value}).model_dump(mode="json")
            for value in options.values
        ]
        values = (config[earlier.question.field] for config in (*(point.config for point in grid), *new))
        joined["values"] = tuple(dict.fromkeys("none" if value is None else value for value in values))
    added = options.variants or tuple(options.own_variants.keys() - before.own_variants.keys())
    if added and added != before.variants:
        names = before.variants
        if kind == "ablate" and not names:
            names = tuple(point.variant for point in grid if point.variant not in earlier.question.factorial)
        joined["variants"] = tuple(dict.fromkeys((*names, *added)))
    return joined
