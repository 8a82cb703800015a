"""The tables of a study's figures, for the results of one model unless said otherwise."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from analysis.cells import NOTHING, by_variant, condition_metrics, metric_title, signed, spread, table_of
from analysis.metrics import CATEGORY_PREFIX, chance_content_effect
from analysis.results import Results
from analysis.table import Table
from analysis.verdicts import verdicts


def main_tables(results: Results) -> Iterator[Table]:
    """What the terminal shows."""
    wanted = results.study["tables"]
    yield summary_table(results, "validation")
    if "seeds" in wanted and len(results.study["seeds"]) > 1:
        yield seeds_table(results)
    if "conditions" in wanted:
        yield conditions_table(results, "validation")
    for evaluation in list(results.rows)[1:]:
        yield conditions_table(results, evaluation)


def summary_table(results: Results, evaluation: str) -> Table:
    header, rows, flags = [], [], []
    choosing = bool((results.runs["report_epoch"] == "best").any())
    for variant, runs in by_variant(results, evaluation):
        cells = {"Variant": variant, "Seeds": str(len(runs))} | _headline_cells(results, runs, evaluation)
        if results.study["field"] and choosing:
            cells["Best epoch"] = " ".join(runs["best_epoch"].astype(int).astype(str))
        cells |= {"Steps": f"{runs['steps'].mean():,.0f}", "Seconds": f"{runs['train_seconds'].mean():,.0f}"}
        header = list(cells)
        rows.append(list(cells.values()))
        flagged = [
            (seed, results.flag(key, evaluation)) for key, seed in zip(runs["key"], runs["seed"], strict=True)
        ]
        for flag in dict.fromkeys(flag for _, flag in flagged if flag):
            flags.append(f"{variant}: {flag} at seed {', '.join(str(s) for s, f in flagged if f == flag)}.")
    name, title = (
        ("sweep", f"Sweep of {results.study['field']}") if results.study["field"] else ("summary", "Variants")
    )
    return table_of(
        results,
        name,
        f"{title} on {_sized(results, evaluation)}",
        header,
        rows,
        "By chance: the content effect of a model with no bias, at that accuracy." * ("By chance" in header),
        "Each run's epoch is chosen on these rows, which flatters them." * choosing,
        *results.study.get("remarks", ()),
        *flags,
    )


def seeds_table(results: Results) -> Table:
    metrics = results.headline_metrics()
    rows = [
        [variant, str(run["seed"]), *(f"{run[metric]:.1f}" for metric in metrics)]
        for variant, runs in by_variant(results)
        for run in runs.to_dict("records")
    ]
    return table_of(
        results, "seeds", "Each seed on validation", ["Variant", "Seed", *map(metric_title, metrics)], rows
    )


def conditions_table(results: Results, evaluation: str) -> Table:
    metrics, further = condition_metrics(results, evaluation), evaluation != "validation"
    header, rows = [], []
    for variant, runs in by_variant(results, evaluation):
        cells = {"Variant": variant} | (_headline_cells(results, runs, evaluation) if further else {})
        cells |= {metric_title(metric): spread(runs[metric]) for metric in metrics}
        if "PV" in cells and not further:
            cells["σ"] = f"{runs[metrics].mean().std(ddof=0):.1f}"
        header = list(cells)
        rows.append(list(cells.values()))
    return table_of(
        results,
        f"conditions-{evaluation}" if further else "conditions",
        f"Accuracy by condition on {_sized(results, evaluation)}",
        header,
        rows,
        "Plausible or Implausible, then Valid or Invalid." * ("PV" in header),
        "σ is the deviation over the four conditions." * ("σ" in header),
    )


def categories_table(results: Results, evaluation: str) -> Table:
    variants = by_variant(results, evaluation)
    rows = [
        [str(name), f"{size:,}", *(spread(runs[f"{CATEGORY_PREFIX}{name}"]) for _, runs in variants)]
        for name, size in results.rows[evaluation]["category"].value_counts().items()
    ]
    header = ["Category", "Rows", *(variant for variant, _ in variants)]
    return table_of(
        results, f"categories-{evaluation}", f"Accuracy by category on {evaluation}", header, rows
    )


def epochs_table(results: Results) -> Table:
    diagnostics = [name for name in results.runs if str(name).startswith("diagnostic_")]
    rows = []
    for variant, runs in by_variant(results):
        history = results.epochs.merge(runs[["key", "best_epoch"]])
        best, last = history[history["epoch"] == history["best_epoch"]], history.groupby("key").tail(1)
        figures = [
            best["train_accuracy"],
            best["accuracy"],
            last["accuracy"],
            *(runs[name] for name in diagnostics),
        ]
        rows.append([variant, " ".join(runs["best_epoch"].astype(int).astype(str)), *map(spread, figures)])
    header = ["Variant", "Chosen epochs", "Training accuracy", "Accuracy", "Accuracy, last epoch"]
    header += [metric_title(str(name).removeprefix("diagnostic_")) for name in diagnostics]
    return table_of(results, "epochs", "The chosen epoch", header, rows)


def models_table(results: Results) -> Table:
    """Takes the results of all models."""
    scored = results.scored()
    variants = list(scored["variant"].unique())
    rows = [
        [str(model), *(spread(runs.loc[runs["variant"] == variant, "accuracy"]) for variant in variants)]
        for model, runs in scored.groupby("model", sort=False)
    ]
    return table_of(results, "models", "Accuracy on validation by encoder", ["Model", *variants], rows)


def verdict_tables(results: Results) -> Iterator[Table]:
    for evaluation in results.rows if results.study["reference"] else ():
        found = verdicts(results, evaluation)
        if found.empty:
            continue
        title = f"Verdicts against {results.study['reference']} on {_sized(results, evaluation)}"
        table = table_of(
            results,
            f"verdicts-{evaluation}",
            title,
            ["Variant", "Metric", "Difference", "95% interval", "Holm p", "Verdict"],
            [_verdict_row(row) for _, row in found.iterrows()],
            "Intervals cover seeds and rows, for one comparison; verdicts allow for the number of variants.",
        )
        if len(results.study["seeds"]) > 1:
            yield table
        elif evaluation == "validation":
            yield replace(
                table,
                header=["Verdict"],
                rows=[["None: one seed cannot tell a difference from noise."]],
                notes=list(results.warnings),
            )


def _verdict_row(row: pd.Series) -> list[str]:
    judged = pd.notna(row["p_holm"])
    return [
        row["variant"],
        metric_title(row["metric"]),
        signed(row["difference"]),
        f"{signed(row['low'])} to {signed(row['high'])}" if judged else NOTHING,
        ("< 0.001" if row["p_holm"] < 0.001 else f"{row['p_holm']:.3f}") if judged else NOTHING,
        ": ".join(filter(None, [row["verdict"], row["advice"]])),
    ]


def _headline_cells(results: Results, runs: pd.DataFrame, evaluation: str) -> dict[str, str]:
    cells = {"Accuracy": spread(runs["accuracy"])}
    if "content_effect" in runs:
        sizes = results.rows[evaluation]["condition"].value_counts().to_dict()
        cells["Content effect"] = spread(runs["content_effect"])
        cells["By chance"] = f"{chance_content_effect(runs['accuracy'].mean(), sizes):.1f}"
        cells["Score"] = spread(runs["score"])
    return cells


def _sized(results: Results, evaluation: str) -> str:
    return f"{evaluation}, {len(results.rows[evaluation]):,} rows"
