"""Answers, for each variant, whether it is unfair to a group."""

from collections.abc import Iterator

import pandas as pd

from analysis.metrics import Metric
from analysis.metrics.fairness import FPR_GAP, is_a_gap
from analysis.report.cells import metric_title, shown_variants, sized, spread, table_of
from analysis.report.render.table import NOTHING, Cell, Table
from analysis.results import Results
from analysis.statistics.fairness import Chance, Rates
from analysis.statistics.levels import Level


def gaps_of(results: Results) -> list[Metric]:
    """Those that the headline set has."""
    return [metric for metric in results.metrics_on() if is_a_gap(metric)]


def fairness_tables(results: Results) -> Iterator[Table]:
    name, variants = results.headline, shown_variants(results)
    rates = {gap: Rates(results, name, gap) for gap in gaps_of(results)}
    if not rates:
        return
    levels = {
        gap: {
            variant: {group: each.of(seeds, group) for group in each.sizes.index}
            for variant, seeds in variants
        }
        for gap, each in rates.items()
    }
    rows = []
    for variant, seeds in variants:
        cells, answers = [variant, spread(seeds["accuracy"])], []
        for gap, each in rates.items():
            chance = each.chance(seeds)
            cells += [spread(seeds[gap.name]), f"{chance.mean:.1f}"]
            answers += [_group_apart(gap, chance)] if chance.is_exceeded else []
        is_idle = results.learnt_nothing([key for keys in seeds["keys"] for key in keys], name)
        rows.append(
            [
                *cells,
                f"yes: {'; '.join(answers)}"
                if answers
                else "not shown: near chance"
                if is_idle
                else "not shown",
            ]
        )
    titles = [
        title for gap in rates for title in (metric_title(gap.name), f"{metric_title(gap.name)} by chance")
    ]
    yield table_of(
        results,
        "fairness",
        f"Is a variant unfair to a group? On {sized(results, name)}",
        ["Variant", "Accuracy", *titles, "Unfair?"],
        rows,
        f"The positive class is {results.positive}. A gap is the highest rate of any group less the lowest. "
        "By chance is the mean gap of the same predictions when the rows' groups are shuffled. Yes means "
        "that under 2.5% of shuffles put a group as far from the rest, for its size. "
        "These answers are exploratory, and "
        '"not shown" does not mean fair.',
    )
    for gap, each in rates.items():
        yield _rates_table(results, gap, each.sizes, levels[gap])


def _rates_table(
    results: Results, gap: Metric, sizes: pd.Series, levels: dict[str, dict[str, Level | None]]
) -> Table:
    kind, having = ("False", "other than") if gap.name == FPR_GAP.name else ("True", "of")
    rows = [
        [str(group), f"{size:,}", *(_with_interval(of_variant[str(group)]) for of_variant in levels.values())]
        for group, size in sizes.items()
    ]
    return table_of(
        results,
        gap.name.replace("_gap", "-by-group"),
        f"{kind}-positive rate by group",
        ["Group", "Rows", *levels],
        rows,
        f"Of a group's rows with a label {having} {results.positive}, the percentage predicted to be "
        f"{results.positive}, with its 95% interval over seeds and rows.",
    )


def _group_apart(gap: Metric, chance: Chance) -> str:
    errors, more, fewer = (
        ("false positives", chance.highest, chance.lowest)
        if gap.name == FPR_GAP.name
        else ("misses", chance.lowest, chance.highest)
    )
    return f"more {errors} in {more}" if more else f"fewer {errors} in {fewer}"


def _with_interval(level: Level | None) -> str:
    if not level:
        return NOTHING
    return Cell(
        f"{level.value:.1f} ({level.low:.1f} to {level.high:.1f})",
        {"": level.value, "low": level.low, "high": level.high},
    )
