"""A study's answer in a few sentences. Each is made from verdicts, and says no more than they do."""

from collections.abc import Iterator, Sequence

from analysis.report.cells import (
    in_words,
    metric_name,
    reference_shown,
    row_shown,
    shown,
    signed,
    sized,
    some_in_words,
)
from analysis.report.prose.next_steps import model_to_use, settling
from analysis.report.prose.other_sets import other_sets
from analysis.report.prose.reservations import reservations
from analysis.results import Results
from analysis.statistics.contrasts import Contrasts
from analysis.statistics.findings import NO_VERDICT, SAME_PREDICTIONS, SAME_RUN
from analysis.statistics.judging import BETTER, EQUIVALENT, OPEN, WORSE
from analysis.statistics.verdicts import confirmatory, effects, verdicts
from analysis.study.points import Row
from analysis.study.study import Study
from analysis.study.verdicts import Finding, Verdict

TITLES = {BETTER: "Better", WORSE: "Worse", EQUIVALENT: "No difference"}


def conclusion(results: Results) -> list[str]:
    steps = [*settling(results), *model_to_use(results)] if _has_finished_runs(results) else []
    return [*findings_in_words(results), *steps]


def _has_finished_runs(results: Results) -> bool:
    return any(len(part.scored()) for part in results.by_model)


def findings_in_words(results: Results) -> list[str]:
    models = [part for part in results.by_model if len(part.scored())]
    if not models:
        return ["No variant has finished, so there is nothing to conclude.", *results.warnings]
    lines = list(results.warnings)
    for part in models:
        of = f"With {part.plain_name(part.model)}, on" if len(results.by_model) > 1 else "On"
        lines += [*_answer(part, of), *other_sets(part), *reservations(part, [part.study.question.metric])]
    return [*lines, *_further_pairs(results), *results.caveats]


def _answer(results: Results, opening: str) -> Iterator[str]:
    study, found = results.study, _primary(results, results.headline)
    if not found and len(study.variants) == 1 and confirmatory(results):
        return
    if not found:
        why = f"No other variant has a finished seed on {results.printed(results.headline)}"
        if len(study.variants) == 1 or not study.question.reference:
            why = "There is no reference to compare with"
        elif results.metrics[0] not in results.metrics_on():
            why = f"Only the study's command can compute {metric_name(study.question.metric)}"
        yield f"{why}, so there is no verdict."
        return
    yield from _alike(results)
    if study.lacks_seeds:
        yield "One seed cannot tell a difference from noise, so there is no verdict."
        return
    if any(verdict.verdict != SAME_PREDICTIONS for verdict in found):
        yield (
            f"{opening} {sized(results, results.headline)}, in {metric_name(study.question.metric)}, against "
            f"{reference_shown(results)}:"
        )
    named = [(shown(results, verdict.variant), verdict) for verdict in found]
    yield from _by_verdict(named, study, TITLES)
    if twins := [
        f"{name} is the {SAME_RUN} {verdict.advice}" for name, verdict in named if verdict.verdict == SAME_RUN
    ]:
        yield f"{some_in_words(twins)}."
    parts = [
        (effect.term, effect)
        for effect in effects(results)
        if effect.metric == study.question.metric and ":" not in effect.term
    ]
    if parts:
        yield "Over the factorial, with each part on against off:"
        yield from _by_verdict(parts, study, {BETTER: "Helps", WORSE: "Hurts", EQUIVALENT: "No difference"})
    else:
        for verdict, verbs in ((WORSE, ("helps", "help")), (BETTER, ("hurts", "hurt"))):
            if removed := [part for v in found if v.verdict == verdict and (part := _part_removed(study, v))]:
                yield f"So, beside the other parts, {in_words(removed)} {verbs[len(removed) > 1]}."


def _alike(results: Results) -> Iterator[str]:
    """Where settings that differ change no prediction, the code may pass over them."""
    contrasts, firsts = Contrasts(results, results.headline, []), dict[Row, list[Row]]()
    rows = [row for row in contrasts.keys if row[0] == results.model]
    for variant in sorted(rows, key=lambda row: row[1] != results.study.question.reference):
        first = next((other for other in firsts if contrasts.predict_the_same(variant, other)), None)
        if first is None:
            firsts[variant] = []
        elif not any(contrasts.are_the_same_run(variant, other) for other in (first, *firsts[first])):
            firsts[first].append(variant)
    for first, others in firsts.items():
        if names := [shown(results, variant) for _, variant in others]:
            yield (
                f"{some_in_words(names)} {'make' if len(names) > 1 else 'makes'} the same predictions as "
                f"{shown(results, first[1])} on every row, though the settings differ."
            )


def _by_verdict(found: Sequence[tuple[str, Finding]], study: Study, titles: dict[str, str]) -> Iterator[str]:
    for verdict, title in (
        titles | {OPEN: "Not distinguishable, and so still open", NO_VERDICT: "No verdict"}
    ).items():
        names = [
            name if finding.difference is None else f"{name} ({signed(finding.difference)})"
            for name, finding in found
            if finding.verdict == verdict
        ]
        if names:
            within = f", within {study.question.margin:g} points" if verdict == EQUIVALENT else ""
            because = _why_no_verdict(found) if verdict == NO_VERDICT else ""
            yield f"{title}{within}: {some_in_words(names)}{because}."


def _why_no_verdict(found: Sequence[tuple[str, Finding]]) -> str:
    """The first reason, which is said to be of all only where it is. The report has the others."""
    reasons = {name: finding.advice for name, finding in found if finding.verdict == NO_VERDICT}
    name, why = next(((name, why) for name, why in reasons.items() if why), ("", ""))
    if not why:
        return ""
    return f", because {why}" if set(reasons.values()) == {why} else f". For {name}, that is because {why}"


def _further_pairs(results: Results) -> Iterator[str]:
    """Between models, and between all pairs."""
    study, found = results.study, confirmatory(results)
    if study.lacks_seeds:
        return
    first = study.models[0]
    across = [v for v in found if v.reference_model == first and v.reference == v.variant]
    if named := [(row_shown(results, verdict.sides[0]), verdict) for verdict in across]:
        yield f"Against the same variant with {results.plain_name(first)}:"
        yield from _by_verdict(named, study, TITLES)
    judged = [verdict for verdict in found if verdict.difference is not None]
    if study.question.all_pairs and judged:
        beaten = {v.sides[v.verdict == BETTER] for v in judged if v.verdict in (BETTER, WORSE)}
        rows = dict.fromkeys(row for verdict in judged for row in verdict.sides[::-1])
        unbeaten = in_words([row_shown(results, row) for row in rows if row not in beaten])
        if not beaten:
            yield "Of all pairs, no variant is shown to beat another."
        elif unbeaten:
            yield f"Of all pairs, no other variant is shown to beat {unbeaten}."


def _primary(results: Results, evaluation: str) -> list[Verdict]:
    return [
        verdict
        for verdict in verdicts(results, evaluation)
        if verdict.metric == results.study.question.metric
    ]


def _part_removed(study: Study, verdict: Verdict) -> str | None:
    """The toggle whose turning off is all that sets the variant apart from its reference."""
    configs = {point.row: point.config for point in study.points}
    ours, theirs = (configs[row] for row in verdict.sides)
    changed = [name for name in ours if ours[name] != theirs[name]]
    if (
        len(changed) == 1
        and changed[0] in study.question.toggles
        and ours[changed[0]] == study.question.toggles[changed[0]]
    ):
        return changed[0]
    return None
