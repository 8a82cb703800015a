"""Says in words whether variants differ, and whether a factorial's parts have an effect."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from functools import partial

from analysis.metrics import Metric
from analysis.results import Results, by_variant
from analysis.statistics.advice import option_for_seeds
from analysis.statistics.contrasts import Contrast, Contrasts
from analysis.statistics.factorial import terms_of
from analysis.statistics.findings import SAME_PREDICTIONS, SAME_RUN, findings, is_exploratory
from analysis.statistics.stored import stored_verdicts
from analysis.study.pairs import Pair, against_the_reference, pairs_of
from analysis.study.points import Row
from analysis.study.verdicts import Effect, Finding, Verdict

COLUMNS = ["variant", "metric", "seeds", "difference", "low", "high", "p_holm", "verdict", "advice"]


def verdicts(results: Results, evaluation: str | None = None) -> list[Verdict]:
    """For the results of one model: each variant's against the reference, on each metric."""
    name = evaluation or results.headline
    usual = {(p.variant, p.reference) for p in against_the_reference(results.study, _rows(results, name))}
    return [each for each in verdicts_on(results, name) if each.sides in usual]


def effects(results: Results, evaluation: str | None = None) -> list[Effect]:
    """For the results of one model."""
    found = _on(results, evaluation or results.headline)
    return [each for each in found if isinstance(each, Effect) and each.model == results.model]


def verdicts_on(results: Results, evaluation: str) -> list[Verdict]:
    """Of the whole study, with those between its models and between other pairs."""
    return [each for each in _on(results, evaluation) if isinstance(each, Verdict)]


def confirmatory(results: Results) -> list[Verdict]:
    """Of the whole study."""
    return [each for each in verdicts_on(results, results.headline) if not each.exploratory]


def all_verdicts(results: Results) -> list[Verdict]:
    return [each for name in results.study.data.sets for each in verdicts_on(results, name)]


def all_effects(results: Results) -> list[Effect]:
    return [
        each for name in results.study.data.sets for each in _on(results, name) if isinstance(each, Effect)
    ]


def findings_by(results: Results, evaluation: str, metrics: Sequence[Metric]) -> Iterator[Verdict | Effect]:
    """In each metric, all of a study's comparisons and effects on this set are one family."""
    if not metrics:
        return
    study, contrasts = results.study, Contrasts(results, evaluation, metrics)
    family: dict[Pair | tuple[str, str], Contrast] = {}
    alike: list[tuple[Pair, Finding]] = []
    for pair, twin in _with_twins(_distinct_pairs(results, contrasts), contrasts):
        if twin or contrasts.predict_the_same(pair.variant, pair.reference):
            finding = Finding(
                metric=metrics[0].name,
                seeds=len(contrasts.keys[pair.variant]),
                verdict=SAME_RUN if twin else SAME_PREDICTIONS,
                advice=f"as {(twin or pair.reference)[1]}",
                exploratory=is_exploratory(results, evaluation, metrics[0].name),
            )
            alike.append((pair, finding))
        else:
            family[pair] = contrasts.of({pair.variant: 1, pair.reference: -1})
    for model in dict.fromkeys(model for model, _ in contrasts.keys):
        for term, weights in terms_of(study.question.factorial).items():
            family[model, term] = contrasts.of({(model, cell): w for cell, w in weights.items()}, ":" in term)
    more_seeds = partial(option_for_seeds, study.question)
    for name, finding in [*findings(family, metrics, results, evaluation, more_seeds), *alike]:
        if not isinstance(name, Pair):
            yield Effect(**asdict(finding), model=name[0], evaluation=evaluation, term=name[1])
            continue
        (model, variant), (their_model, reference) = name.variant, name.reference
        yield Verdict(
            **asdict(finding),
            model=model,
            evaluation=evaluation,
            variant=variant,
            reference=reference,
            value=name.value,
            reference_model=None if their_model == model else their_model,
        )


def _on(results: Results, evaluation: str) -> list[Verdict | Effect]:
    whole = results.whole

    def find() -> list[Verdict | Effect]:
        if stored := stored_verdicts(whole):
            found: list[Verdict | Effect] = [*stored.of_variants, *stored.effects]
            return [each for each in found if each.evaluation == evaluation]
        return list(findings_by(whole, evaluation, whole.metrics_on(evaluation)))

    return whole.once(("findings", evaluation), find)


def _rows(results: Results, evaluation: str) -> list[Row]:
    """Those with a finished seed, in the order of the tables."""
    return results.once(
        ("rows", evaluation),
        lambda: [(part.model, name) for part in results.by_model for name, _ in by_variant(part, evaluation)],
    )


def _distinct_pairs(results: Results, contrasts: Contrasts) -> list[Pair]:
    """Of all pairs, a variant that is the same run as an earlier one is compared with its reference alone."""
    study, rows = results.study, _rows(results, contrasts.evaluation)
    usual, distinct = pairs_of(study.asking(all_pairs=False), rows), list[Row]()
    for row in sorted(rows, key=lambda row: row[1] != study.question.reference):
        distinct += [] if any(contrasts.are_the_same_run(row, other) for other in distinct) else [row]
    return list(
        dict.fromkeys([*usual, *(pair for pair in pairs_of(study, rows) if pair.sides <= set(distinct))])
    )


def _with_twins(pairs: Sequence[Pair], contrasts: Contrasts) -> Iterator[tuple[Pair, Row | None]]:
    """A pair's twin is the same run as its variant: its reference, or the variant of an earlier pair."""
    compared: dict[Row, list[Row]] = {}
    for pair in pairs:
        earlier = [
            variant
            for reference, variants in compared.items()
            if contrasts.are_the_same_run(reference, pair.reference)
            for variant in variants
        ]
        twins = (row for row in (pair.reference, *earlier) if contrasts.are_the_same_run(pair.variant, row))
        if not (twin := next(twins, None)):
            compared.setdefault(pair.reference, []).append(pair.variant)
        yield pair, twin
