"""Names a set's worst group, and says what that figure cannot show."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from analysis.metrics.standard import SMALL_GROUP
from analysis.report.cells import condition_title, in_words, shown_variants
from analysis.results import Results
from analysis.units import are_in_a_group, one_of_each

MOST_GROUPS_SHOWN, MOST_VARIANTS_NAMED = 30, 8


def worst_group_notes(results: Results, evaluation: str) -> Iterator[str]:
    sizes, variants_by_group = group_sizes(results, evaluation), dict[str, list[str]]()
    accuracies = group_accuracies(results, evaluation)
    rows, names = results.rows[evaluation], _groups(results, evaluation)
    for variant, by_seed in accuracies.items():
        variants_by_group.setdefault(worst_group(by_seed.mean(axis=1), rows, names), []).append(variant)
    named = [
        f"{group} ({sizes[group]:,} {'row' if sizes[group] == 1 else 'rows'}) for "
        f"{_listed(variants, len(accuracies))}"
        for group, variants in variants_by_group.items()
    ]
    if named:
        yield f"Worst group, on average: {'; '.join(named)}."
    yield from worst_group_limits(results, evaluation)


def worst_group(accuracies: pd.Series, rows: pd.DataFrame, names: np.ndarray) -> str:
    """`accuracies` are by group, and `names` are those of each row's group."""
    return str(accuracies.loc[np.unique(names[are_in_a_group(rows)])].idxmin())


def worst_group_limits(results: Results, evaluation: str) -> Iterator[str]:
    """What a set's worst group cannot show."""
    yield from missing_groups_notes(results, evaluation)
    rows, names = results.rows[evaluation], _groups(results, evaluation)
    yield from small_groups_notes(rows, names, results.units(evaluation), results.printed(evaluation))


def missing_groups_notes(results: Results, evaluation: str) -> Iterator[str]:
    if facts := results.study.data.contents.get(evaluation):
        yield from lacking_notes(results.printed(evaluation), facts.missing_groups)


def lacking_notes(of: str, missing: list[str]) -> Iterator[str]:
    if missing:
        more = [f"{len(missing) - MOST_GROUPS_SHOWN:,} more"] if len(missing) > MOST_GROUPS_SHOWN else []
        yield (
            f"{of} has no rows of {in_words([*missing[:MOST_GROUPS_SHOWN], *more])}"
            f", so its worst group says nothing of {'them' if len(missing) > 1 else 'that group'}."
        )


def small_groups_notes(rows: pd.DataFrame, names: np.ndarray, units: np.ndarray, of: str) -> Iterator[str]:
    """`names` are those of each row's group."""
    distinct = one_of_each(rows, units)
    sizes = pd.Series(names[distinct][are_in_a_group(rows)[distinct]]).value_counts()
    counted = "rows" if len(distinct) == len(rows) else "units"
    if small := int((sizes < SMALL_GROUP).sum()):
        yield (
            f"Groups of {of} with under {SMALL_GROUP} {counted}: {small:,} of {len(sizes):,} "
            f"({sizes.idxmin()} has {sizes.min()}). That is too few for the worst group's accuracy to "
            "mean much."
        )


def group_names(conditions: pd.Series, rows: pd.DataFrame) -> np.ndarray:
    return (conditions + " × " + rows["category"] if "category" in rows else conditions).to_numpy()


def _groups(results: Results, evaluation: str) -> np.ndarray:
    rows = results.rows[evaluation]
    titles = {name: condition_title(results, f"accuracy_{name}") for name in rows["condition"].unique()}
    return group_names(rows["condition"].map(titles), rows)


def group_sizes(results: Results, evaluation: str) -> pd.Series:
    return pd.Series(_groups(results, evaluation)).value_counts()


def group_accuracies(results: Results, evaluation: str) -> dict[str, pd.DataFrame]:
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
