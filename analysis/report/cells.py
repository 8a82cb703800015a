"""How names and figures are written in tables."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import pandas as pd

from analysis.metrics import CATEGORY_PREFIX, in_order
from analysis.report.render.table import NOTHING, Cell, Table
from analysis.results import Results, by_variant
from analysis.statistics.judging import BETTER, EQUIVALENT, WORSE
from analysis.study.points import Row

OPTUNA_MARK = " †"
GROUP_LABELS = "Group labels: those that a method used, to train or to choose its epoch or settings."
MARKS = {BETTER: "▲", WORSE: "▼", EQUIVALENT: "≈"}
EXPLORATORY_MARKS = {BETTER: "△", WORSE: "▽", EQUIVALENT: "∼"}
LONGEST_INITIALS = 2
MOST_NAMED = 8
TITLES = {
    "macro_f1": "Macro-F1",
    "mcc": "MCC",
    "worst_group_accuracy": "Worst group",
    "fpr_gap": "FPR gap",
    "tpr_gap": "TPR gap",
    "auroc": "AUROC",
}
MEANINGS = {
    "content_effect": "The content effect is how much accuracy depends on whether a conclusion sounds true, "
    "and on its validity; lower is better.",
    "score": "The score is accuracy, discounted by the content effect.",
    "worst_group_accuracy": "The worst group is each seed's lowest accuracy on one label, within one group "
    "if there are groups.",
    "fpr_gap": "The FPR gap is the highest false-positive rate of any group less the lowest.",
    "tpr_gap": "The TPR gap is the highest true-positive rate of any group less the lowest.",
    "calibration_error": "The calibration error is the mean gap between confidence and accuracy.",
}


def meanings(metrics: Iterable[str]) -> list[str]:
    return [MEANINGS[name] for name in dict.fromkeys(metrics) if name in MEANINGS]


def condition_title(results: Results, metric: str) -> str:
    return metric.removeprefix("accuracy_") if results.study.data.spelt_classes else metric_title(metric)


def metric_title(metric: str) -> str:
    if metric in TITLES:
        return TITLES[metric]
    if metric.startswith(CATEGORY_PREFIX):
        return metric.removeprefix(CATEGORY_PREFIX)
    name = metric.removeprefix("accuracy_")
    return name.upper() if len(name) <= LONGEST_INITIALS else name.replace("_", " ").capitalize()


def condition_metrics(results: Results, evaluation: str) -> list[str]:
    conditions = results.rows[evaluation]["condition"].unique().tolist()
    return [f"accuracy_{name}" for name in in_order(conditions, results.metrics)]


def sized(results: Results, evaluation: str) -> str:
    folds = f" in {len(results.study.data.splits)} folds" if results.study.data.is_pooled(evaluation) else ""
    return f"{results.printed(evaluation)}, {len(results.rows[evaluation]):,} rows{folds}"


def spread(values: pd.Series) -> str:
    """A mean that leaves out seeds without the figure says so, since they may be the worst."""
    seeds, values = len(values), values.dropna()
    if values.empty:
        return NOTHING
    mean, deviation = float(values.mean()), float(values.std(ddof=1)) if len(values) > 1 else None
    text = f"{mean:.1f}" if deviation is None else f"{mean:.1f} ± {deviation:.1f}"
    text += f" ({len(values)} of {seeds} seeds)" * (len(values) < seeds)
    return Cell(text, {"mean": mean, "deviation": deviation})


def seeds_had(results: Results) -> str:
    """Such as "3 to 5 seeds", over the variants."""
    counts = results.scored().groupby("variant").size()
    seeds = str(counts.min()) if counts.nunique() == 1 else f"{counts.min()} to {counts.max()}"
    return f"{seeds} {'seed' if seeds == '1' else 'seeds'}"


def steps_of(seeds: pd.DataFrame) -> str:
    """Nothing for a variant that did not train in our loop."""
    return f"{seeds['steps'].mean():,.0f}" if seeds["steps"].any() else NOTHING


def signed(value: float | None) -> str:
    if value is None:
        return NOTHING
    return Cell(f"{round(value, 1) + 0.0:+.1f}".replace("-", "−"), {"": value})


def interval(low: float | None, high: float | None) -> str:
    # An interval that ends just under 0 must not seem to hold it.
    end = "−0.0" if high is not None and -0.05 < high < 0 else signed(high)
    return Cell(f"{signed(low)} to {end}", {"low": low, "high": high})


def in_words(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def some_in_words(names: Sequence[str]) -> str:
    return in_words(
        [*names[:MOST_NAMED], *([f"{len(names) - MOST_NAMED} more"] if len(names) > MOST_NAMED else [])]
    )


def metric_name(metric: str) -> str:
    """Within a sentence."""
    names = TITLES | {"worst_group_accuracy": "worst-group accuracy", "macro_f1": "macro-F1"}
    return names.get(metric, metric.replace("_", " "))


def shown(results: Results, variant: str) -> str:
    proposed = results.once(
        "proposed", lambda: {p.variant for p in results.study.points if p.origin == "optuna"}
    )
    return results.printed(variant) + (OPTUNA_MARK if variant in proposed else "")


def row_shown(results: Results, row: Row) -> str:
    return shown(results, row[1]) + (
        f" with {results.plain_name(row[0])}" if len(results.study.models) > 1 else ""
    )


def as_in(table: str, results: Results) -> Results:
    """A table that mirrors a paper's has the kept models' figures. Any other has those that are judged."""
    return results if results.study.question.tables.get(table) else results.judged


def epoch_notes(results: Results, evaluation: str) -> list[str]:
    """Every table of figures on rows that may have chosen the epochs says how those are scored."""
    runs = results.runs.reindex(columns=["key", "variant", "epoch_chosen_by"], fill_value="")
    choosing = runs[runs["epoch_chosen_by"] != ""]
    if choosing.empty or not results.study.data.is_validation(evaluation):
        return []
    name = results.printed(evaluation)
    if not results.is_cross_fitted:
        by_halves = ["Verdicts correct for that."] * results.judged.is_cross_fitted
        return [
            " ".join([f"Runs are at their best epoch on {name}, which tends to flatter them.", *by_halves])
        ]
    note = f"Since {name} chose the epochs, it is scored in two halves, each at the other's choice."
    flattered = dict.fromkeys(
        shown(results, variant)
        for key, variant, chosen_by in choosing.itertuples(index=False)
        if chosen_by == "first stage" or not results.cross_fitted(key, evaluation)
    )
    if flattered:
        note += (
            f" That cannot be done for {some_in_words(list(flattered))}, whose figures there may be too high."
        )
    return [note]


def unequal_seeds_notes(results: Results) -> list[str]:
    counts = results.scored().query("seeding == 'shared'").groupby("variant").size()
    note = "A comparison has only the seeds that both sides have, so it may disagree with the means."
    return [note] if counts.nunique() > 1 else []


def shown_variants(results: Results, evaluation: str | None = None) -> list[tuple[str, pd.DataFrame]]:
    return [(shown(results, variant), seeds) for variant, seeds in by_variant(results, evaluation)]


def table_of(
    results: Results,
    name: str,
    title: str,
    header: list[str],
    rows: list[list[str]],
    *notes: str,
    spans: Sequence[str] = (),
) -> Table:
    """Adds what every table must say: its context, the meaning of its marks, and any gaps in the study."""
    cells = [cell for row in rows for cell in row]
    marks = {
        " ± ": "± is the sample standard deviation over seeds.",
        OPTUNA_MARK: "† Proposed by Optuna from validation results.",
    }
    legend = [note for mark, note in marks.items() if any(mark in cell for cell in cells)]
    if number := results.study.question.tables.get("examples" if name.startswith("examples-") else name):
        title += f" (as the paper's {'Tables' if ' ' in number else 'Table'} {number})"
    table = Table(
        name,
        title,
        results.context,
        header,
        rows,
        [*filter(None, notes), *legend, *results.warnings, *results.caveats],
    )
    return replace(table, spans=list(spans)).without_empty_columns()


def reference_shown(results: Results) -> str:
    study = results.study
    if study.question.reference_base:
        return f"{results.printed(study.question.reference_base)} at each {study.question.field}"
    return results.printed(str(study.question.reference))
