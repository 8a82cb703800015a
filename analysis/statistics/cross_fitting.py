"""Under tuning, the runs that each seed would have had if only the other seeds had chosen its values."""

from collections import defaultdict
from typing import Any

from analysis.results import Results
from analysis.statistics.selection import best_without_each_seed
from analysis.study.names import VALIDATION
from analysis.study.points import Row

# By seed, the keys of a variant's runs in the order of the folds.
SeedKeys = dict[int, tuple[str, ...]]


def cross_fitted_keys(results: Results) -> dict[Row, SeedKeys]:
    """A seed added later chose nothing, and one that chose alone is left out."""
    results = results.whole
    primary, first_seeds = results.metrics[0], results.study.question.seeds
    validation = results.figures[results.figures["evaluation"] == VALIDATION].set_index("key")[primary.name]
    runs = results.runs.assign(
        merit=results.runs["key"].map(validation.map(primary.merit)), values=results.runs["tuned"].map(repr)
    )
    chosen: dict[tuple[Any, Any, int], list[str]] = defaultdict(list)
    for (model, variant, _), contest in runs[
        runs["seed"].isin(first_seeds) & runs["seeding"].eq("shared")
    ].groupby(["model", "variant", "fold"], dropna=False):
        order = contest["values"].unique()
        merits, keys = (
            contest.pivot(index="values", columns="seed", values=name).loc[order] for name in ("merit", "key")
        )
        if len(first_seeds) > 1 and merits.notna().all(axis=1).any():
            for seed, best in zip(keys.columns, best_without_each_seed(merits.to_numpy(float)), strict=True):
                chosen[model, variant, int(seed)].append(keys[seed].iloc[best])
    fitted: dict[Row, SeedKeys] = defaultdict(dict)
    scored = results.scored()[["model", "variant", "seed", "keys", "seeding"]]
    for model, variant, seed, keys_used, seeding in scored.itertuples(index=False):
        if seed not in first_seeds or seeding != "shared":
            fitted[model, variant][seed] = keys_used
        elif len(chosen[model, variant, seed]) == len(keys_used):
            fitted[model, variant][seed] = tuple(chosen[model, variant, seed])
    return fitted
