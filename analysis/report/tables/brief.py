"""The one table that a finished study prints: each variant's headline figures, difference and verdict."""

from analysis.report.cells import (
    OPTUNA_MARK,
    epoch_notes,
    interval,
    meanings,
    metric_name,
    metric_title,
    reference_shown,
    seeds_had,
    shown,
    signed,
    sized,
    unequal_seeds_notes,
)
from analysis.report.render.table import NOTHING, Table
from analysis.results import Results, by_variant
from analysis.statistics.findings import TWINS
from analysis.statistics.judging import OPEN
from analysis.statistics.verdicts import verdicts
from analysis.study.verdicts import Verdict

MOST_METRICS = 2


def brief_table(results: Results, with_intervals: bool = True) -> Table:
    """For the results of one model."""
    results = results.judged
    question, names = (
        results.study.question,
        [metric.name for metric in results.brief_metrics()][:MOST_METRICS],
    )
    found = {each.variant: each for each in verdicts(results) if each.metric == question.metric}
    references = {each.reference for each in found.values()}
    has_intervals = with_intervals and any(each.low is not None for each in found.values())
    width = max((len(signed(each.difference)) for each in found.values()), default=0)
    header, rows = ["Variant", *map(metric_title, names)], []
    for variant, seeds in by_variant(results):
        means = seeds[names].mean()
        rows.append([shown(results, variant), *(f"{mean:.1f}".replace("nan", NOTHING) for mean in means)])
        if verdict := found.get(variant):
            rows[-1] += _compared(verdict, width, has_intervals)
        elif found:
            rows[-1] += ["", "reference" if variant in references else NOTHING]
    over = "" if results.runs["seeding"].eq("none").all() else f", over {seeds_had(results)}"
    notes = [f"Figures are percentages{over}.", *meanings(names)]
    if results.study.data.is_pooled(results.headline):
        notes.append(f"{results.printed(results.headline)} is every row, in the fold that held it out.")
    notes += epoch_notes(results, results.headline)
    if any(each.difference is not None for each in found.values()):
        header += ["Difference (95% interval)" if has_intervals else "Difference", "Verdict"]
        notes[0] += (
            f" The difference is in {metric_name(question.metric)}, against {reference_shown(results)}."
        )
        notes += unequal_seeds_notes(results)
    else:
        rows = [row[: len(header)] for row in rows]
    if has_intervals and any(map(_is_open_beyond_zero, found.values())):
        notes.append(
            "A verdict allows for all the comparisons, so it may be open where an interval excludes 0."
        )
    if any(row[0].endswith(OPTUNA_MARK) for row in rows):
        notes.append("† Proposed by Optuna.")
    title = f"Variants on {sized(results, results.headline)}"
    return Table("brief", title, results.context, header, rows, [" ".join(notes)])


def _is_open_beyond_zero(verdict: Verdict) -> bool:
    return verdict.verdict == OPEN and (verdict.low or 0) * (verdict.high or 0) > 0


def _compared(verdict: Verdict, width: int, has_interval: bool) -> list[str]:
    if verdict.difference is None:
        return ["", f"{verdict.verdict} {verdict.advice}" if verdict.verdict in TWINS else verdict.verdict]
    ends = f" ({interval(verdict.low, verdict.high)})" if has_interval else ""
    return [signed(verdict.difference).rjust(width) + ends, verdict.verdict]
