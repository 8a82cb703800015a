"""Under tuning, the runs that each seed would have had if only the other seeds had chosen its values."""

from collections import defaultdict
from typing import Any

from analysis.results import Results
from analysis.statistics.selection import best_without_each_seed
from analysis.study.names import VALIDATION

# By variant and seed, the keys of its runs in the order of the folds.
SeedKeys = dict[Any, dict[int, tuple[str, ...]]]


def cross_fitted_keys(results: Results) -> SeedKeys:
    """For one model's results. A seed added later chose nothing, and one that chose alone is left out."""
    primary, first_seeds = results.metrics[0], results.study.question.seeds
    validation = results.figures[results.figures["evaluation"] == VALIDATION].set_index("key")[primary.name]
    runs = results.runs.assign(
        merit=results.runs["key"].map(validation.map(primary.merit)), values=results.runs["tuned"].map(repr)
    )
    chosen: dict[tuple[Any, int], list[str]] = defaultdict(list)
    for (variant, _), contest in runs[runs["seed"].isin(first_seeds)].groupby(
        ["variant", "fold"], dropna=False
    ):
        order = contest["values"].unique()
        merits, keys = (
            contest.pivot(index="values", columns="seed", values=name).loc[order] for name in ("merit", "key")
        )
        if len(first_seeds) > 1 and merits.notna().all(axis=1).any():
            for seed, best in zip(keys.columns, best_without_each_seed(merits.to_numpy(float)), strict=True):
                chosen[variant, int(seed)].append(keys[seed].iloc[best])
    fitted: SeedKeys = defaultdict(dict)
    for variant, seed, keys_used in results.scored()[["variant", "seed", "keys"]].itertuples(index=False):
        if seed not in first_seeds:
            fitted[variant][seed] = keys_used
        elif len(chosen[variant, seed]) == len(keys_used):
            fitted[variant][seed] = tuple(chosen[variant, seed])
    return fitted
