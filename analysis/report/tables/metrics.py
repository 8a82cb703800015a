"""The tables of a study's figures, for the results of one model unless said otherwise."""

from collections import Counter
from collections.abc import Iterator

import pandas as pd

from analysis.groups import memberships
from analysis.metrics import CATEGORY_PREFIX
from analysis.report.cells import (
    GROUP_LABELS,
    NOTHING,
    as_in,
    condition_metrics,
    condition_title,
    epoch_notes,
    meanings,
    metric_title,
    shown_variants,
    sized,
    spread,
    steps_of,
    table_of,
)
from analysis.report.prose.groups import missing_groups_notes, worst_group_notes
from analysis.report.render.table import Table
from analysis.report.tables.tuning import tuning_table
from analysis.results import Results
from analysis.study.names import VALIDATION
from analysis.study.points import PointRecord

MOST_CONDITIONS = 12


def main_tables(results: Results) -> Iterator[Table]:
    """What the terminal shows under --verbose."""
    study = results.study
    yield summary_table(as_in("sweep" if study.question.field else "summary", results), results.headline)
    if study.is_tuned:
        yield tuning_table(results)
    if "seeds" in study.question.tables and results.scored()["seed"].nunique() > 1:
        yield seeds_table(as_in("seeds", results))
    for evaluation in study.data.sets:
        if "conditions" in study.question.tables or len(study.data.sets) > 1:
            yield conditions_table(as_in("conditions", results), evaluation)


def summary_table(results: Results, evaluation: str) -> Table:
    study, header, rows, notes = results.study, [], [], []
    choosing = bool((results.runs["report_epoch"] == "best").any())
    used = {point.variant: ", ".join(point.groups_used) for point in study.points}
    for variant, seeds in shown_variants(results, evaluation):
        cells = {"Variant": variant, "Seeds": str(len(seeds))} | _metric_cells(results, seeds, evaluation)
        if study.question.field and choosing and not study.data.is_cross_validated:
            cells["Best epoch"] = _epochs(seeds)
        if study.data.has_training_rows:
            seconds = f"{seeds['train_seconds'].mean():,.0f}" if seeds["train_examples"].any() else NOTHING
            cells |= {"Steps": steps_of(seeds), "Seconds": seconds}
        if study.has_methods:
            cells["Group labels"] = used[seeds["variant"].iloc[0]] or NOTHING
        header = list(cells)
        rows.append(list(cells.values()))
    if "first_stage_steps" in results.runs:
        notes.append("Steps and seconds include first stages.")
    if "Group labels" in header and any(used.values()):
        notes.append(GROUP_LABELS)
    for metric in results.metrics_on(evaluation):
        if metric.by_chance:
            notes.append(
                f"By chance: the {metric_title(metric.name).lower()} of an unbiased model at that accuracy."
            )
    notes += meanings(metric.name for metric in results.brief_metrics(evaluation))
    notes += epoch_notes(results, evaluation)
    if study.data.is_cross_validated:
        notes.append(
            "A seed's figures are of its folds' predictions together. Steps and seconds are those of one run."
        )
    name, title = (
        ("sweep", f"Sweep of {study.question.field}") if study.question.field else ("summary", "Variants")
    )
    notes += [*worst_group_notes(results, evaluation), *study.remarks, *_flags(results, evaluation)]
    return table_of(results, name, f"{title} on {sized(results, evaluation)}", header, rows, *notes)


def seeds_table(results: Results) -> Table:
    metrics = [metric.name for metric in results.brief_metrics()]
    rows = []
    for variant, seeds in shown_variants(results):
        point = _point_of(results, seeds)
        for seed in seeds.to_dict("records"):
            name = point.run_name(seed["seed"], results.headline)
            rows.append([variant, name, *(f"{seed[metric]:.1f}" for metric in metrics)])
    header = ["Variant", "Seed", *map(metric_title, metrics)]
    title = f"Each seed on {results.printed(results.headline)}"
    notes = [*epoch_notes(results, results.headline), *missing_groups_notes(results, results.headline)]
    return table_of(results, "seeds", title, header, rows, *notes)


def conditions_table(results: Results, evaluation: str) -> Table:
    conditions, header, rows = condition_metrics(results, evaluation), [], []
    notes = [metric.legend for metric in results.metrics_on(evaluation) if metric.legend]
    with_deviation = bool(notes) and evaluation == results.headline
    if len(conditions) > MOST_CONDITIONS:
        notes.append(f"The report's table of groups has the hardest of the {len(conditions):,} classes.")
        conditions = []
    for variant, seeds in shown_variants(results, evaluation):
        cells = [("Variant", variant)]
        if evaluation != results.headline:
            cells += _metric_cells(results, seeds, evaluation).items()
        cells += [(condition_title(results, name), spread(seeds[name])) for name in conditions]
        if with_deviation:
            cells.append(("σ", f"{seeds[conditions].mean().std(ddof=0):.1f}"))
        header = [title for title, _ in cells]
        rows.append([cell for _, cell in cells])
    if evaluation != results.headline:
        notes += worst_group_notes(results, evaluation)
    notes += epoch_notes(results, evaluation)
    if with_deviation:
        notes.append("σ is the deviation over the conditions.")
    if results.study.data.is_cross_validated and not results.study.data.is_pooled(evaluation):
        counts = ", and counts are of all their rows" * results.study.data.is_dealt(evaluation)
        notes.append(f"A seed's figures are the mean over its folds' models{counts}.")
    name = "conditions" if evaluation == VALIDATION else f"conditions-{evaluation}"
    return table_of(
        results, name, f"Accuracy by condition on {sized(results, evaluation)}", header, rows, *notes
    )


def metrics_table(results: Results, evaluation: str) -> Table:
    metrics = [metric.name for metric in results.metrics_on(evaluation)]
    rows = [
        [variant, *(spread(seeds[metric]) for metric in metrics)]
        for variant, seeds in shown_variants(results, evaluation)
    ]
    title, header = f"Every metric on {sized(results, evaluation)}", ["Variant", *map(metric_title, metrics)]
    notes = [*epoch_notes(results, evaluation), *missing_groups_notes(results, evaluation)]
    return table_of(results, f"metrics-{evaluation}", title, header, rows, *notes)


def categories_table(results: Results, evaluation: str) -> Table:
    variants = shown_variants(results, evaluation)
    rows = [
        [str(name), f"{size:,}", *(spread(seeds[f"{CATEGORY_PREFIX}{name}"]) for _, seeds in variants)]
        for name, size in memberships(results.rows[evaluation])["category"].value_counts().items()
    ]
    header = ["Category", "Rows", *(variant for variant, _ in variants)]
    return table_of(
        results,
        f"categories-{evaluation}",
        f"Accuracy by category on {results.printed(evaluation)}",
        header,
        rows,
        *epoch_notes(results, evaluation),
    )


def epochs_table(results: Results) -> Table:
    diagnostics = [name for name in results.runs if str(name).startswith("diagnostic_")]
    rows = []
    for variant, seeds in shown_variants(results):
        runs = results.runs_of(seeds).dropna(subset="best_epoch")
        if runs.empty:
            continue
        history = results.epochs.merge(runs[["key", "best_epoch"]])
        best, last = history[history["epoch"] == history["best_epoch"]], history.groupby("key").tail(1)
        figures = [
            best.reindex(columns=["train_accuracy"])["train_accuracy"],
            best["accuracy"],
            last["accuracy"],
            *(runs[name] for name in diagnostics),
        ]
        rows.append([variant, _epochs(runs), *map(spread, figures)])
    header = ["Variant", "Chosen epochs", "Training batches", "Accuracy", "Accuracy, last epoch"]
    header += [metric_title(str(name).removeprefix("diagnostic_")) for name in diagnostics]
    note = (
        "In this table the deviation is over every fold's run."
        if results.study.data.is_cross_validated
        else ""
    )
    meaning = (
        "Training batches is the accuracy on those during the epoch, while the model was still learning. "
        "Where validation chose the epoch, its figures here may be above those that verdicts use."
    )
    return table_of(results, "epochs", "The chosen epoch, on validation", header, rows, meaning, note)


def models_table(results: Results) -> Table:
    """Takes the results of all models."""
    results = as_in("models", results)
    scored, primary = results.scored(), results.metrics[0].name
    variants = list(scored["variant"].unique())
    rows = [
        [
            results.plain_name(str(model)),
            *(spread(seeds.loc[seeds["variant"] == variant, primary]) for variant in variants),
        ]
        for model, seeds in scored.groupby("model", sort=False)
    ]
    return table_of(
        results,
        "models",
        f"{metric_title(primary)} on {results.headline} by encoder",
        ["Model", *map(results.printed, variants)],
        rows,
        *epoch_notes(results, results.headline),
    )


def _metric_cells(results: Results, seeds: pd.DataFrame, evaluation: str) -> dict[str, str]:
    cells = {}
    for metric in results.brief_metrics(evaluation):
        cells[metric_title(metric.name)] = spread(seeds[metric.name])
        if metric.by_chance:
            conditions = results.rows[evaluation]["condition"]
            if not results.study.data.is_pooled(evaluation):
                conditions = conditions.iloc[results.predictions(seeds["key"].iloc[0], evaluation).rows]
            cells["By chance"] = f"{metric.by_chance(seeds['accuracy'].mean(), Counter(conditions)):.1f}"
    return cells


def _epochs(runs: pd.DataFrame) -> str:
    """A refit of a last layer takes no steps of its own, and has no epochs to choose from."""
    runs = runs[runs["steps"] != runs.get("first_stage_steps", 0)]
    return " ".join(runs["best_epoch"].dropna().astype(int).astype(str)) or NOTHING


def _point_of(results: Results, seeds: pd.DataFrame) -> PointRecord:
    variant = seeds["variant"].iloc[0]
    return next(point for point in results.study.points if point.variant == variant)


def _flags(results: Results, evaluation: str) -> Iterator[str]:
    for variant, seeds in shown_variants(results, evaluation):
        point = _point_of(results, seeds)
        flagged: dict[str, list[str]] = {}
        for run in results.runs_of(seeds).to_dict("records"):
            fold = f" (fold {run['fold']})" if results.study.data.is_cross_validated else ""
            name = point.run_name(run["seed"], evaluation)
            flagged.setdefault(results.flag(run["key"], evaluation), []).append(name + fold)
        for flag, runs in flagged.items():
            listed = ", ".join(runs)
            where = {"shared": f" at seed {listed}", "own": f" in {listed}", "none": ""}[point.seeding]
            yield from [f"{variant}: {flag}{where}."] if flag else ()
