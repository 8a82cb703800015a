"""The tables of verdicts and of a factorial's effects, for the results of one model."""

from collections.abc import Iterator, Sequence

from analysis.metrics import Metric
from analysis.metrics.standard import WORST_GROUP_ACCURACY
from analysis.report.cells import (
    interval,
    metric_name,
    metric_title,
    reference_shown,
    shown,
    signed,
    sized,
    table_of,
)
from analysis.report.prose.groups import missing_groups_notes
from analysis.report.render.table import NOTHING, Cell, Table
from analysis.results import Results
from analysis.statistics.findings import NO_VERDICT, TWINS
from analysis.statistics.verdicts import effects, verdicts
from analysis.study.verdicts import Finding

EFFECTS_NOTE = "A part's effect is on minus off. a:b is a's effect with b on, minus its effect with b off."


def verdict_tables(results: Results, in_brief: bool = False) -> Iterator[Table]:
    """In brief: one for each of the headline's main metrics, and the primary metric's on other sets."""
    study = results.study
    for evaluation in study.data.sets:
        found, on = verdicts(results, evaluation), sized(results, evaluation)
        if not found:
            continue
        title = f"Verdicts against {reference_shown(results)} on {on}"
        named: list[tuple[str, Finding]] = [(shown(results, verdict.variant), verdict) for verdict in found]
        tables = [
            (f"verdicts-{evaluation}", title, "Variant", named, list(verdict_notes(results, evaluation)))
        ]
        if study.lacks_seeds:
            if evaluation == results.headline:
                rows = [["None: one seed cannot tell a difference from noise."]]
                yield Table(tables[0][0], title, results.context, ["Verdict"], rows, list(results.warnings))
            continue
        terms: list[tuple[str, Finding]] = [(effect.term, effect) for effect in effects(results, evaluation)]
        if terms:
            notes = [EFFECTS_NOTE, *study.remarks, *verdict_notes(results, evaluation)]
            tables.append((f"effects-{evaluation}", f"Effects of the parts on {on}", "Term", terms, notes))
        for name, title, subject, findings, notes in tables:
            if not in_brief:
                yield findings_table(results, name, title, subject, findings, notes, names_metrics=True)
                continue
            metrics = results.brief_metrics(evaluation)[: None if evaluation == results.headline else 1]
            for metric in metrics:
                some = [pair for pair in findings if pair[1].metric == metric.name]
                if any(not finding.exploratory or finding.verdict != NO_VERDICT for _, finding in some):
                    of_metric = f"{title}, in {metric_name(metric.name)}"
                    yield findings_table(
                        results,
                        name,
                        of_metric,
                        subject,
                        some,
                        notes if metric is metrics[0] else _of_groups(results, evaluation, metric),
                    )


def findings_table(
    results: Results,
    name: str,
    title: str,
    subject: str,
    found: Sequence[tuple[str, Finding]],
    notes: Sequence[str],
    names_metrics: bool = False,
) -> Table:
    """Advice goes under the table, once for all the rows that share it."""
    advised = {
        finding.advice: None for _, finding in found if finding.advice and finding.verdict not in TWINS
    }
    numbers = {advice: number for number, advice in enumerate(advised, start=1)}
    rows = [{subject: label} | _row(finding, numbers.get(finding.advice)) for label, finding in found]
    left_out = set() if names_metrics else {"Metric"}
    kinds = {finding.exploratory for _, finding in found}
    left_out |= {"Kind"} if len(kinds) == 1 else set()
    title += " (exploratory)" if kinds == {True} else ""
    if not results.study.question.max_seeds and len({finding.seeds for _, finding in found}) == 1:
        left_out.add("Seeds")
    elif any(point.seeding == "none" for point in results.study.points):
        notes = (*notes, "Seeds are those of the comparison: beside a system with none, the other side's.")
    header = [column for column in rows[0] if column not in left_out]
    advice = [f"[{number}] {advice}." for advice, number in numbers.items()]
    return table_of(
        results, name, title, header, [[row[column] for column in header] for row in rows], *advice, *notes
    )


def _of_groups(results: Results, evaluation: str, metric: Metric) -> list[str]:
    return list(missing_groups_notes(results, evaluation)) if metric.name == WORST_GROUP_ACCURACY.name else []


def _row(finding: Finding, advice: int | None) -> dict[str, str]:
    cells = {"Metric": NOTHING if finding.verdict in TWINS else metric_title(finding.metric)}
    cells |= {"Seeds": str(finding.seeds), "Difference": signed(finding.difference)}
    cells |= {"95% interval": NOTHING, "Holm p": NOTHING}
    if finding.p_holm is not None:
        cells["95% interval"] = interval(finding.low, finding.high)
        cells["Holm p"] = Cell(
            "< 0.001" if finding.p_holm < 0.001 else f"{finding.p_holm:.3f}", {"": finding.p_holm}
        )
    verdict = f"{finding.verdict} {finding.advice}" if finding.verdict in TWINS else finding.verdict
    parts = {"": verdict, "advice": finding.advice, "exploratory": finding.exploratory}
    cells["Kind"] = "exploratory" if finding.exploratory else "confirmatory"
    return cells | {"Verdict": Cell(f"{verdict} [{advice}]" if advice else verdict, parts)}


def verdict_notes(results: Results, evaluation: str) -> Iterator[str]:
    study = results.study
    yield "Intervals cover seeds and rows, for one comparison; verdicts allow for the number of comparisons."
    yield (
        "The seeds were planned, so both hold for this one look."
        if study.question.planned
        else "Both hold however often you add seeds and look again."
    )
    if study.question.margin:
        yield (
            f"Equivalent: within ±{study.question.margin:g} points, but for a rare collapse that no seed "
            "showed."
        )
    if study.data.is_cross_validated:
        yield "Folds share training rows, so intervals speak of these rows, not of a fresh draw of them."
    yield from missing_groups_notes(results, evaluation)
