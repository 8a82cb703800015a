"""Names a set's worst group, and says what that figure cannot show."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.groups import in_a_group, memberships, names_of, one_of_each
from analysis.metrics.standard import SMALL_GROUP
from analysis.report.cells import condition_title, in_words, shown_variants, some_in_words
from analysis.results import Results

MOST_GROUPS_SHOWN, MOST_VARIANTS_NAMED = 30, 8
OVERLAPPING = (
    " A row may have several. A metric counts it under each, and a method that learns from groups takes each "
    "combination of them, with each class, as one group."
)


def worst_group_notes(results: Results, evaluation: str) -> Iterator[str]:
    sizes, variants_by_group = group_sizes(results, evaluation), dict[str, list[str]]()
    accuracies, members = group_accuracies(results, evaluation), _members(results, evaluation)
    for variant, by_seed in accuracies.items():
        variants_by_group.setdefault(worst_group(by_seed.mean(axis=1), members), []).append(variant)
    named = [
        f"{group} ({sizes[group]:,} {'row' if sizes[group] == 1 else 'rows'}) for "
        f"{_listed(variants, len(accuracies))}"
        for group, variants in variants_by_group.items()
    ]
    if named:
        yield f"Worst group, on average: {'; '.join(named)}."
    yield from worst_group_limits(results, evaluation)


def worst_group(accuracies: pd.Series, members: pd.DataFrame) -> str:
    return str(accuracies.loc[np.unique(names_of(in_a_group(members)))].idxmin())


def worst_group_limits(results: Results, evaluation: str) -> Iterator[str]:
    """What a set's worst group cannot show."""
    yield from missing_groups_notes(results, evaluation)
    members = _members(results, evaluation)
    yield from small_groups_notes(members, results.units(evaluation), results.printed(evaluation))


def missing_groups_notes(results: Results, evaluation: str) -> Iterator[str]:
    if facts := results.study.data.contents.get(evaluation):
        yield from lacking_notes(results.printed(evaluation), facts.missing_groups)
    if lacking := groups_that_a_fold_lacks(results, evaluation):
        yield (
            f"Some folds have no {results.printed(evaluation)} rows of {some_in_words(lacking)}. Their worst "
            "group is then an easier one, and so is the mean over folds."
        )


def groups_that_a_fold_lacks(results: Results, evaluation: str) -> list[str]:
    """Of a set that each fold splits off for itself. A rule of --group does not steer that split."""
    if evaluation in results.study.data.reported_sets or results.scored(evaluation).empty:
        return []
    groups = names_of(in_a_group(_members(results, evaluation)))
    folds = (results.predictions(key, evaluation).rows for key in results.scored(evaluation)["keys"].iloc[0])
    return sorted({name for rows in folds for name in set(groups) - set(groups[groups.index.isin(rows)])})


def groups_by_rules(rules: Mapping[str, str], texts: Sequence[str]) -> str:
    """`rules` are as `--group` takes them."""

    def rows_of(rule: str) -> str:
        kind, _, value = rule.partition(":")
        text, _, kind = kind.rpartition(".")
        text = text or ("second text" if len(texts) > 1 else "text")
        listed = f"a word of the list {Path(value[1:]).name}" if value.startswith("@") else None
        return {
            "words": f"whose {text} has {listed or ' or '.join(f'“{word}”' for word in value.split(','))}",
            "length": f"whose {text} has at least {value} words",
            "overlap": f"where a share of at least {value} of the second text's words is in the first",
            "column": f"marked in the column {value}",
        }[kind]

    groups = "; ".join(f"“{name}”, the rows {rows_of(rule)}" for name, rule in rules.items())
    overlap = OVERLAPPING * (len(rules) > 1)
    return f"The group labels were {groups}; and all other rows.{overlap}"


def lacking_notes(of: str, missing: list[str]) -> Iterator[str]:
    if missing:
        more = [f"{len(missing) - MOST_GROUPS_SHOWN:,} more"] if len(missing) > MOST_GROUPS_SHOWN else []
        yield (
            f"{of} has no rows of {in_words([*missing[:MOST_GROUPS_SHOWN], *more])}"
            f", so its worst group says nothing of {'them' if len(missing) > 1 else 'that group'}."
        )


def small_groups_notes(members: pd.DataFrame, units: np.ndarray, of: str) -> Iterator[str]:
    distinct = one_of_each(members, units)
    sizes = names_of(in_a_group(distinct)).value_counts()
    counted = "rows" if len(distinct) == len(members) else "independent rows"
    if small := int((sizes < SMALL_GROUP).sum()):
        yield (
            f"On {of} the worst group means little, as {small:,} of {len(sizes):,} groups "
            f"{'has' if small == 1 else 'have'} under {SMALL_GROUP} {counted}: {sizes.idxmin()} has "
            f"{sizes.min()}."
        )


def _members(results: Results, evaluation: str) -> pd.DataFrame:
    members = results.once(("members", evaluation), lambda: memberships(results.rows[evaluation]))
    titles = {name: condition_title(results, f"accuracy_{name}") for name in members["condition"].unique()}
    return members.assign(condition=members["condition"].map(titles))


def group_sizes(results: Results, evaluation: str) -> pd.Series:
    return names_of(_members(results, evaluation)).value_counts()


def group_accuracies(results: Results, evaluation: str) -> dict[str, pd.DataFrame]:
    """For each variant, [groups, seeds]."""

    def measure() -> dict[str, pd.DataFrame]:
        groups = names_of(_members(results, evaluation))

        def of_seeds(seeds: pd.DataFrame) -> pd.DataFrame:
            right = pd.DataFrame(results.correct(seeds, evaluation).T[groups.index])
            return 100 * right.groupby(groups.to_numpy()).mean()

        def over_folds(seeds: pd.DataFrame) -> pd.DataFrame:
            """As every other figure of such a set, it is the mean of the folds' own."""
            folds = (pd.DataFrame({"keys": [[key] for key in keys]}) for keys in seeds["keys"])
            return pd.concat([of_seeds(runs).mean(axis=1) for runs in folds], axis=1)

        measured = of_seeds if evaluation in results.study.data.reported_sets else over_folds
        return {variant: measured(seeds) for variant, seeds in shown_variants(results, evaluation)}

    return results.once(("groups", evaluation), measure)


def _listed(variants: list[str], in_all: int) -> str:
    if len(variants) == in_all > 1:
        return "every variant"
    return ", ".join(variants) if len(variants) <= MOST_VARIANTS_NAMED else f"{len(variants)} variants"
