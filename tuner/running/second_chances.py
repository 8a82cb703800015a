"""The error rate holds for one plan. Each further one over the same runs is another chance to err."""

from collections import Counter

from analysis.study.verdicts import JudgedBefore
from tuner.store.records import StudyRecord
from tuner.store.store import Store


def judged_before(study: StudyRecord, store: Store) -> JudgedBefore | None:
    created = (store.study(study.name) or study).created or float("inf")
    judged = [
        other
        for other in store.studies()
        if other.created < created
        and _budget(other) > 1
        and set(other.data.evaluations.values()) == set(study.data.evaluations.values())
    ]
    budgets = {
        _budget(other) for other in judged if _grid(other) == _grid(study) and _budget(other) < _budget(study)
    } | set(earlier_budgets(study, store))
    narrower = {
        _grid(other)
        for other in judged
        if other.ended and _grid(other) < _grid(study) and _contests(other).keys() == _contests(study).keys()
    }
    grids = earlier_grids(study, store) + len(narrower)
    return (
        JudgedBefore(budgets=sorted(budgets), grids=grids)
        if (budgets or grids) and study.question.reference
        else None
    )


def earlier_budgets(study: StudyRecord, store: Store) -> list[int]:
    """A named study's record is replaced as it grows, so it carries the budgets at which it was judged."""
    before = store.study(study.name) if study.question.is_named else None
    budgets = {*before.earlier_budgets, *([_budget(before)] if before.ended else [])} if before else set()
    return sorted(budget for budget in budgets if 1 < budget < _budget(study))


def earlier_grids(study: StudyRecord, store: Store) -> int:
    if not (before := store.study(study.name) if study.question.is_named else None):
        return 0
    now = _contests(study)
    is_wider = any(now[row] > points for row, points in _contests(before).items())
    return before.earlier_grids + (is_wider and before.ended and _budget(before) > 1)


def _budget(study: StudyRecord) -> int:
    return max([len(study.question.seeds), *study.question.looks])


def _grid(study: StudyRecord) -> frozenset[str]:
    return frozenset(point.point for point in study.points if point.origin == "grid")


def _contests(study: StudyRecord) -> Counter[tuple[object, str]]:
    """For each model and variant, the points that tuning chooses among."""
    return Counter((point.config["model"], point.variant) for point in study.points)
