"""Who holds a run's model. It is deleted once nobody does, unless some study keeps every model."""

from tuner.planning.plan import Plan
from tuner.planning.work import Work


def as_best(plan: Plan) -> str:
    """Extra trials grow a study, so one that beats its best takes that model's place."""
    return plan.name_without_extra_trials


def as_needed(plan: Plan) -> str:
    """Until it has been scored, or a second stage has started from it."""
    return f"{plan.name}: needed"


def holders_of(plan: Plan, work: Work) -> set[str] | None:
    """Of a model that is about to be trained. None keeps it for good; with no holder, it is not saved."""
    if plan.keep_models == "all":
        return None
    holders = {as_needed(plan)} if work.gives_model else set()
    if plan.keep_models == "best" and work.is_asked:
        holders.add(as_best(plan))
    return holders
