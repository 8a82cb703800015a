"""The table of the values that each variant took under `--tune`."""

from collections.abc import Iterator
from typing import Any

from analysis.cells import NOTHING, by_variant, shown, table_of
from analysis.results import Results
from analysis.study import short
from analysis.table import Table


def tuning_table(results: Results) -> Table:
    fields = list(dict.fromkeys(name for point in results.study.points for name in point.tuned))
    rows, notes = (
        [],
        [f"Each variant's best by mean validation {results.metrics[0].name} over the first seeds."],
    )
    if results.study.folds:
        notes.append("Each fold chose for itself; where they differ, the values are in the folds' order.")
    for variant, seeds in by_variant(results):
        runs = results.runs[results.runs["variant"] == variant]
        by_key = dict(zip(runs["key"], runs["tuned"], strict=True))
        cells = [shown(results, variant)]
        for field in fields:
            tried = {tuned[field] for tuned in by_key.values() if field in tuned}
            if len(tried) < 2:
                cells.append(NOTHING)
                continue
            taken = [by_key[key][field] for key in seeds["keys"].iloc[0]]
            cells.append(", ".join(map(short, taken if len(set(taken)) > 1 else taken[:1])))
            notes += _edges(variant, field, taken, tried)
        rows.append(cells)
    if any(NOTHING in row for row in rows):
        notes.append(f"{NOTHING} marks a field that the variant turns off, or that has no effect in it.")
    return table_of(results, "tuning", "Tuned values", ["Variant", *fields], rows, *notes)


def _edges(variant: str, field: str, taken: list[Any], tried: set[Any]) -> Iterator[str]:
    if any(type(value) not in (int, float) for value in tried):
        return
    for value, side in ((min(tried), "lower"), (max(tried), "higher")):
        if value in taken:
            folds = f" in {taken.count(value)} of {len(taken)} folds" if len(taken) > 1 else ""
            setting = f"{field}={short(value)}"
            yield f"{variant}: {setting} is at the grid's edge{folds}, so a {side} value may be better."
