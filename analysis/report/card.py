"""What a model's card says of its variant. One run may be lucky, so the figures are over the seeds."""

from collections.abc import Iterator

from analysis.report.cells import metric_title, shown, sized, spread
from analysis.report.prose.groups import (
    MOST_GROUPS_SHOWN,
    group_accuracies,
    group_sizes,
    missing_groups_notes,
)
from analysis.report.prose.reservations import shared_rows
from analysis.report.render.table import NOTHING, markdown_text
from analysis.results import Results
from analysis.statistics.best_runs import ranked_runs
from analysis.statistics.choosing import why_not_judged
from analysis.statistics.contrasts import Contrasts
from analysis.study.points import Row


def variant_figures(results: Results, row: Row) -> str:
    """As Markdown."""
    part = next(part for part in results.by_model if part.model == row[0]).judged
    seeds = part.scored().query("variant == @row[1]")
    if seeds.empty:
        return ""
    headline, metrics = results.headline, part.brief_metrics()
    means = Contrasts(results, headline, metrics).of({row: 1}).differences
    lines = ["| Metric | Mean | 95% interval |", "|---|--:|--:|"]
    for metric in metrics:
        ends = (
            [min(max(end, metric.limits[0]), metric.limits[1]) for end in means[metric.name].interval()]
            if metric.name in means
            else []
        )
        interval = " to ".join(f"{end:.1f}" for end in ends) or NOTHING
        lines.append(f"| {metric_title(metric.name)} | {seeds[metric.name].mean():.1f} | {interval} |")
    opening = (
        f"These figures are of its variant, {results.printed(row[1])}, over {len(seeds)} "
        f"{'seed' if len(seeds) == 1 else 'seeds'} on {sized(results, headline)}, in percent. They are no "
        "estimate for other data."
    )
    paragraphs = [opening, " ".join([*_what_the_rows_chose(results, row), *shared_rows(results)])]
    notes = map(markdown_text, missing_groups_notes(results, headline))
    return "\n\n".join(
        [*map(markdown_text, paragraphs), "\n".join(lines), "\n".join(_groups(part, row[1])), *notes]
    )


def _what_the_rows_chose(results: Results, row: Row) -> Iterator[str]:
    study, headline, chose = results.study, results.headline, []
    if why := why_not_judged(results, row, headline, row[1]):
        chose.append(f"The figures are too good, and have no interval, because {why.rpartition(': ')[0]}.")
    elif results.judged.is_cross_fitted and study.data.is_validation(headline):
        chose.append(
            "These rows chose the epochs, so each half is scored at the epoch that the other half chose."
        )
    if (
        study.data.is_seen_by_all_folds(headline)
        and len(ranked_runs(results).groupby(["model", "variant"])) > 1
    ):
        rows = (
            "these rows" if study.data.is_validation(headline) else "validation, which has some of these rows"
        )
        chose.append(f"Variants were ranked on {rows}. That flatters the one that came first there.")
    if study.data.is_pooled(headline) and sum(point.row == row for point in study.points) > 1:
        chose.append(
            "Each fold's figures are at the tuned values that it chose without its held-out rows. A final "
            "run's values were chosen over all folds, and so partly on these rows."
        )
    return iter(chose or ["These rows chose nothing."])


def _groups(results: Results, variant: str) -> Iterator[str]:
    sizes = group_sizes(results, results.headline)
    accuracies = group_accuracies(results, results.headline)[shown(results, variant)]
    hardest = accuracies.mean(axis=1).sort_values().index[:MOST_GROUPS_SHOWN]
    title = "Group" if len(hardest) == len(sizes) else f"The hardest {len(hardest)} of {len(sizes):,} groups"
    yield from (f"| {title} | Rows | Accuracy ± deviation over seeds |", "|---|--:|--:|")
    for group in hardest:
        yield f"| {markdown_text(group)} | {sizes[group]:,} | {spread(accuracies.loc[group])} |"
