"""A paper's figures beside ours."""

from collections.abc import Iterator

from analysis.report.cells import epoch_notes, metric_title, spread, table_of
from analysis.report.render.table import Table
from analysis.results import Results, by_variant
from analysis.study.names import VALIDATION


def published_tables(results: Results) -> Iterator[Table]:
    """For the results of one model. Where the paper used that model too, only those figures are shown."""
    ours, published = dict(by_variant(results, VALIDATION)), results.study.question.published
    relevant = [table for table in published if table.model == results.model] or published
    for number, table in enumerate(relevant, start=1):
        metrics = table.columns
        rows = [
            [results.printed(variant)]
            + [
                cell
                for metric, figure in zip(metrics, figures, strict=True)
                for cell in (f"{figure:g}", spread(ours[variant][metric]))
            ]
            for variant, figures in table.rows.items()
            if variant in ours
        ]
        header = [
            f"{metric_title(metric)}, {source}" for metric in metrics for source in ("published", "ours")
        ]
        model = (
            "the same model"
            if table.model == results.model
            else f"another model, {results.plain_name(results.model)}"
        )
        note = (
            f"Published: {table.model} on {table.data}. Ours: {model}, on the validation rows of "
            f"{results.plain_name(results.study.data.source)} ({results.study.data.sizes['train']:,} "
            "training rows, before any sampling)."
        )
        if rows:
            yield table_of(
                results,
                f"published-{number}",
                f"Published in {table.title}, beside ours",
                ["Variant", *header],
                rows,
                note,
                *epoch_notes(results, VALIDATION),
            )
