"""Writes a plan and its runs as the study's record, which is all that a report needs."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from analysis import study as parts
from analysis.metrics.standard import WORST_GROUP_ACCURACY
from search_spaces import Layout, Range, TrainingConfig
from search_spaces.baselines import BIAS_FIELDS, baseline_of
from tuner.planning.baselines import fallbacks, fewer_shallow_rows, groups_used
from tuner.planning.plan import Plan
from tuner.planning.runs import Point, Run
from tuner.store.records import FORMAT, StudyRecord

Validation = Callable[[Run], Mapping[str, float] | None]


def describe(plan: Plan, runs: Sequence[Run], validation: Validation) -> StudyRecord:
    system, options, data = plan.system, plan.options, plan.inputs.data
    by_point: dict[Point, list[Run]] = {}
    for run in runs:
        by_point.setdefault(run.point, []).append(run)
    values, contestants = objective_values(plan, runs, validation), Counter(point.row for point in by_point)
    return StudyRecord(
        format=FORMAT,
        name=plan.name,
        kind=plan.kind,
        system=system.name,
        command=options.command(plan.kind),
        folder=str(plan.folder),
        own_variants=options.model_dump(mode="json")["own_variants"],
        profile=options.profile,
        data=plan.data_label,
        sizes=data.sizes,
        evaluations=data.evaluations,
        folds=[fold.evaluations for fold in data.folds],
        seeds=list(options.seeds),
        looks=list(plan.looks.seeds),
        margin=options.margin,
        metric=plan.primary.name,
        epoch_metric=next((metric.name for metric in system.metrics[::-1] if metric.chooses_epoch), None),
        is_named=bool(options.name),
        toggles={
            name: off for name, off in system.toggles.items() if isinstance(off, bool | int | float | str)
        },
        asked=options.model_dump(mode="json", exclude_unset=True),
        training_rows=data.whole[0],
        model_files={model: plan.inputs.model(model)[1] for model in plan.models},
        validation_is_split_off=data.validation_is_split_off,
        overlaps=data.overlaps,
        validation_overlaps=data.validation_overlaps,
        categorised=data.categorised,
        keeps_units=data.keeps_units,
        facts=plan.facts,
        units=data.units,
        fold_by=" or ".join(options.fold_by) or None,
        text_headers=data.headers,
        searched={name: _in_words(span) for space in plan.spaces.values() for name, span in space.items()},
        keep_models=plan.keep_models,
        spelt_classes=system.layout.is_open,
        field=plan.grid.field,
        reference=plan.reference,
        reference_base=plan.grid.reference_base,
        factorial=plan.grid.cells,
        objective=parts.Objective(name=plan.objective.name, direction=plan.objective.direction),
        texts=system.layout.text_names,
        tables=dict(system.tables),
        remarks=[
            *system.remarks([point.config for point in by_point]),
            *fallbacks(list(by_point), system.layout, data),
        ],
        published=[parts.PublishedTable(**asdict(table)) for table in system.published],
        own_metrics=[
            parts.OwnMetric(name=m.name, lower_is_better=m.lower_is_better, limits=m.limits)
            for m in system.metrics
        ],
        points=[
            _point(plan, point, its_runs, values.get(point.row), validation, contestants[point.row] > 1)
            for point, its_runs in by_point.items()
        ],
    )


def objective_values(
    plan: Plan, runs: Sequence[Run], validation: Validation
) -> dict[tuple[str, str], float | None]:
    """For each row of the study, over the first seeds' chosen runs."""
    scored: dict[tuple[str, str], list[Mapping[str, float] | None]] = {}
    first_seeds = set(plan.options.seeds)
    for run in runs:
        if run.chosen and run.seed in first_seeds:
            scored.setdefault(run.point.row, []).append(validation(run))
    return {row: plan.objective.value(metrics) for row, metrics in scored.items()}


def _point(
    plan: Plan,
    point: Point,
    runs: list[Run],
    objective: float | None,
    validation: Validation,
    is_contested: bool,
) -> parts.Point:
    slots = [
        parts.Slot(
            key=plan.keys.of_run(run),
            seed=run.seed,
            fold=run.fold,
            chosen=run.chosen,
            validation_merit=plan.objective.merit(metrics) if (metrics := validation(run)) else None,
        )
        for run in runs
    ]
    baseline = baseline_of(point.config)
    return parts.Point(
        variant=point.variant,
        base=point.base,
        origin=point.origin,
        point=plan.keys.of_point(point),
        keys=[slot.key for slot in slots],
        objective=objective,
        config=point.config.stored(),
        runs=slots,
        groups_used=groups_used(
            point.config,
            _is_chosen_by_groups(plan, point, is_contested),
            plan.system.layout,
            plan.inputs.data,
        ),
        in_effect=_in_effect(point.config, plan.system.layout),
        is_baseline=baseline is not None,
        bias_model=baseline.bias_model_for(plan.system.layout) if baseline else None,
        shallow_rows=fewer_shallow_rows(point.config, plan.system.layout, plan.inputs.data),
        tuned=point.config.model_dump(mode="json", include=set(point.tuned)),
        tuned_in_vain=sorted(point.config.inert_fields().intersection(point.tuned)),
    )


def _in_effect(config: TrainingConfig, layout: Layout) -> list[str]:
    if not (baseline := baseline_of(config)):
        return [name for name in type(config).model_fields if name not in config.inert_fields()]
    # The bias model has a field of its own, and only a shallow one has settings.
    unused = {"bias_model"} if baseline.bias_model_for(layout) == "shallow" else set(BIAS_FIELDS)
    return [name for name in baseline.card.fields if name not in unused or not baseline.has_bias_model]


def _in_words(span: Range | tuple[object, ...]) -> str:
    if isinstance(span, tuple):
        return " or ".join(map(parts.short, span))
    return f"from {parts.short(span.low)} to {parts.short(span.high)}" + (
        " on a log scale" if span.log else ""
    )


def _is_chosen_by_groups(plan: Plan, point: Point, is_contested: bool) -> bool:
    """Whether a metric that reads validation's groups chose its epoch, its values or the point itself."""
    config, choosers = point.config, [plan.primary.name] if is_contested else []
    if config.report_epoch == "best" and config.epochs > 1:
        choosers.append(plan.keys.epoch_metric(config) or plan.usual_epoch_metric)
    if point.origin == "optuna":
        choosers.append(plan.objective.name)
    reading = [metric.name for metric in plan.metrics if metric.conditions or metric is WORST_GROUP_ACCURACY]
    # Syllogisms' own objective is made of the content effect.
    return not {*reading, *(plan.system.objectives if plan.system.layout.attributes else ())}.isdisjoint(
        choosers
    )
