"""A factorial's main effects and two-way interactions."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import combinations
from math import prod

from analysis.metrics import Metric
from analysis.results import Results
from analysis.statistics.contrasts import Contrasts
from analysis.statistics.findings import findings
from analysis.statistics.stored import stored_verdicts
from analysis.study.verdicts import Effect


def effects(results: Results, evaluation: str | None = None) -> list[Effect]:
    """For the results of one model."""
    name = evaluation or results.headline
    if stored := stored_verdicts(results):
        return [each for each in stored.effects if (each.model, each.evaluation) == (results.model, name)]
    return results.once(("effects", name), lambda: list(effects_by(results, name, results.metrics_on(name))))


def all_effects(results: Results) -> list[Effect]:
    return [
        found
        for part in results.by_model
        for name in results.study.data.sets
        for found in effects(part, name)
    ]


def effects_by(results: Results, evaluation: str, metrics: Sequence[Metric]) -> Iterator[Effect]:
    cells = results.study.question.factorial
    if not cells or not metrics:
        return
    toggles, contrasts = list(next(iter(cells.values()))), Contrasts(results, evaluation, metrics)
    terms = {":".join(term): term for size in (1, 2) for term in combinations(toggles, size)}
    family = {
        name: contrasts.of(weights, len(term) > 1)
        for name, term in terms.items()
        if (weights := _weights(cells, term))
    }
    for term, finding in findings(family, metrics, results, evaluation):
        yield Effect(**asdict(finding), model=results.model, evaluation=evaluation, term=term)


def _weights(cells: Mapping[str, Mapping[str, bool]], term: tuple[str, ...]) -> dict[str, float]:
    """Averages over those settings of the other toggles at which every cell that the term needs exists."""
    blocks: dict[tuple[bool, ...], list[str]] = {}
    for variant, switches in cells.items():
        blocks.setdefault(tuple(on for name, on in switches.items() if name not in term), []).append(variant)
    whole = [block for block in blocks.values() if len(block) == 2 ** len(term)]
    return {
        variant: prod(1 if cells[variant][name] else -1 for name in term) / len(whole)
        for block in whole
        for variant in block
    }
