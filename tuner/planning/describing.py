"""Writes a plan and its runs as the study's record, which is all that a report needs."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict

from analysis.study.data_facts import DataFacts
from analysis.study.names import TRAIN, VALIDATION, short
from analysis.study.points import PointRecord, Slot
from analysis.study.question import Goal, OwnMetric, PublishedTable, Question
from search_spaces import Range, TrainingConfig
from trainables.methods.method import method_of, unshown_fields
from tuner.planning.methods import adaptation_of, fallbacks, groups_used, training_data
from tuner.planning.plan import Plan
from tuner.planning.runs import Point, Run
from tuner.store.records import FORMAT, StudyRecord

Validation = Callable[[Run], Mapping[str, float] | None]


def describe(plan: Plan, runs: Sequence[Run], validation: Validation) -> StudyRecord:
    by_point: dict[Point, list[Run]] = {}
    for run in runs:
        by_point.setdefault(run.point, []).append(run)
    values, contestants = objective_values(plan, runs, validation), Counter(point.row for point in by_point)
    return StudyRecord(
        format=FORMAT,
        name=plan.name,
        question=_question(plan),
        data=_data_facts(plan),
        remarks=[
            *plan.system.remarks([point.config for point in by_point]),
            *fallbacks(list(by_point), plan.system.layout, plan.inputs.data),
        ],
        points=[
            _point(plan, point, its_runs, values.get(point.row), validation, contestants[point.row] > 1)
            for point, its_runs in by_point.items()
        ],
    )


def _question(plan: Plan) -> Question:
    system, options = plan.system, plan.options
    return Question(
        kind=plan.kind,
        command=options.command(plan.kind),
        folder=str(plan.folder),
        asked=options.model_dump(mode="json", exclude_unset=True),
        is_named=bool(options.name),
        keep_models=plan.keep_models,
        system=system.name,
        profile=options.profile,
        own_variants=options.model_dump(mode="json")["own_variants"],
        toggles={
            name: off for name, off in system.toggles.items() if isinstance(off, bool | int | float | str)
        },
        tables=dict(system.tables),
        published=[PublishedTable(**asdict(table)) for table in system.published],
        own_metrics=list(map(OwnMetric.of, system.metrics)),
        epoch_metric=next((metric.name for metric in system.metrics[::-1] if metric.chooses_epoch), None),
        model_files={model: plan.inputs.model(model)[1] for model in plan.models},
        seeds=list(options.seeds),
        max_seeds=options.max_seeds,
        planned=options.planned,
        field=plan.grid.field,
        searched={name: _in_words(span) for space in plan.spaces.values() for name, span in space.items()},
        factorial=plan.grid.cells,
        objective=Goal(name=plan.objective.name, direction=plan.objective.direction),
        ranking=Goal(name=plan.ranking.name, direction=plan.ranking.direction),
        metric=plan.primary.name,
        positive=plan.keys.positive,
        group_rules=options.group,
        reference=plan.reference,
        reference_base=plan.grid.reference_base,
        all_pairs=options.all_pairs,
        margin=options.margin,
    )


def _data_facts(plan: Plan) -> DataFacts:
    data, layout = plan.inputs.data, plan.system.layout
    has_units = any(plan.facts[name].units < plan.facts[name].rows for name in (TRAIN, VALIDATION))
    return DataFacts(
        source=plan.data_label,
        texts=layout.text_names,
        text_headers=data.headers,
        spelt_classes=layout.is_open,
        sizes=data.sizes,
        contents=plan.facts,
        categorised=data.categorised,
        training_rows=data.whole[0],
        evaluations=data.evaluations,
        splits=[split.evaluations for split in data.splits],
        units=data.units,
        validation_is_split_off=data.validation_is_split_off,
        kept_together="units" if data.keeps_units and has_units else None,
        split_is_published=data.split_is_published,
        fold_by=" or ".join(plan.options.fold_by) or None,
        tying_column=data.tying_column,
        overlaps=data.overlaps,
        validation_overlaps=data.validation_overlaps,
    )


def objective_values(
    plan: Plan, runs: Sequence[Run], validation: Validation
) -> dict[tuple[str, str], float | None]:
    """For each row of the study, over the first seeds' chosen runs."""
    scored: dict[tuple[str, str], list[Mapping[str, float] | None]] = {}
    first_seeds = set(plan.options.seeds)
    for run in runs:
        if run.chosen and (run.seed in first_seeds or run.point.seeding != "shared"):
            scored.setdefault(run.point.row, []).append(validation(run))
    return {row: plan.objective.value(metrics) for row, metrics in scored.items()}


def _point(
    plan: Plan,
    point: Point,
    runs: list[Run],
    objective: float | None,
    validation: Validation,
    is_contested: bool,
) -> PointRecord:
    slots = [
        Slot(
            key=plan.keys.of_run(run),
            seed=run.seed,
            fold=run.fold,
            chosen=run.chosen,
            validation_merit=plan.ranking.merit(metrics) if (metrics := validation(run)) else None,
        )
        for run in runs
    ]
    method, layout = method_of(point.config), plan.system.layout
    return PointRecord(
        variant=point.variant,
        base=point.base,
        origin=point.origin,
        point=plan.keys.of_point(point),
        objective=objective,
        config=point.config.model_dump(mode="json"),
        runs=slots,
        groups_used=groups_used(
            point.config,
            _is_chosen_by_groups(plan, point, is_contested),
            plan.system.layout,
            plan.inputs.data,
        ),
        in_effect=method.fields_in_effect(layout) if method.name else _in_effect(point.config),
        method=method.account(training_data(point.config, layout, plan.inputs.data)) if method.name else None,
        leaves_a_model=method.leaves_a_model(layout),
        starts_from_a_chosen_epoch=any(
            stage.config.chooses_its_epoch for stage in method.first_stages(layout)
        ),
        sees_validation=method.sees_validation,
        seeding=point.seeding,
        paths=list(method.paths),
        unscored=[name for name in plan.inputs.data.evaluations if not method.scores(name)],
        beside=point.beside,
        adaptation=adaptation_of(point.config),
        tuned=point.config.model_dump(mode="json", include=set(point.tuned)),
        inert=sorted(unshown_fields(point.config, layout)),
        tuned_in_vain=sorted(point.config.inert_fields().intersection(point.tuned)),
    )


def _in_effect(config: TrainingConfig) -> list[str]:
    return [name for name in type(config).model_fields if name not in config.inert_fields()]


def _in_words(span: Range | tuple[object, ...]) -> str:
    if isinstance(span, tuple):
        return " or ".join(map(short, span))
    return f"from {short(span.low)} to {short(span.high)}" + (" on a log scale" if span.log else "")


def _is_chosen_by_groups(plan: Plan, point: Point, is_contested: bool) -> bool:
    """Whether a metric that reads validation's groups chose its epoch, its values or the point itself."""
    config, choosers = point.config, [plan.primary.name] if is_contested else []
    if config.chooses_its_epoch:
        choosers.append(plan.keys.epoch_metric(config) or plan.usual_epoch_metric)
    if point.origin == "optuna":
        choosers.append(plan.objective.name)
    reading = [metric.name for metric in plan.metrics if metric.conditions or metric.reads_groups]
    # Syllogisms' own objective is made of the content effect.
    return not {*reading, *(plan.system.objectives if plan.system.layout.attributes else ())}.isdisjoint(
        choosers
    )
