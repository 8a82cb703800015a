"""What a study says of itself before it trains."""

from collections import Counter
from collections.abc import Sequence

from analysis.statistics.differences import LEVEL
from trainables.data.hints import Unreadable
from tuner.listener import Listener
from tuner.planning.continuation import check_continuation
from tuner.planning.naming import misspelt_name_notes
from tuner.planning.notes import checked_notes
from tuner.planning.plan import Plan
from tuner.planning.retraining import retraining_notes
from tuner.planning.runs import Run
from tuner.planning.work import Work
from tuner.store.records import StudyRecord
from tuner.store.store import Store

NO_SYSTEM_GIVEN = (
    "With no --system, the rows are taken for syllogisms. For any other table, give --system classify."
)


def announce(plan: Plan, listener: Listener) -> None:
    """It reads the data and finds the models, so bad input ends here, before the store is touched."""
    request = plan.inputs.request
    with listener.awaiting(f"the data, {', '.join(map(str, [request.source, *request.extra.values()]))}"):
        try:
            data = plan.inputs.data
        except Unreadable as error:
            if "system" in plan.options.model_fields_set or not error.options or not request.is_local:
                raise
            raise Unreadable(
                [*error.causes[:-1], f"{error.causes[-1]} {NO_SYSTEM_GIVEN}"], error.options
            ) from None
    for model in plan.models:
        with listener.awaiting(f"the model {model}, from disk or from the hub"):
            plan.inputs.model(model)
    with listener.awaiting("what the system needs, such as WordNet"):
        name, notes = plan.name, [*misspelt_name_notes(plan), *checked_notes(plan)]
    check_continuation(plan)
    sizes = ", ".join(f"{size:,} {part}" for part, size in data.of(0 if data.folds else None).sizes.items())
    if data.folds:
        sizes = f"{data.sizes['train']:,} rows in {len(data.folds)} folds; the first has {sizes}"
    listener.say(f"Study {name}: {plan.system.name}, profile {plan.options.profile}", style="bold")
    if plan.options.name and plan.store.study(name):
        listener.say(f"It continues, with all that it had, as: {plan.options.command(plan.kind)}")
    listener.say(f"Model: {', '.join(plan.models)}\nData:  {plan.data_label} ({sizes})")
    for line in data.readings if request.source != "generated" else ():
        listener.say(f"  {line}")
    notes += [f"The cached {file} is damaged, and is made again." for file in plan.inputs.damaged]
    for note in notes:
        listener.warn(note)


def announce_work(plan: Plan, runs: Sequence[Run], work: Sequence[Work], listener: Listener) -> None:
    asked = [each for each in work if each.is_asked]
    total, training = len(set(map(plan.keys.of_run, runs))), sum(each.train for each in asked)
    line = f"Plan:  {total} runs, {training} to train, {total - training} to reuse"
    if training < len(asked):
        line += f" ({len(asked) - training} of them to score on new rows)"
    if stages := sum(each.train and not each.is_asked for each in work):
        line += f", and {stages} first stages"
    if plan.grid.extra:
        line += f"; Optuna adds points up to a total of {plan.grid.extra}"
    if plan.looks.seeds:
        line += f"; looks at {', '.join(map(str, plan.looks.seeds))} seeds"
    listener.say(line)
    for note in retraining_notes(plan, work):
        listener.warn(note)


def second_chances(study: StudyRecord, store: Store) -> list[str]:
    """The error rate holds for one plan. Each further one over the same runs is another chance to err."""
    created = (store.study(study.name) or study).created or float("inf")
    earlier = {
        _budget(other)
        for other in store.studies()
        if _question(other) == _question(study)
        and 1 < _budget(other) < _budget(study)
        and other.created < created
    }
    earlier |= set(earlier_budgets(study, store))
    grids = earlier_grids(study, store)
    if not (earlier or grids) or not study.reference:
        return []
    had = {"--max-seeds": f"up to {' and '.join(map(str, sorted(earlier)))} seeds"} if earlier else {}
    had |= {"--tune": "fewer values to tune"} if grids else {}
    chances = len(earlier) + grids + 1
    return [
        f"This question was judged before with {', and '.join(had.values())}. If you raised that because of "
        f"what you saw, the error rate of the verdicts is up to {LEVEL * chances:.0%}, not "
        f"{LEVEL:.0%}. To keep {LEVEL:.0%}, fix {' and '.join(had)} beforehand."
    ]


def earlier_budgets(study: StudyRecord, store: Store) -> list[int]:
    """A named study's record is replaced as it grows, so it carries the budgets at which it was judged."""
    before = store.study(study.name) if study.is_named else None
    budgets = {*before.earlier_budgets, *([_budget(before)] if before.ended else [])} if before else set()
    return sorted(budget for budget in budgets if 1 < budget < _budget(study))


def earlier_grids(study: StudyRecord, store: Store) -> int:
    if not (before := store.study(study.name) if study.is_named else None):
        return 0
    was, now = (Counter((p.config["model"], p.variant) for p in each.points) for each in (before, study))
    is_wider = any(now[row] > points for row, points in was.items())
    return before.earlier_grids + (is_wider and before.ended and _budget(before) > 1)


def _budget(study: StudyRecord) -> int:
    return max([len(study.seeds), *study.looks])


def _question(study: StudyRecord) -> tuple[set[str], set[str]]:
    return {point.point for point in study.points if point.origin == "grid"}, set(study.evaluations.values())
