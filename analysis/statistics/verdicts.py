"""Says in words whether each variant differs from its reference."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict

from pydantic import JsonValue

from analysis.metrics import Metric
from analysis.results import Results, by_variant
from analysis.statistics.contrasts import Contrast, Contrasts
from analysis.statistics.findings import SAME_PREDICTIONS, SAME_RUN, findings
from analysis.statistics.stored import stored_verdicts
from analysis.study.verdicts import Finding, Verdict

COLUMNS = ["variant", "metric", "seeds", "difference", "low", "high", "p_holm", "verdict", "advice"]


def verdicts(results: Results, evaluation: str | None = None) -> list[Verdict]:
    """For the results of one model: each variant's, on each metric."""
    name = evaluation or results.headline
    if stored := stored_verdicts(results):
        return [each for each in stored.of_variants if (each.model, each.evaluation) == (results.model, name)]
    return results.once(("verdicts", name), lambda: verdicts_by(results, name, results.metrics_on(name)))


def all_verdicts(results: Results) -> list[Verdict]:
    return [
        found
        for part in results.by_model
        for name in results.study.data.sets
        for found in verdicts(part, name)
    ]


def verdicts_by(results: Results, evaluation: str, metrics: Sequence[Metric]) -> list[Verdict]:
    contrasts, pairs = Contrasts(results, evaluation, metrics), dict(_pairs(results, evaluation))
    found: list[tuple[str, Finding]] = []
    family: dict[str, Contrast] = {}
    for variant, (reference, _) in pairs.items():
        earlier = [other for other in family if contrasts.are_the_same_run(pairs[other][0], reference)]
        twin = next(
            (other for other in (reference, *earlier) if contrasts.are_the_same_run(variant, other)), None
        )
        if twin:
            seeds, advice = len(contrasts.keys[variant]), f"as {twin}"
            found.append(
                (variant, Finding(metric=metrics[0].name, seeds=seeds, verdict=SAME_RUN, advice=advice))
            )
        elif contrasts.predict_the_same(variant, reference):
            seeds, advice = len(contrasts.keys[variant]), f"as {reference}"
            found.append(
                (
                    variant,
                    Finding(metric=metrics[0].name, seeds=seeds, verdict=SAME_PREDICTIONS, advice=advice),
                )
            )
        else:
            family[variant] = contrasts.of({variant: 1, reference: -1})
    return [
        Verdict(
            **asdict(finding),
            model=results.model,
            evaluation=evaluation,
            variant=variant,
            reference=pairs[variant][0],
            value=pairs[variant][1],
        )
        for variant, finding in [*findings(family, metrics, results, evaluation), *found]
    ]


def _pairs(results: Results, evaluation: str) -> Iterator[tuple[str, tuple[str, JsonValue]]]:
    """Each variant with a finished seed, its reference, and the sweep's value if it has one of its own."""
    study = results.study
    points = {point.variant: point for point in study.points}
    for variant, _ in by_variant(results, evaluation):
        reference, value = study.question.reference, None
        if study.question.reference_base and study.question.field:
            value = points[variant].config[study.question.field]
            at_value = (
                p
                for p in study.points
                if p.base == study.question.reference_base and p.config[study.question.field] == value
            )
            reference = next(at_value).variant
        if reference and reference != variant:
            yield variant, (reference, value)
