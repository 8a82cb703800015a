"""Accuracy in each group of a set: a condition, crossed with a category where the set has one."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.cells import condition_title, shown_variants, spread, table_of
from analysis.metrics.standard import SMALL_GROUP
from analysis.results import Results
from analysis.table import Table
from analysis.units import one_of_each

MOST_GROUPS_SHOWN, MOST_VARIANTS_NAMED = 30, 8


def worst_group_notes(results: Results, evaluation: str) -> Iterator[str]:
    sizes, variants_by_group = _sizes(results, evaluation), dict[str, list[str]]()
    accuracies = _accuracies(results, evaluation)
    for variant, by_seed in accuracies.items():
        variants_by_group.setdefault(str(by_seed.mean(axis=1).idxmin()), []).append(variant)
    named = [
        f"{group} ({sizes[group]:,} {'row' if sizes[group] == 1 else 'rows'}) for "
        f"{_listed(variants, len(accuracies))}"
        for group, variants in variants_by_group.items()
    ]
    if named:
        yield f"Worst group, on average: {'; '.join(named)}."
    if note := small_groups_note(results, evaluation):
        yield note


def small_groups_note(results: Results, evaluation: str) -> str | None:
    distinct = one_of_each(results.rows[evaluation], results.copies(evaluation))
    sizes = pd.Series(_groups(results, evaluation)[distinct]).value_counts()
    rows = "rows" if len(distinct) == len(results.rows[evaluation]) else "distinct rows"
    if not (small := int((sizes < SMALL_GROUP).sum())):
        return None
    return (
        f"Groups of {results.printed(evaluation)} with under {SMALL_GROUP} {rows}: {small:,} of "
        f"{len(sizes):,} ({sizes.idxmin()} has {sizes.min()}). That is too few for the worst group's "
        "accuracy to mean much."
    )


def groups_table(results: Results, evaluation: str) -> Table:
    sizes, accuracies = _sizes(results, evaluation), _accuracies(results, evaluation)
    hardest = pd.concat(accuracies.values(), axis=1).mean(axis=1).sort_values().index[:MOST_GROUPS_SHOWN]
    rows = [
        [group, f"{sizes[group]:,}", *(spread(by_seed.loc[group]) for by_seed in accuracies.values())]
        for group in hardest
    ]
    note = f"The hardest {len(hardest)} of {len(sizes):,}." if len(hardest) < len(sizes) else ""
    title = f"Accuracy by group on {results.printed(evaluation)}"
    return table_of(results, f"groups-{evaluation}", title, ["Group", "Rows", *accuracies], rows, note)


def _groups(results: Results, evaluation: str) -> np.ndarray:
    rows = results.rows[evaluation]
    titles = {name: condition_title(results, f"accuracy_{name}") for name in rows["condition"].unique()}
    names = rows["condition"].map(titles)
    return (names + " × " + rows["category"] if "category" in rows else names).to_numpy()


def _sizes(results: Results, evaluation: str) -> pd.Series:
    return pd.Series(_groups(results, evaluation)).value_counts()


def _accuracies(results: Results, evaluation: str) -> dict[str, pd.DataFrame]:
    """For each variant, [groups, seeds]."""

    def measure() -> dict[str, pd.DataFrame]:
        groups = _groups(results, evaluation)
        return {
            variant: 100 * pd.DataFrame(results.correct(seeds, evaluation).T).groupby(groups).mean()
            for variant, seeds in shown_variants(results, evaluation)
        }

    return results.once(("groups", evaluation), measure)


def _listed(variants: list[str], in_all: int) -> str:
    if len(variants) == in_all > 1:
        return "every variant"
    return ", ".join(variants) if len(variants) <= MOST_VARIANTS_NAMED else f"{len(variants)} variants"
