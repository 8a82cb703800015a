"""Weighted sums of a study's variants, paired on the seeds that all of them finished."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache
from typing import Any

from analysis.metrics import Metric
from analysis.results import Results, figures_name
from analysis.statistics.differences import Difference
from analysis.statistics.redraws import Measured, Redraws, contrast

# The runs of one variant, as [seeds][folds].
Keys = tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class Contrast:
    seeds: int
    # By metric. It is empty with fewer than two seeds.
    differences: dict[str, Difference]
    # How many times a metric's range it can reach: 1 for a difference, 2 for an interaction.
    span: float = 1.0


class Contrasts:
    """For the results of one model, on one set."""

    def __init__(self, results: Results, evaluation: str, metrics: Sequence[Metric]) -> None:
        self.results, self.evaluation, self.metrics = results, evaluation, metrics
        scored = results.scored(evaluation)
        self.keys: dict[Any, dict[int, tuple[str, ...]]] = {
            variant: dict(zip(seeds["seed"], seeds["keys"], strict=True))
            for variant, seeds in scored.groupby("variant", sort=False)
        }
        # The reference is in every comparison, and a factorial's cells are in every effect.
        self._measured = lru_cache(maxsize=64)(self._measure)

    def are_the_same_run(self, one: str, other: str) -> bool:
        ours, theirs = self.keys.get(one, {}), self.keys.get(other, {})
        return any(keys == theirs.get(seed) for seed, keys in ours.items())

    def of(self, weights: Mapping[str, float]) -> Contrast:
        seeds = self._common_seeds(list(weights))
        if len(seeds) < 2:
            return Contrast(len(seeds), {})
        terms = [
            (weight, tuple(self.keys[variant][seed] for seed in seeds)) for variant, weight in weights.items()
        ]
        found = {metric.name: self._difference(terms, metric) for metric in self.metrics}
        span = sum(weight for weight in weights.values() if weight > 0)
        return Contrast(
            len(seeds), {name: difference for name, difference in found.items() if difference}, span
        )

    def _common_seeds(self, variants: list[str]) -> list[int]:
        """A growing study that stopped between two looks is judged at the earlier one."""
        first, *others = (self.keys.get(variant, {}) for variant in variants)
        common = [seed for seed in first if all(seed in other for other in others)]
        # Added seeds are larger than those that a study starts with.
        common.sort()
        return common[: max((look for look in self.results.study.looks if look <= len(common)), default=None)]

    def _difference(self, terms: list[tuple[float, Keys]], metric: Metric) -> Difference | None:
        study, stored = self.results.study, self.results.own_figures
        name = figures_name(terms, study.evaluations[self.evaluation], metric.name)
        if metric.function is None:
            parts: dict[str, Any] = stored.get(name, {})
            return (
                Difference(**parts | {whole: int(parts[whole]) for whole in ("seeds", "folds")})
                if parts
                else None
            )
        scored = [
            (weight, scores) for weight, keys in terms if (scores := self._measured(keys).scores(metric))
        ]
        difference = contrast(scored, metric, self._redraws()) if len(scored) == len(terms) else None
        if difference and any(own.name == metric.name for own in study.own_metrics):
            stored[name] = asdict(difference)
        return difference

    def _redraws(self) -> Redraws:
        return self.results.once(
            ("redraws", self.evaluation), lambda: Redraws(self.results.rows[self.evaluation])
        )

    def _measure(self, keys: Keys) -> Measured:
        runs = [[self.results.predictions(key, self.evaluation) for key in of_seed] for of_seed in keys]
        return Measured(self._redraws(), runs, self.results.is_pooled(self.evaluation))
