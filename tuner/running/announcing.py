"""What a study says of itself before it trains."""

from collections.abc import Sequence

from analysis.statistics.choosing import no_verdict_warnings
from analysis.study.names import TRAIN
from search_spaces.errors import Unreadable
from trainables.data.reading_line import in_counts
from trainables.methods.method import method_of
from tuner.listener import Listener
from tuner.planning.continuation import check_continuation
from tuner.planning.describing import describe
from tuner.planning.exportability import export_notes
from tuner.planning.naming import misspelt_name_notes
from tuner.planning.notes import checked_notes
from tuner.planning.plan import Plan
from tuner.planning.planned import check_planned
from tuner.planning.retraining import retraining_notes
from tuner.planning.runs import Run
from tuner.planning.work import Work

NO_SYSTEM_GIVEN = (
    "With no --system, the rows are taken for syllogisms. For any other table, give --system classify."
)


def announce(plan: Plan, listener: Listener) -> None:
    """It reads the data and finds the models, so bad input ends here, before the store is touched."""
    request = plan.inputs.request
    with listener.awaiting(f"the data, {', '.join(map(str, [request.source, *request.eval.values()]))}"):
        try:
            data = plan.inputs.data
        except Unreadable as error:
            if "system" in plan.options.model_fields_set or not error.options or not request.is_local:
                raise
            raise Unreadable(
                [*error.causes[:-1], f"{error.causes[-1]} {NO_SYSTEM_GIVEN}"], error.options
            ) from None
    for model in plan.checkpoints:
        with listener.awaiting(f"the model {model}, from disk or from the hub"):
            plan.inputs.model(model)
    with listener.awaiting("the study's rows and settings to be checked"):
        name, notes = plan.load().name, [*misspelt_name_notes(plan), *checked_notes(plan)]
    check_continuation(plan)
    counts = {part: f"{size:,}" for part, size in data.splits[0].sizes.items()}
    if plan.facts[TRAIN].rows < data.splits[0].sizes[TRAIN]:
        counts[TRAIN] = f"a sample of {plan.facts[TRAIN].rows:,} of {counts[TRAIN]}"
    sizes = ", ".join(f"{count} {part}" for part, count in counts.items())
    if len(data.splits) > 1:
        sizes = f"{data.sizes['train']:,} rows in {len(data.splits)} folds; the first has {sizes}"
    listener.say(f"Study {name}: {plan.system.name}, profile {plan.options.profile}", style="bold")
    if plan.options.name and plan.store.study(name):
        listener.say(f"This continues the study. Its whole command is: {plan.options.command(plan.kind)}")
    listener.say(f"Model: {', '.join(plan.models)}\nData:  {plan.data_label} ({sizes})")
    for part, facts in plan.facts.items():
        if facts.reading and (request.source != "generated" or part in request.eval):
            listener.say(f"  {facts.reading}")
    if plan.facts[TRAIN].rows < data.splits[0].sizes[TRAIN]:
        sample = plan.facts[TRAIN].labels, plan.facts[TRAIN].groups
        listener.say(f"  The sample: {'; '.join(filter(None, map(in_counts, sample)))}.")
    notes += [f"The cached {file} is damaged, and is made again." for file in plan.inputs.damaged]
    for note in notes:
        listener.warn(note)


def announce_work(plan: Plan, runs: Sequence[Run], work: Sequence[Work], listener: Listener) -> None:
    check_planned(plan, runs)
    asked = [each for each in work if each.is_asked]
    for each in asked:
        if not method_of(each.run.config).producer:
            # A bad file is refused before anything trains.
            plan.given_files.of(each.run)
    for reading in plan.given_files.readings:
        listener.say(f"  {reading}")
    total, training = len(set(map(plan.keys.of_run, runs))), sum(each.train for each in asked)
    line = (
        f"Plan:  {total} {'run' if total == 1 else 'runs'}, {training} to train, {total - training} to reuse"
    )
    if scoring := sum(not (each.train or each.regrouped) for each in asked):
        line += f" ({scoring} of them to score on new rows)"
    if stages := sum(each.train and not each.is_asked for each in work):
        line += f", and {stages} first stages (runs that a method needs first)"
    if plan.grid.extra:
        line += f"; Optuna adds points up to a total of {plan.grid.extra}"
    if plan.options.max_seeds:
        line += f"; open verdicts grow to at most {plan.options.max_seeds} seeds"
    listener.say(line)
    for note in [
        *plan.given_files.notes,
        *retraining_notes(plan, work),
        *no_verdict_warnings(describe(plan, runs, lambda _: None)),
        *export_notes(plan, list(dict.fromkeys(each.run.point for each in asked if each.train))),
    ]:
        listener.warn(note)
