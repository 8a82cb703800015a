"""A study's looks and verdicts, over runs that are all at hand."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from typing import Any

from analysis.metrics import Metric
from analysis.statistics.bootstrap import Bootstrap, Measured, contrast
from analysis.statistics.judging import Judgement, judge
from analysis.statistics.looks import Looks


def run_study(
    variants: Sequence[Sequence[Measured]],
    bootstrap: Bootstrap,
    looks: Looks,
    metric: Metric,
    margin: float | None = None,
) -> tuple[list[str], int]:
    """Gives the verdicts at the end, and the seeds trained in all.

    The first variant is the reference. Each is its runs and, if it was tuned, its cross-fitted runs.
    """

    @cache
    def scores(variant: int, reading: int, seeds: int) -> Any:
        return variants[variant][reading].scores(metric, seeds)

    def read(variant: int, reading: int, seeds: int) -> Any:
        return contrast(
            [(1, scores(variant, reading, seeds)), (-1, scores(0, reading, seeds))], metric, bootstrap
        )

    @cache
    def difference(variant: int, seeds: int) -> Any:
        is_tuned = len(variants[0]) > 1 or len(variants[variant]) > 1
        return replace(read(variant, 0, seeds), cross_fitted=read(variant, -1, seeds) if is_tuned else None)

    def judged(seeds: dict[int, int]) -> dict[int, Judgement]:
        return judge({name: difference(name, count) for name, count in seeds.items()}, metric, looks, margin)

    seeds = looks.grow(
        range(1, len(variants)),
        lambda so_far: [name for name, judgement in judged(so_far).items() if judgement.seeds_can_help],
    )
    return [judgement.verdict for judgement in judged(seeds).values()], sum(seeds.values()) + max(
        seeds.values()
    )
