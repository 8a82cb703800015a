"""The verdicts beyond those against the reference: between models, and between all pairs."""

from collections.abc import Iterator

from analysis.report.cells import MARKS, metric_name, row_shown, signed, sized, table_of
from analysis.report.render.table import NOTHING, Cell, Table
from analysis.report.tables.verdicts import findings_table, verdict_notes
from analysis.results import Results
from analysis.statistics.judging import BETTER, WORSE
from analysis.statistics.verdicts import confirmatory

REVERSED = {BETTER: WORSE, WORSE: BETTER}


def pair_tables(results: Results) -> Iterator[Table]:
    """For the results of all models, in the primary metric on the headline set."""
    question = results.study.question
    if results.study.lacks_seeds:
        return
    on = f"on {sized(results, results.headline)}, in {metric_name(question.metric)}"
    found, first = confirmatory(results), results.study.models[0]
    if across := [v for v in found if v.reference_model == first and v.reference == v.variant]:
        title = f"Verdicts against {results.plain_name(first)} {on}"
        named = [(row_shown(results, verdict.sides[0]), verdict) for verdict in across]
        notes = ["Each is against the same variant.", *verdict_notes(results, results.headline)]
        yield findings_table(results, "verdicts-models", title, "Variant", named, notes)
    if question.all_pairs and any(verdict.difference is not None for verdict in found):
        yield _all_pairs(results, f"All pairs {on}")


def _all_pairs(results: Results, title: str) -> Table:
    cells = {}
    for found in confirmatory(results):
        if found.difference is not None:
            ours, theirs = found.sides
            cells[ours, theirs] = _cell(found.difference, found.verdict)
            cells[theirs, ours] = _cell(-found.difference, REVERSED.get(found.verdict, found.verdict))
    compared = {row for row, _ in cells}
    rows = [row for row in dict.fromkeys(point.row for point in results.study.points) if row in compared]
    lines = [
        [f"({number}) {row_shown(results, row)}", *(cells.get((row, other), NOTHING) for other in rows)]
        for number, row in enumerate(rows, start=1)
    ]
    alike = ", ≈ equivalent" if results.study.question.margin else ""
    note = f"The row minus the column: ▲ better, ▼ worse{alike}, at 5% over all {len(cells) // 2} pairs."
    header = ["Variant", *(f"({number})" for number in range(1, len(rows) + 1))]
    return table_of(results, "all-pairs", title, header, lines, note)


def _cell(difference: float, verdict: str) -> Cell:
    return Cell(signed(difference), {"difference": difference, "verdict": verdict}, MARKS.get(verdict, ""))
