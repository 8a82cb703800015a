"""A planned study spends the whole error rate on one look, so none of its comparisons may have been seen."""

from collections.abc import Sequence

from analysis.study.pairs import Pair, pairs_of
from analysis.study.points import Row
from search_spaces import InputError
from tuner.planning.describing import describe
from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.store.records import StudyRecord

# A side by the keys of its points, so that another name for it hides nothing.
Comparison = frozenset[frozenset[str]]


def check_planned(plan: Plan, runs: Sequence[Run]) -> None:
    if not plan.options.planned:
        return
    study, store = describe(plan, runs, lambda _: None), plan.store
    studies, comparisons = store.studies(), _comparisons(study)
    plans = [other for other in studies if other.question.planned]
    for other in plans:
        if other.name == study.name and set(other.question.seeds) != set(study.question.seeds):
            raise _refusal(f"{study.name} was planned, so it cannot gain seeds", study, studies)
    foreseen = {
        comparison
        for other in plans
        if _look(other) == _look(study) and (theirs := _comparisons(other).keys()) <= comparisons.keys()
        for comparison in theirs
    }
    stored = {
        point.row for point in study.points if point.seeding != "none" and any(map(store.record, point.keys))
    }
    for comparison, pair in comparisons.items():
        if pair.sides <= stored and len(comparison) > 1 and comparison not in foreseen:
            seen = f"The store had runs of both {pair.variant[1]} and {pair.reference[1]} before this plan"
            raise _refusal(f"{seen}, so their difference may have been seen", study, studies)


def _comparisons(study: StudyRecord) -> dict[Comparison, Pair]:
    """Optuna's points come after the plan."""
    points: dict[Row, set[str]] = {}
    for point in study.points:
        if point.origin == "grid":
            points.setdefault(point.row, set()).add(point.point)
    pairs = pairs_of(study, list(points))
    return {frozenset(frozenset(points[row]) for row in pair.sides): pair for pair in pairs}


def _look(study: StudyRecord) -> object:
    return set(study.question.seeds), study.question.metric, study.data.evaluations[study.data.sets[0]]


def _refusal(why: str, study: StudyRecord, studies: Sequence[StudyRecord]) -> InputError:
    used = [slot.seed for each in (study, *studies) for point in each.points for slot in point.runs]
    first, name = max(used) + 1, ", under another --name" if study.question.is_named else ""
    return InputError(
        f"{why}. For a new plan, give fresh seeds{name}: "
        f"--seeds {first}-{first + len(study.question.seeds) - 1}\n"
        "Without --planned, every seed counts, and you may add more whenever you like."
    )
