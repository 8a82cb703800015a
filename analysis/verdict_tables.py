"""The tables of verdicts and of a factorial's effects, for the results of one model."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from analysis.cells import NOTHING, metric_title, reference_shown, shown, signed, sized, table_of
from analysis.effects import effects
from analysis.findings import SAME_RUN, Finding
from analysis.results import Results
from analysis.table import Table
from analysis.verdicts import verdicts


def verdict_tables(results: Results, in_brief: bool = False) -> Iterator[Table]:
    study = results.study
    for evaluation in study.sets:
        metrics = results.brief_metrics(evaluation) if in_brief else results.metrics_on(evaluation)
        names = {metric.name for metric in [results.metrics[0], *metrics]}
        found = [verdict for verdict in verdicts(results, evaluation) if verdict.metric in names]
        if not found:
            continue
        title = f"Verdicts against {reference_shown(results)} on {sized(results, evaluation)}"
        named = [(shown(results, verdict.variant), verdict) for verdict in found]
        table = _table(results, f"verdicts-{evaluation}", title, "Variant", named)
        if len(study.seeds) > 1 or study.looks:
            yield table
            yield from _effects_tables(results, evaluation, names)
        elif evaluation == results.headline:
            rows = [["None: one seed cannot tell a difference from noise."]]
            yield replace(table, header=["Verdict"], rows=rows, notes=list(results.warnings))


def _effects_tables(results: Results, evaluation: str, metrics: set[str]) -> Iterator[Table]:
    if found := [effect for effect in effects(results, evaluation) if effect.metric in metrics]:
        title = f"Effects of the parts on {sized(results, evaluation)}"
        notes = ["A part's effect is on minus off. a:b is a's effect with b on, minus its effect with b off."]
        named = [(effect.term, effect) for effect in found]
        yield _table(results, f"effects-{evaluation}", title, "Term", named, *notes, *results.study.remarks)


def _table(
    results: Results, name: str, title: str, subject: str, found: Sequence[tuple[str, Finding]], *notes: str
) -> Table:
    rows = [_row(label, finding, with_seeds=bool(results.study.looks)) for label, finding in found]
    header, cells = [subject, *list(rows[0])[1:]], [list(row.values()) for row in rows]
    return table_of(results, name, title, header, cells, *notes, *_notes(results))


def _row(label: str, finding: Finding, with_seeds: bool) -> dict[str, str]:
    cells = {
        "Variant": label,
        "Metric": NOTHING if finding.verdict == SAME_RUN else metric_title(finding.metric),
    }
    if with_seeds:
        cells["Seeds"] = str(finding.seeds)
    cells |= {"Difference": signed(finding.difference), "95% interval": NOTHING, "Holm p": NOTHING}
    if finding.p_holm is not None:
        cells["95% interval"] = f"{signed(finding.low)} to {signed(finding.high)}"
        cells["Holm p"] = "< 0.001" if finding.p_holm < 0.001 else f"{finding.p_holm:.3f}"
    joint = " " if finding.verdict == SAME_RUN else ": "
    return cells | {"Verdict": joint.join(filter(None, [finding.verdict, finding.advice]))}


def _notes(results: Results) -> Iterator[str]:
    study = results.study
    yield "Intervals cover seeds and rows, for one comparison; verdicts allow for the number of comparisons."
    if study.looks:
        yield f"Both allow for the planned looks, at {', '.join(map(str, study.looks))} seeds."
    if study.margin:
        yield f"Equivalent: within ±{study.margin:g} points, but for a rare collapse that no seed showed."
    if study.folds:
        yield "Folds share training rows, so intervals speak of these rows, not of a fresh draw of them."
    yield from study.cautions
