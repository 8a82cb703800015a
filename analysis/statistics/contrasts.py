"""Weighted sums of a study's variants, paired on the seeds that all of them finished."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np

from analysis.metrics import Metric
from analysis.results import Results, figures_name
from analysis.statistics.bootstrap import Bootstrap, Measured, contrast
from analysis.statistics.cross_fitting import SeedKeys, cross_fitted_keys
from analysis.statistics.differences import Difference

# The runs of one variant, as [seeds][folds].
Keys = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Contrast:
    seeds: int
    # By metric. It is empty with fewer than two seeds.
    differences: dict[str, Difference]
    # A difference of differences, which can reach twice a metric's range.
    is_interaction: bool = False
    # For each variant in it, whether its runs learnt nothing.
    unlearnt: tuple[bool, ...] = ()


def paired(
    terms: Sequence[tuple[float, Measured]], metric: Metric, bootstrap: Bootstrap
) -> Difference | None:
    """None where a side has too few rows for the metric."""
    scored = [(weight, scores) for weight, side in terms if (scores := side.scores(metric))]
    if len(scored) < len(terms):
        return None
    if len({side.folds for _, side in terms}) > 1:
        # Their folds cannot be paired, so only whole seeds are.
        scored = [(weight, replace(each, mixed=each.redrawn[0], folds=1)) for weight, each in scored]
    return contrast(scored, metric, bootstrap)


class Contrasts:
    """For the results of one model, on one set."""

    def __init__(self, results: Results, evaluation: str, metrics: Sequence[Metric]) -> None:
        self.results, self.evaluation, self.metrics = results, evaluation, metrics
        scored = results.scored(evaluation)
        self.keys: SeedKeys = {
            variant: dict(zip(seeds["seed"], seeds["keys"], strict=True))
            for variant, seeds in scored.groupby("variant", sort=False)
        }
        # The reference is in every comparison, and a factorial's cells are in every effect.
        self._measured = lru_cache(maxsize=64)(self._measure)

    def are_the_same_run(self, one: str, other: str) -> bool:
        ours, theirs = self.keys.get(one, {}), self.keys.get(other, {})
        return any(keys == theirs.get(seed) for seed, keys in ours.items())

    def predict_the_same(self, one: str, other: str) -> bool:
        """For every row of every set, at each seed that both have."""
        predicted, seeds = self.results.predictions, self._common_seeds([one, other])
        return bool(seeds) and all(
            np.array_equal(predicted(ours, name).labels, predicted(theirs, name).labels)
            for seed in seeds
            for ours, theirs in zip(self.keys[one][seed], self.keys[other][seed], strict=True)
            for name in self.results.study.data.sets
        )

    def of(self, weights: Mapping[str, float], is_interaction: bool = False) -> Contrast:
        seeds = self._common_seeds(list(weights))
        if len(seeds) < 2:
            return Contrast(len(seeds), {})
        found = self._differences(weights, self.keys, seeds)
        if self.results.study.is_tuned:
            keys = self.results.once("cross-fitted", lambda: cross_fitted_keys(self.results))
            fair = [seed for seed in seeds if all(seed in keys[variant] for variant in weights)]
            second = self._differences(weights, keys, fair) if len(fair) > 1 else {}
            found = {name: replace(found[name], cross_fitted=second.get(name)) for name in found}
        runs = [[key for seed in seeds for key in self.keys[variant][seed]] for variant in weights]
        unlearnt = tuple(self.results.learnt_nothing(keys, self.evaluation) for keys in runs)
        return Contrast(len(seeds), found, is_interaction, unlearnt)

    def _differences(
        self, weights: Mapping[str, float], keys: SeedKeys, seeds: list[int]
    ) -> dict[str, Difference]:
        terms = [
            (weight, tuple(keys[variant][seed] for seed in seeds)) for variant, weight in weights.items()
        ]
        return {metric.name: found for metric in self.metrics if (found := self._difference(terms, metric))}

    def _common_seeds(self, variants: list[str]) -> list[int]:
        """A growing study that stopped between two looks is judged at the earlier one."""
        first, *others = (self.keys.get(variant, {}) for variant in variants)
        common = [seed for seed in first if all(seed in other for other in others)]
        # Added seeds are larger than those that a study starts with.
        common.sort()
        return common[
            : max((look for look in self.results.study.question.looks if look <= len(common)), default=None)
        ]

    def _difference(self, terms: list[tuple[float, Keys]], metric: Metric) -> Difference | None:
        study, stored = self.results.study, self.results.own_figures
        name = figures_name(terms, study.data.evaluations[self.evaluation], metric.name)
        if metric.function is None:
            parts: dict[str, Any] = stored.get(name, {})
            return replace(Difference(**parts), seeds=int(parts["seeds"])) if parts else None
        difference = paired(
            [(weight, self._measured(keys)) for weight, keys in terms], metric, self._bootstrap()
        )
        if difference and any(own.name == metric.name for own in study.question.own_metrics):
            stored[name] = {part: value for part, value in asdict(difference).items() if value is not None}
        return difference

    def _bootstrap(self) -> Bootstrap:
        results, name = self.results, self.evaluation
        return results.once(
            ("bootstrap", name),
            lambda: Bootstrap(results.rows[name], results.units(name), results.copies(name)),
        )

    def _measure(self, keys: Keys) -> Measured:
        runs = [[self.results.predictions(key, self.evaluation) for key in of_seed] for of_seed in keys]
        return Measured(self._bootstrap(), runs, self.results.study.data.is_pooled(self.evaluation))
