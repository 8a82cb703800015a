"""Works out what a study would do, and writes nothing."""

from dataclasses import dataclass, replace

from analysis.study.data_facts import folds_of
from search_spaces.errors import DownloadError
from tuner.listener import Listener
from tuner.planning.describing import describe
from tuner.planning.estimate import Estimator, Size
from tuner.planning.methods import first_stages
from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.planning.tuning import candidates
from tuner.planning.work import missing_work
from tuner.protocols import protocol_of
from tuner.protocols.progress import Progress
from tuner.protocols.search import UNPROPOSED
from tuner.running.announcing import announce, announce_work
from tuner.store.outcome import Outcome
from tuner.store.summary import Estimate, RunSummary, Summary, summarise


@dataclass(frozen=True)
class DryRun:
    summary: Summary
    runs: list[Run]
    # Of the runs that are certain to be trained. It is None where the keys are unknown.
    sizes: list[Size] | None = None


def dry_run(plan: Plan, listener: Listener) -> DryRun:
    try:
        announce(plan, listener)
    except DownloadError as error:
        listener.warn(f"{error}\nWithout it the runs' keys are unknown, so all count as missing.")
        return _without_keys(plan)
    progress, estimator = Progress(plan), Estimator(plan)
    wanted = protocol_of(plan).ask(plan.points, progress)
    study, work = describe(plan, wanted.runs, progress.validation), missing_work(plan, wanted.runs)
    announce_work(plan, wanted.runs, work, listener)
    sizes = {each.key: estimator.size(each.run) for each in work if each.train}
    least = estimator.cost(list(sizes.values()))
    longest = [estimator.size(size.run, at_most=True) for size in sizes.values()]
    most = estimator.cost([*longest, *_costliest(plan, wanted.possible, estimator)])
    summary = summarise(Outcome(plan.store, study, planned={each.key for each in work}), None)
    runs = [
        run.model_copy(update={"steps": sizes[run.key].steps}) if run.key in sizes else run
        for run in summary.runs
    ]
    estimate = Estimate(**least.as_json(), least=least, most=most)
    return DryRun(
        summary.model_copy(update={"runs": runs, "estimate": estimate}), wanted.runs, list(sizes.values())
    )


def _costliest(plan: Plan, possible: list[Run], estimator: Estimator) -> list[Size]:
    """Of runs that differ only in tuned values, the longest. Each is sized at the study's first seed."""
    first_seeds, sizes = set(plan.options.seeds), {}
    work = missing_work(plan, [run for run in possible if run.point.origin != UNPROPOSED])
    to_train = {each.run for each in work if each.train}
    stand_ins = [run for run in possible if run.point.origin == UNPROPOSED]
    stages = [first for run in stand_ins for first, _ in first_stages(run, plan.system.layout)]
    to_train.update(stages)
    longest: dict[object, Size] = {}
    for run in [*possible, *stages, *(each.run for each in work if not each.is_asked)]:
        if run in to_train or run.point.origin == UNPROPOSED:
            like = replace(run, seed=plan.options.seeds[0])
            if like not in sizes:
                sizes[like] = estimator.size(like, at_most=True)
            # At the first seeds, every combination is trained.
            place = run if run.seed in first_seeds else (run.point.row, run.seed, run.fold)
            longest[place] = max(longest.get(place, sizes[like]), sizes[like], key=lambda size: size.examples)
    return list(longest.values())


def _without_keys(plan: Plan) -> DryRun:
    folds = folds_of(plan.options.folds or 1)
    points = [each for point in plan.typed_grid.all_points() for each in candidates(plan.typed_grid, point)]
    runs = [
        Run(point, seed, fold)
        for point in points
        for seed in point.seeds(plan.options.seeds)
        for fold in folds
    ]
    listed = [
        RunSummary(
            key=None,
            variant=run.point.variant,
            seed=run.seed,
            origin=run.point.origin,
            status="missing",
            config=run.config.stored(),
            fold=run.fold,
            chosen=True,
        )
        for run in runs
    ]
    return DryRun(
        Summary(study=None, data={}, trained=0, reused=0, failed=0, runs=listed, verdicts=[], effects=[]),
        runs,
    )
