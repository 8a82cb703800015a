"""`compare`: verdicts across studies."""

import json
from collections.abc import Iterator
from dataclasses import asdict, replace

from analysis.metrics.standard import WORST_GROUP_ACCURACY
from analysis.report.cells import metric_name, sized
from analysis.report.prose.groups import missing_groups_notes
from analysis.report.tables.verdicts import findings_table
from analysis.statistics.comparison import Side, compare, differences
from search_spaces.errors import InputError
from tuner.commands.catalogue import CompareOptions
from tuner.console.terminal import Terminal
from tuner.store.outcome import Outcome
from tuner.store.records import StudyRecord
from tuner.store.results import results_of
from tuner.store.store import Store


def run(options: CompareOptions) -> int:
    store, terminal = Store.existing(options.out), Terminal(results_to_stderr=options.as_json)
    first, *others = {side.label: side for name in options.sides for side in _sides(store, name)}.values()
    if not others:
        raise InputError(
            "compare needs two studies, or two variants: debias-tune compare FIRST SECOND:VARIANT"
        )
    found = compare(first, others, options.margin)
    apart = [side for side in others if all(verdict.variant != side.label for verdict in found)]
    if not found:
        raise InputError(_no_shared_set(first, apart))
    unlike = {side.label: list(differences(first, side)) for side in others}
    for label, lines in unlike.items():
        terminal.paragraph(f"What differs between {first.label} and {label}:", "bold")
        terminal.result("\n".join(f"  {line}" for line in lines) or "  nothing")
    results = first.results
    notes = [note for side in (first, *others) for note in _notes(side)]
    for evaluation in dict.fromkeys(verdict.evaluation for verdict in found):
        of_set = [verdict for verdict in found if verdict.evaluation == evaluation]
        brief = {metric.name for metric in results.brief_metrics(evaluation)}
        for metric in dict.fromkeys(verdict.metric for verdict in of_set if verdict.metric in brief):
            title = (
                f"Verdicts against {first.label} on {sized(results, evaluation)}, in {metric_name(metric)}"
            )
            named = [(verdict.variant, verdict) for verdict in of_set if verdict.metric == metric]
            is_of_groups = metric == WORST_GROUP_ACCURACY.name
            missing = list(missing_groups_notes(results, evaluation)) if is_of_groups else []
            table = findings_table(results, "compare", title, "Study", named, missing)
            terminal.table(replace(table, context=f"store {options.out}"))
    for note in [*dict.fromkeys(notes), *([_no_shared_set(first, apart)] if apart else [])]:
        terminal.warn(note)
    if options.as_json:
        verdicts = [
            {name: value for name, value in asdict(v).items() if name not in ("value", "reference_model")}
            for v in found
        ]
        print(json.dumps({"verdicts": verdicts, "differences": unlike}))
    return 0


def _sides(store: Store, name: str) -> Iterator[Side]:
    """A study of several encoders gives one for each."""
    study_name, _, asked = name.partition(":")
    (study,) = store.chosen_studies([study_name])
    study.check_variant(asked)
    models = results_of(Outcome(store, study)).by_model
    for part in models:
        variant = asked or study.question.reference or _best_point(study, part.model)
        side = Side(
            f"{study.name}:{variant}" + (f" ({part.model})" if len(models) > 1 else ""), part, variant
        )
        if variant not in set(part.scored()["variant"]):
            raise InputError(
                f"{side.label} has no finished seed. To finish it: {part.study.question.command}"
            )
        yield side


def _best_point(study: StudyRecord, model: str) -> str:
    """A search has no reference."""
    sign = 1 if study.question.objective.direction == "maximize" else -1
    points = [point for point in study.points if point.row[0] == model]
    merits = {point.variant: sign * point.objective for point in points if point.objective is not None}
    return max(merits, key=merits.__getitem__, default=points[0].variant)


def _notes(side: Side) -> Iterator[str]:
    study = side.results.study
    yield from (f"{study.name}: {warning}" for warning in side.results.warnings)
    if study.question.own_metrics:
        yield (
            f"Only built-in metrics are compared, and not "
            f"{', '.join(own.name for own in study.question.own_metrics)}."
        )


def _no_shared_set(first: Side, others: list[Side]) -> str:
    names = ", ".join(side.label for side in others)
    return (
        f"{first.label} shares no evaluation set with {names}: none has the same rows and labels. Score both "
        "on one, by adding --eval NAME=FILE to each study's command."
    )
