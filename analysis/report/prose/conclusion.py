"""A study's answer in a few sentences. Each is made from verdicts, and says no more than they do."""

import shlex
from collections.abc import Iterator, Sequence

import pandas as pd

from analysis.report.cells import in_words, metric_name, reference_shown, shown, signed, sized, some_in_words
from analysis.report.prose.reservations import earlier_judgements, reservations
from analysis.results import NEAR_CHANCE, ONE_CLASS, Results
from analysis.statistics.best_runs import ranked_runs
from analysis.statistics.contrasts import Contrasts
from analysis.statistics.effects import effects
from analysis.statistics.findings import LEARNT_NOTHING, NO_VERDICT, SAME_RUN
from analysis.statistics.judging import BETTER, EQUIVALENT, OPEN, WORSE
from analysis.statistics.verdicts import verdicts
from analysis.study.names import VALIDATION
from analysis.study.study import Study
from analysis.study.verdicts import Finding, Verdict

FLAGS = {NEAR_CHANCE: "is near chance", ONE_CLASS: "predicts one class"}
NONE_IS_FIT = "No model is fit to use."
FOLDS_ADVISED, SEEDS_ADVISED = 5, 3


class ShellLine(str):
    """A line to paste, which is never wrapped."""


def conclusion(results: Results) -> list[str]:
    models = [part for part in results.by_model if len(part.scored())]
    if not models:
        return ["No variant has finished, so there is nothing to conclude.", *results.warnings]
    lines = list(results.warnings)
    for part in models:
        of = f"With {part.plain_name(part.model)}, on" if len(results.by_model) > 1 else "On"
        lines += [*_answer(part, of), *_other_sets(part), *reservations(part, [part.study.question.metric])]
    return [
        *lines,
        *results.caveats,
        *earlier_judgements(results.study),
        *_settling(results, models),
        *_model_to_use(results),
    ]


def unfitness(results: Results, key: str) -> str:
    """Why a run's model should not be used, or ""."""
    ranked = ranked_runs(results)
    if key not in set(ranked["key"]) or not (flag := results.flag(key, VALIDATION)):
        return ""
    of_all = f"{NONE_IS_FIT} " if results.flag(ranked["key"].iloc[0], VALIDATION) else ""
    return f"{of_all}This one {FLAGS[flag]} on validation, in the study {results.study.name}."


def _answer(results: Results, opening: str) -> Iterator[str]:
    study, found = results.study, _primary(results, results.headline)
    if not found:
        why = "No other variant has a finished seed"
        if len(study.variants) == 1 or not study.question.reference:
            why = "There is no reference to compare with"
        elif results.metrics[0] not in results.metrics_on():
            why = f"Only the study's command can compute {metric_name(study.question.metric)}"
        yield f"{why}, so there is no verdict."
        return
    yield from _alike(results)
    if len(study.question.seeds) == 1 and not study.question.looks:
        yield "One seed cannot tell a difference from noise, so there is no verdict."
        return
    yield (
        f"{opening} {sized(results, results.headline)}, in {metric_name(study.question.metric)}, against "
        f"{reference_shown(results)}:"
    )
    named = [(shown(results, verdict.variant), verdict) for verdict in found]
    yield from _by_verdict(named, study, {BETTER: "Better", WORSE: "Worse", EQUIVALENT: "No difference"})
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
    if results.headline == VALIDATION and study.chose_settings:
        yield "Settings were chosen on these very rows, so these verdicts are optimistic."


def _alike(results: Results) -> Iterator[str]:
    """Where settings that differ change no prediction, the code may pass over them."""
    contrasts, firsts = Contrasts(results, results.headline, []), dict[str, list[str]]()
    for variant in sorted(contrasts.keys, key=lambda variant: variant != results.study.question.reference):
        first = next((other for other in firsts if contrasts.predict_the_same(variant, other)), None)
        if first is None:
            firsts[variant] = []
        elif not any(contrasts.are_the_same_run(variant, other) for other in (first, *firsts[first])):
            firsts[first].append(variant)
    for first, others in firsts.items():
        if names := [shown(results, variant) for variant in others]:
            yield (
                f"{some_in_words(names)} {'make' if len(names) > 1 else 'makes'} the same predictions as "
                f"{shown(results, first)} on every row, though the settings differ."
            )


def _by_verdict(found: Sequence[tuple[str, Finding]], study: Study, titles: dict[str, str]) -> Iterator[str]:
    for verdict, title in (titles | {OPEN: "Still open", NO_VERDICT: "No verdict"}).items():
        names = [
            name if finding.difference is None else f"{name} ({signed(finding.difference)})"
            for name, finding in found
            if finding.verdict == verdict
        ]
        if names:
            within = f", within {study.question.margin:g} points" if verdict == EQUIVALENT else ""
            yield f"{title}{within}: {some_in_words(names)}."


def _other_sets(results: Results) -> Iterator[str]:
    for evaluation in (
        name for name in results.study.data.sets if name not in (results.headline, VALIDATION)
    ):
        found = _primary(results, evaluation)
        said = [
            f"{verdict}: {some_in_words(names)}"
            for verdict in (BETTER, WORSE, EQUIVALENT)
            if (names := [shown(results, v.variant) for v in found if v.verdict == verdict])
        ]
        if said:
            yield f"On {results.printed(evaluation)}, {'; '.join(said)}."


def _settling(results: Results, models: Sequence[Results]) -> Iterator[str]:
    """Few rows are the commoner cause of an open verdict."""
    study, found = results.study, [v for part in models for v in _primary(part, part.headline)]
    changes: dict[str, object] = {}
    if results.warnings or not study.ended:
        yield from ("To finish the study:", ShellLine(study.question.command))
        return
    if found and len(study.question.seeds) == 1 and not study.question.looks:
        changes["--seeds"] = f"{study.question.seeds[0]}-{study.question.seeds[0] + SEEDS_ADVISED - 1}"
    elif not (still_open := [verdict for verdict in found if verdict.verdict == OPEN]):
        return
    elif all(verdict.advice.endswith(LEARNT_NOTHING) for verdict in still_open):
        yield (
            "The runs learnt nothing, so more seeds cannot help. Check the labels, and try more epochs, "
            "another learning_rate or a larger model."
        )
        return
    elif study.question.kind != "search":
        if budgets := [verdict.max_seeds for verdict in still_open if verdict.max_seeds]:
            changes["--max-seeds"] = min(budgets)
        if results.headline == VALIDATION:
            changes = {"--folds": FOLDS_ADVISED, **changes}
            # Other rows make it another study.
            changes |= {"--name": f"{study.name}-folds"} if study.question.is_named else {}
    if changes:
        yield from (
            "This may settle what is open; --dry-run gives its cost:",
            ShellLine(_with(study.question.command, changes)),
        )
    else:
        yield "What is open needs more evaluation rows; more seeds cannot settle it."


def _model_to_use(results: Results) -> Iterator[str]:
    if "kept_model" not in results.runs:
        return
    study, ranked = results.study, ranked_runs(results)
    if (ranked := ranked[ranked["leaves_a_model"]]).empty:
        return
    kept, best = ranked[ranked["kept_model"] != ""], ranked.iloc[0]

    def named(run: pd.Series) -> str:
        fold = f", fold {run['fold']}" if study.data.is_cross_validated else ""
        return f"{shown(results, run['variant'])} at seed {run['seed']}{fold}"

    if kept.empty:
        yield f"No model was kept. The best run on validation is {named(best)}; --keep-models all keeps it."
        return
    run, why = kept.iloc[0], "the best run on validation"
    if run["merit"] < best["merit"]:
        why = f"the best on validation of those kept ({named(best)} is better, and has no model)"
    elif (tied := ranked["key"][ranked["merit"] == run["merit"]].nunique()) > 1:
        why = f"one of {tied} runs that tie on validation"
    part = next(part for part in results.by_model if part.model == run["model"])
    if flag := results.flag(run["key"], VALIDATION):
        yield f"{NONE_IS_FIT} Even {named(run)}, {why}, {FLAGS[flag]} on validation:"
    elif doubts := list(_doubts(part, run)):
        yield f"The model to use is {named(run)}, {why}, though {in_words(doubts)}:"
    else:
        yield f"The model to use is {named(run)}, {why}:"
    yield ShellLine(
        shlex.join(["debias-tune", "predict", run["kept_model"], "FILE", "--output", "labels.json"])
    )


def _doubts(results: Results, run: pd.Series) -> Iterator[str]:
    headline = results.headline
    if any(v.variant == run["variant"] and v.verdict == WORSE for v in _primary(results, headline)):
        yield f"its variant is worse on {results.printed(headline)}"
    if headline != VALIDATION and (flag := results.flag(run["key"], headline)):
        yield f"it {FLAGS[flag]} on {results.printed(headline)}"
    if VALIDATION in results.study.data.overlaps:
        yield "validation has training rows in it"


def _primary(results: Results, evaluation: str) -> list[Verdict]:
    return [
        verdict
        for verdict in verdicts(results, evaluation)
        if verdict.metric == results.study.question.metric
    ]


def _part_removed(study: Study, verdict: Verdict) -> str | None:
    """The toggle whose turning off is all that sets the variant apart from its reference."""
    configs = {point.variant: point.config for point in study.points}
    ours, theirs = configs[verdict.variant], configs[verdict.reference]
    changed = [name for name in ours if ours[name] != theirs[name] and name != "model"]
    if (
        len(changed) == 1
        and changed[0] in study.question.toggles
        and ours[changed[0]] == study.question.toggles[changed[0]]
    ):
        return changed[0]
    return None


def _with(command: str, changes: dict[str, object]) -> str:
    words = shlex.split(command)
    for option, value in changes.items():
        if option in words:
            words[words.index(option) + 1] = str(value)
        else:
            words += [option, str(value)]
    return shlex.join(words)
