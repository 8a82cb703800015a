"""The table of the values that each variant took under `--tune`."""

from collections.abc import Iterator

from analysis.report.cells import NOTHING, shown, table_of
from analysis.report.render.table import Table
from analysis.report.tuned_values import Choice, choices, tuned_fields
from analysis.results import Results
from analysis.study.names import short


def tuning_table(results: Results) -> Table:
    fields, rows = tuned_fields(results), []
    notes = [f"Each variant's best by mean validation {results.metrics[0].name} over the first seeds."]
    if results.study.data.is_cross_validated:
        notes.append("Each fold chose for itself; where they differ, the values are in the folds' order.")
    for variant, chosen in choices(results).items():
        rows.append([shown(results, variant), *(str(chosen.get(field, NOTHING)) for field in fields)])
        notes += [note for field, choice in chosen.items() for note in _edge_notes(variant, field, choice)]
    if any(NOTHING in row for row in rows):
        notes.append(f"{NOTHING} marks a field that the variant turns off, or that has no effect in it.")
    return table_of(results, "tuning", "Tuned values", ["Variant", *fields], rows, *notes)


def _edge_notes(variant: str, field: str, choice: Choice) -> Iterator[str]:
    taken = choice.taken
    for side, value in choice.edges.items():
        folds = f" in {taken.count(value)} of {len(taken)} folds" if len(taken) > 1 else ""
        setting = f"{field}={short(value)}"
        yield f"{variant}: {setting} is at the grid's edge{folds}, so a {side} value may be better."
