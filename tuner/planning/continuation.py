"""Refuses a study under the name of one that it does not continue, with the difference."""

from collections.abc import Iterator

from analysis.study.points import PointRecord
from search_spaces import InputError
from search_spaces.added import Addition, addition_of
from tuner.planning.plan import Plan
from tuner.planning.retraining import changes
from tuner.planning.runs import Point
from tuner.planning.tuning import candidates
from tuner.planning.upgrading import KEPT_AS, asks_the_same
from tuner.spec.difference import as_typed, differences
from tuner.spec.options import Kind, StudyOptions
from tuner.store.records import StudyRecord

MOST_DIFFERENCES = 6


def check_question(kind: Kind, options: StudyOptions, earlier: StudyRecord, before: StudyOptions) -> None:
    was = earlier.question.kind
    _refuse(
        earlier,
        [*([f"it was {was} and this is {kind}"] if was != kind else []), *differences(before, options)],
    )


def check_continuation(plan: Plan) -> StudyRecord | None:
    """Returns the study if an upgrade has changed what its command means.

    It reads the data. Call it again under the store's lock, since another command may have gone first.
    """
    name = plan.options.name or ""
    for earlier in plan.store.studies() if name else ():
        if earlier.name.casefold() == name.casefold() and (
            earlier.name != name or not earlier.question.is_named
        ):
            raise InputError(f"The store has a study {earlier.name!r}. Give --name another.")
        if earlier.name == name and (lost := list(dict.fromkeys(_lost(plan, earlier)))):
            if earlier.is_migrated and KEPT_AS in name:
                raise InputError(
                    f"{name!r} holds what an earlier version trained, and this one cannot continue it: "
                    f"{'; '.join(lost[:MOST_DIFFERENCES])}."
                )
            if earlier.is_migrated and asks_the_same(plan.options, earlier):
                return earlier
            _refuse(earlier, lost)
    return None


def seeds_reached(plan: Plan) -> dict[str, dict[str, int]]:
    """By model and variant, the most seeds that a named study that grows has had."""
    if not (earlier := plan.store.study(plan.name) if plan.options.name and plan.options.max_seeds else None):
        return {}
    reached = {model: dict(counts) for model, counts in earlier.earlier_seeds.items()}
    for point in earlier.points:
        counts = reached.setdefault(point.row[0], {})
        seeds = {slot.seed for slot in point.runs}
        counts[point.variant] = max(counts.get(point.variant, 0), len(seeds))
    return reached


def _lost(plan: Plan, earlier: StudyRecord) -> Iterator[str]:
    """What the study has, and this plan would not."""
    data = plan.inputs.data
    if earlier.data.training_rows != data.whole[0]:
        yield (
            f"the training rows were {earlier.data.source} ({earlier.data.sizes['train']:,}) and are "
            f"{plan.data_label} ({data.sizes['train']:,}), which differ"
        )
        return
    if changed := [
        name for name, rows in earlier.data.evaluations.items() if data.evaluations.get(name) != rows
    ]:
        yield f"the rows of {', '.join(changed)} differ"
        return
    if lacking := set(earlier.question.seeds) - set(plan.options.seeds):
        yield f"it has just gained the seeds {as_typed(sorted(lacking))}, so give the command again"
    points = [each for point in plan.points for each in candidates(plan.grid, point)]
    keys = {(point.variant, plan.keys.of_point(point)) for point in points}
    for old in (point for point in earlier.points if point.origin == "grid" or plan.kind == "search"):
        if plan.kind == "search":
            varied = {name: old.config[name] for space in plan.spaces.values() for name in space}
            alike = [plan.grid.config(model, plan.grid.base, varied) for model in plan.grid.models]
            if old.point in map(plan.keys.of_config, alike):
                continue
        elif (old.variant, old.point) in keys or any(_has_all_files_of(old, point) for point in points):
            continue
        else:
            alike = [point.config for point in points if point.variant == old.variant]
        record = next(filter(None, map(plan.store.record, old.keys)), None)
        found = [list(changes(plan, config, old.config, record)) for config in alike]
        fewest = min(found, key=len, default=[f"it has the variant {old.variant}"])
        yield from fewest or ["the model's files or the system's code differ"]


def _has_all_files_of(old: PointRecord, point: Point) -> bool:
    """More files of predictions are more seeds."""
    added, before = addition_of(point.config), old.config.get("added")
    if not (added and added.files and before and old.variant == point.variant):
        return False
    return set(Addition.model_validate(before).file_digests) <= set(added.file_digests)


def _refuse(earlier: StudyRecord, found: list[str]) -> None:
    if found:
        raise InputError(
            f"The study {earlier.name!r} already exists with different settings: "
            f"{'; '.join(found[:MOST_DIFFERENCES])}. Give --name another name, or continue it as it was, "
            "with the files that it had:\n"
            f"  {earlier.question.command}"
        )
