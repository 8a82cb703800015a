"""A cross-validated study's model: one more run of a variant, on all the training rows."""

from contextlib import chdir
from pathlib import Path

from analysis.study.points import PointRecord
from search_spaces import InputError
from search_spaces.validation import validated
from trainables.methods.method import method_of
from tuner.execution.cluster import Cluster
from tuner.execution.executor import Executor
from tuner.execution.in_process import InProcess
from tuner.listener import Listener
from tuner.planning.plan import Plan
from tuner.planning.precision import AutoPrecision
from tuner.planning.runs import Point, Run
from tuner.planning.work import missing_work
from tuner.running.loop import store_inputs, while_locked
from tuner.spec.options import KINDS, StudyOptions
from tuner.store.records import StudyRecord
from tuner.store.store import Store


def final_model(store: Store, study: StudyRecord, point: PointRecord, listener: Listener) -> Path:
    """It is trained when first asked for."""
    if (key := study.final_runs.get(point.point)) and (folder := store.model(key)):
        return folder
    typed_in = study.question.folder
    with chdir(typed_in if typed_in and Path(typed_in).is_dir() else "."):
        plan, run = _planned(store, study, point)
        with while_locked(plan.store, listener):
            store_inputs(plan)
            key = _train(plan, run, point, listener)
            latest = store.study(study.name) or study
            store.copy_study(
                latest.model_copy(update={"final_runs": latest.final_runs | {point.point: key}}), study.name
            )
    return Path(str(store.model(key)))


def _planned(store: Store, study: StudyRecord, point: PointRecord) -> tuple[Plan, Run]:
    kind = next(kind for kind in KINDS if kind == study.question.kind)
    options = validated(StudyOptions, study.question.asked | {"out": str(store.root)}, "option")
    try:
        as_run = Plan(kind, options)
        config = as_run.system.restore(point.config)
        if as_run.keys.of_config(config) != point.point:
            raise InputError("Its data, its encoder or its code has changed since.")
    except InputError as error:
        raise InputError(
            f"{study.name} is cross-validated, so its model must first be trained on all its rows. {error} "
            f"Run it again: {study.question.command}"
        ) from None
    method = method_of(config)
    configs = [config, *(stage.config for stage in method.first_stages(as_run.system.layout))]
    needs_validation = method.fits_on_validation or any(each.chooses_its_epoch for each in configs)
    options = options.model_copy(update={"folds": None, "keep_models": "all"})
    plan = Plan(kind, options, trains_on_all_rows=not needs_validation)
    return plan, Run(Point(point.variant, config), study.question.seeds[0])


def _train(plan: Plan, run: Run, point: PointRecord, listener: Listener) -> str:
    key = plan.keys.of_run(run)
    if work := missing_work(plan, [run]):
        listener.say(f"Training {run.label}, on {plan.inputs.data.sizes['train']:,} rows. This is done once.")
        precision = AutoPrecision(plan, [])
        for of_a_fold in point.keys:
            precision.follow(run, plan.store.record(of_a_fold))
        # One run gains nothing from a private Ray.
        with Cluster(plan, listener) if plan.options.address else InProcess(plan) as cluster:
            executor = Executor(plan, cluster, listener)
            executor.run(work, precision, lambda _: None)
        if error := executor.errors.get(key):
            raise InputError(f"The run on all the training rows failed: {error}")
    plan.store.keep_for_good(key)
    return key
