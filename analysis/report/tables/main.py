"""The paper's main table: every variant against every evaluation set."""

from collections.abc import Sequence

from analysis.metrics import Metric
from analysis.metrics.mlaci import CONTENT_EFFECT
from analysis.report.cells import (
    EXPLORATORY_MARKS,
    GROUP_LABELS,
    MARKS,
    epoch_notes,
    meanings,
    metric_name,
    metric_title,
    reference_shown,
    seeds_had,
    shown,
    spread,
    steps_of,
    table_of,
    unequal_seeds_notes,
)
from analysis.report.prose.reservations import reservations
from analysis.report.render.table import NOTHING, Cell, Table
from analysis.results import ONE_CLASS, Results, by_variant
from analysis.statistics.findings import TWINS, is_exploratory
from analysis.statistics.verdicts import verdicts
from analysis.study.names import VALIDATION


def main_table(results: Results, metrics: Sequence[str] = ()) -> Table:
    """For the results of one model. Sets that chose nothing come first."""
    results = results.judged
    study, variants = results.study, dict(by_variant(results))
    names = list(metrics or dict.fromkeys([study.question.metric, "accuracy", CONTENT_EFFECT.name]))
    columns = [
        (evaluation, metric)
        for evaluation in study.data.reported_sets
        for name in names
        for metric in results.metrics_on(evaluation)
        if metric.name == name
    ]
    cells = [_column(results, *column) for column in columns]
    header = ["Variant", *(metric_title(metric.name) for _, metric in columns)]
    spans = ["", *(results.printed(evaluation) for evaluation, _ in columns)]
    rows = [
        [shown(results, variant), *(column.get(variant, NOTHING) for column in cells)] for variant in variants
    ]
    if study.data.has_training_rows:
        used = {point.variant: ", ".join(point.groups_used) for point in study.points if study.has_methods}
        header, spans = [*header, "Steps", "Group labels"], [*spans, "", ""]
        for row, (variant, seeds) in zip(rows, variants.items(), strict=True):
            row += [steps_of(seeds), used.get(variant) or NOTHING]
    had = [name for name in names if any(metric.name == name for _, metric in columns)] or names
    title, notes = f"{', '.join(map(metric_name, had))} (%)", _notes(results, columns)
    if study.has_methods and any(point.groups_used for point in study.points):
        notes.append(GROUP_LABELS)
    notes += [*meanings(had), *reservations(results, had)]
    return table_of(results, "main", title[0].upper() + title[1:], header, rows, *notes, spans=spans)


def _column(results: Results, evaluation: str, metric: Metric) -> dict[str, str]:
    found = verdicts(results, evaluation)
    judged = {v.variant: v for v in found if v.metric == metric.name and v.verdict not in TWINS}
    twins = {v.variant: v.advice.removeprefix("as ") for v in found if v.verdict in TWINS}
    values = {variant: seeds[metric.name] for variant, seeds in by_variant(results, evaluation)}
    merits = {
        variant: round(metric.merit(seeds.mean()), 1) for variant, seeds in values.items() if seeds.count()
    }
    # One class can be right on most rows of a set, or on all, and that is no merit.
    constant = {
        variant
        for variant, seeds in by_variant(results, evaluation)
        for keys in seeds["keys"]
        if any(results.flag(key, name) == ONE_CLASS for key in keys for name in (evaluation, VALIDATION))
    }
    cells: dict[str, str] = {}
    for variant, merit in merits.items():
        figure, verdict = spread(values[variant]), judged.get(twins.get(variant, variant))
        parts = dict(getattr(figure, "parts", {}))
        if verdict:
            parts |= {
                name: getattr(verdict, name)
                for name in ("difference", "low", "high", "verdict", "exploratory")
            }
        mark = (
            (EXPLORATORY_MARKS if verdict.exploratory else MARKS).get(verdict.verdict, "") if verdict else ""
        )
        is_best = min(merits.values()) < merit == max(merits.values())
        cells[variant] = Cell(figure, parts, mark, is_best and variant not in constant)
    return cells


def _notes(results: Results, columns: Sequence[tuple[str, Metric]]) -> list[str]:
    study = results.study
    flags = (results.flag(key, name) for key in results.runs["key"] for name in study.data.sets)
    unless = ", unless it predicts one class" if ONE_CLASS in flags else ""
    notes = [f"Means over {seeds_had(results)}; the best is bold{unless}."]
    if study.question.reference and not study.lacks_seeds and results.scored()["variant"].nunique() > 1:
        alike = (
            f", ≈ equivalent to it within {study.question.margin:g} points" if study.question.margin else ""
        )
        notes.append(
            f"▲ better than {reference_shown(results)}, ▼ worse{alike}, at 5% after Holm's correction; "
            "with no mark, no difference was shown."
        )
        if len(columns) > 1 or any(is_exploratory(results, name, metric.name) for name, metric in columns):
            notes.append(
                f"Only {metric_name(study.question.metric)} on {results.printed(results.headline)} is "
                f"confirmatory. Exploratory marks are △ better, ▽ worse{', ∼ equivalent' * bool(alike)}."
            )
        notes += unequal_seeds_notes(results)
    # The content effect's meaning says so.
    unsaid = (metric for _, metric in columns if metric.lower_is_better and metric is not CONTENT_EFFECT)
    if lower := dict.fromkeys(metric_name(metric.name) for metric in unsaid):
        notes.append(f"Lower is better for {', '.join(lower)}.")
    if VALIDATION in study.data.reported_sets:
        notes += epoch_notes(results, VALIDATION)
    if chose := [results.printed(name) for name in study.data.reported_sets if study.chosen_on(name)]:
        notes.append(f"Settings were chosen on {' and '.join(chose)}, which flatters their figures there.")
    if "first_stage_steps" in results.runs:
        notes.append("Training steps include those of any model that a method needs first.")
    return notes
