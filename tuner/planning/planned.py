"""A planned study spends the whole error rate on one look, so none of its comparisons may have been seen."""

from collections.abc import Sequence

from analysis.statistics.choosing import has_no_verdict
from analysis.study.pairs import Pair, pairs_of
from analysis.study.points import Row
from search_spaces import InputError
from trainables.files import digest
from tuner.planning.describing import describe
from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.store.records import KeyInputs, StudyRecord

# A side by the keys of its points, so that another name for it hides nothing.
Comparison = frozenset[frozenset[str]]


def check_planned(plan: Plan, runs: Sequence[Run]) -> None:
    if not plan.options.planned:
        return
    study = describe(plan, runs, lambda _: None)
    studies, comparisons = plan.store.studies(), _comparisons(study)
    plans = [other for other in studies if other.question.planned]
    for other in plans:
        if other.name == study.name and set(other.question.seeds) != set(study.question.seeds):
            raise _refusal(f"{study.name} was planned, so it cannot gain seeds", study, studies)
    refuse_more_files(study, plans)
    same_seeds = [other for other in plans if set(other.question.seeds) == set(study.question.seeds)]
    foreseen = {
        comparison
        for other in same_seeds
        if _goes_on_to(other, study) and (theirs := _comparisons(other).keys()) <= comparisons.keys()
        for comparison in theirs
    }
    stored = _stored_rows(plan, runs) | with_known_files(study, studies)
    for comparison, pair in comparisons.items():
        if pair.sides <= stored and len(comparison) > 1 and comparison not in foreseen:
            why = f"The store had runs of both {pair.variant[1]} and {pair.reference[1]} before this plan"
            if any(comparison in _comparisons(other) for other in same_seeds):
                why = "These seeds were planned with other comparisons, or another metric or headline set"
            raise _refusal(f"{why}, so a difference may have been seen", study, studies)


def refuse_more_files(study: StudyRecord, studies: Sequence[StudyRecord]) -> None:
    """More files of predictions are more seeds."""
    planned = [point.files for other in studies if other.question.planned for point in other.points]
    for point in study.points:
        if point.files not in planned and any(point.files & files for files in planned):
            raise InputError(
                f"A plan has had its one look with some of the files of {point.variant}, and cannot gain "
                "seeds. Give files of fresh seeds. Without --planned and under another --name, all count."
            )


def with_known_files(study: StudyRecord, studies: Sequence[StudyRecord]) -> set[Row]:
    """The seeded variants that have a file of predictions which one of the studies has."""
    known = {file for other in studies for point in other.points for file in point.files}
    return {point.row for point in study.points if point.seeding == "own" and known & point.files}


def first_fresh_seed(studies: Sequence[StudyRecord]) -> int:
    return max(slot.seed for study in studies for point in study.points for slot in point.runs) + 1


def _stored_rows(plan: Plan, runs: Sequence[Run]) -> set[Row]:
    """A run that reports another epoch is the same training, so it has been seen too."""

    def training(inputs: KeyInputs, seed: int, fold: int | None) -> str:
        settings = {name: value for name, value in inputs.config.items() if name != "report_epoch"}
        return digest([inputs.system, inputs.version, inputs.own_code, inputs.model, settings, seed, fold])

    inputs = {point: plan.keys.inputs_of(point.config) for point in {run.point for run in runs}}
    rows = {plan.inputs.data.content[0], plan.inputs.data.whole[0], *(each.train for each in inputs.values())}
    records = (record for record in plan.store.records() if record.decided_by.train in rows)
    stored = {training(record.decided_by, record.seed, record.fold) for record in records}
    seeded = (run for run in runs if run.point.seeding != "none")
    return {run.point.row for run in seeded if training(inputs[run.point], run.seed, run.fold) in stored}


def _comparisons(study: StudyRecord) -> dict[Comparison, Pair]:
    """Optuna's points come after the plan."""
    points: dict[Row, set[str]] = {}
    for point in study.points:
        if point.origin == "grid":
            points.setdefault(point.row, set()).add(point.point)
    pairs = pairs_of(study, list(points))
    return {frozenset(frozenset(points[row]) for row in pair.sides): pair for pair in pairs}


def _goes_on_to(earlier: StudyRecord, study: StudyRecord) -> bool:
    """A plan whose sets could give no verdict has not had its look, so it may gain one that can."""
    headlines = {each.data.evaluations[each.data.sets[0]] for each in (earlier, study)}
    return earlier.question.metric == study.question.metric and (
        len(headlines) == 1 or has_no_verdict(earlier)
    )


def _refusal(why: str, study: StudyRecord, studies: Sequence[StudyRecord]) -> InputError:
    first, count = first_fresh_seed([study, *studies]), len(study.question.seeds)
    is_taken = any(other.name == study.name for other in studies) and study.question.is_named
    name = " and under another --name" if is_taken else ""
    return InputError(
        f"{why}. For a new plan, give fresh seeds{name.removeprefix(' and')}: "
        f"--seeds {first}-{first + count - 1}\n"
        f"Without --planned{name}, every seed counts, and you may add more whenever you like."
    )
