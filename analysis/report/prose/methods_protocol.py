"""The methods paragraph's account of how settings were chosen and verdicts reached."""

from collections.abc import Iterator
from itertools import chain

from analysis.report.cells import in_words, metric_name, reference_shown, some_in_words
from analysis.report.prose.citations import Citations
from analysis.report.prose.reservations import grid_edges
from analysis.report.tuned_values import choices
from analysis.results import Results, by_variant
from analysis.statistics.differences import FEWEST_SHARES_FOR_SEEDS, SHARES_FOR_ROWS
from analysis.statistics.verdicts import all_verdicts
from analysis.study.names import VALIDATION, short

MOST_DESCRIBED = 16


def protocol_sentences(results: Results, cite: Citations) -> Iterator[str]:
    return chain(_choices(results, cite), _tuning(results), _seeds(results), _test(results, cite))


def _choices(results: Results, cite: Citations) -> Iterator[str]:
    study, primary = results.study, metric_name(results.study.question.metric)
    chooser = [metric.name for metric in results.metrics_on(VALIDATION)[::-1] if metric.chooses_epoch]
    by = (
        metric_name(study.question.epoch_metric or next(iter(chooser), primary))
        if study.question.metric == "accuracy"
        else primary
    )
    choosing = results.runs["report_epoch"] == "best"
    if choosing.any():
        yield (
            f"{'Each run' if choosing.all() else 'A run with report_epoch best'} reports its best epoch by "
            f"validation {by}."
        )
    elif len(results.epochs):
        yield "Each run reports its last epoch."
    if proposed := len({p.row for p in study.points if p.origin == "optuna"}):
        ranges = in_words([f"{name} {span}" for name, span in study.question.searched.items()])
        by = f"by validation {metric_name(study.question.objective.name)}" + (
            f", over {ranges}" if ranges else ""
        )
        yield f"Optuna{cite.of('optuna')} proposed {proposed} of the points, {by}."


def _tuning(results: Results) -> Iterator[str]:
    study, tried = results.study, dict[str, dict[str, None]]()
    for name, value in (pair for point in study.points for pair in point.tuned.items()):
        tried.setdefault(name, {})[short(value)] = None
    if not tried:
        return
    grids = in_words([f"{name} from {', '.join(values)}" for name, values in tried.items()])
    within = " and each fold" if study.data.is_cross_validated else ""
    yield (
        f"For each variant{within} we chose {grids}, by mean validation "
        f"{metric_name(study.question.metric)}, where the setting has an effect."
    )
    for part in (part for part in results.by_model if len(part.scored())):
        taken = [
            f"{results.printed(variant)} ({'; '.join(f'{name} {choice}' for name, choice in chosen.items())})"
            for variant, chosen in choices(part).items()
            if chosen
        ]
        if 0 < len(taken) <= MOST_DESCRIBED:
            by_fold = ", by fold where they differ," if study.data.is_cross_validated else ""
            yield f"The choices{_with_model(part, results)}{by_fold} were: {in_words(taken)}."
        yield from grid_edges(part)


def _seeds(results: Results) -> Iterator[str]:
    study = results.study
    if not (shared := [point.seeding == "shared" for point in study.points]).count(True):
        return
    if (study.question.max_seeds or 0) <= len(study.question.seeds):
        count = len(study.question.seeds)
        yield (
            f"Each variant {'was trained with' if all(shared) else 'that takes our seeds had'} "
            f"{count} {'seeds' if count > 1 else 'seed'} "
            f"({', '.join(map(str, study.question.seeds))})."
        )
    else:
        yield f"Seeds were added while a verdict was open, up to {study.question.max_seeds}."
        if not results.warnings:
            yield _seeds_reached(results)


def _seeds_reached(results: Results) -> str:
    study, names_by_count = results.study, dict[int, list[str]]()
    for part in results.by_model:
        of = _with_model(part, results)
        for variant, seeds in by_variant(part):
            names_by_count.setdefault(len(seeds), []).append(results.printed(variant) + of)
    got = [
        f"{some_in_words(names) if len(names_by_count) > 1 else 'every variant'} got {count}"
        for count, names in sorted(names_by_count.items())
    ]
    used = dict.fromkeys([*study.question.seeds, *sorted(results.scored()["seed"])])
    return f"Of the seeds {', '.join(map(str, used))}, in that order, {'; '.join(got)}."


def _with_model(part: Results, results: Results) -> str:
    return f" with {part.plain_name(part.model)}" if len(results.by_model) > 1 else ""


def _test(results: Results, cite: Citations) -> Iterator[str]:
    study, question = results.study, results.study.question
    if any(verdict.difference is not None for verdict in all_verdicts(results)):
        others = "every other" if question.all_pairs else reference_shown(results)
        if len(study.models) > 1 and not question.all_pairs:
            others += f", and with itself on {results.plain_name(study.models[0])}"
        yield from _intervals(results, others)
        yield (
            f"Verdicts are at α = 5%, after Holm's correction{cite.of('holm')} over the comparisons. "
            f"Those in {metric_name(question.metric)} on {results.printed(results.headline)} are "
            "confirmatory, and all others are exploratory."
        )
        if results.judged.is_cross_fitted:
            yield (
                "Wherever validation was judged, each half of it was scored at the epoch that the other half "
                "chose."
            )
        if question.margin:
            yield f"A difference within {question.margin:g} points by two one-sided tests is equivalent."
    yield from results.warnings


def _intervals(results: Results, others: str) -> Iterator[str]:
    seedings = {point.seeding for point in results.study.points}
    if seedings == {"none"}:
        yield (
            f"Each variant was compared with {others}, paired by row. None has a seed, so the 95% intervals "
            "are those of a stratified bootstrap of the rows."
        )
        return
    paired = "seed and row" if seedings == {"shared"} else "row"
    if "shared" in seedings and len(seedings) > 1:
        paired += ", and by seed where both sides have the study's seeds"
    yield (
        f"Each variant was compared with {others}, paired by {paired}. The 95% intervals treat seeds "
        "and evaluation rows as crossed random effects, with Student's t for the seeds and a stratified "
        "bootstrap for the rows."
    )
    yield (
        "The seeds were fixed beforehand, for one look at the results."
        if results.study.question.planned
        else "The number of seeds was not fixed beforehand, so the intervals were widened to stay valid as "
        f"seeds are added: the part for n seeds used the level α / max({FEWEST_SHARES_FOR_SEEDS}, n), and "
        f"the part for the rows α / {SHARES_FOR_ROWS}. In debias-tune's simulations, this kept the "
        "share of false verdicts under α."
    )
