"""Which runs next? A protocol looks at finished runs, and says which it wants."""

from tuner.planning.plan import Plan
from tuner.protocols.fixed import FixedSeeds
from tuner.protocols.growing import GrowingSeeds
from tuner.protocols.progress import Progress
from tuner.protocols.protocol import Protocol
from tuner.protocols.search import Search
from tuner.protocols.tuning import Tuning


def protocol_of(plan: Plan) -> Protocol:
    """Each wraps those before it, so any of them combine."""
    protocol = _runs_of_a_point(plan)
    if plan.grid.extra:
        protocol = Search(protocol, plan)
    if plan.options.max_seeds:
        protocol = GrowingSeeds(protocol, plan, plan.options.max_seeds)
    return protocol


def export_searches(plan: Plan, progress: Progress) -> None:
    """Mirrors each search where optuna-dashboard can open it."""
    from tuner.protocols.proposals import export

    search = Search(_runs_of_a_point(plan), plan)
    for model, name in plan.searches.items():
        tried = search.tried(model, plan.store.proposals(name), progress)
        export(plan.store.derived.optuna_database, name, plan.spaces[model], plan.objective.direction, tried)


def _runs_of_a_point(plan: Plan) -> Protocol:
    options = plan.options
    protocol: Protocol = FixedSeeds(options.seeds, options.folds or 1)
    if options.tune:
        protocol = Tuning(protocol, plan)
    return protocol
