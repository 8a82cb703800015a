"""The values that each variant took under `--tune`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from analysis.cells import NOTHING, by_variant, shown, table_of
from analysis.results import Results
from analysis.study import short
from analysis.table import Table


@dataclass(frozen=True)
class Choice:
    # One for each fold. It is `NOTHING` where the fold's other choices left the field no effect.
    taken: list[Any]
    tried: set[Any]

    def __str__(self) -> str:
        return ", ".join(map(short, self.taken if len(set(self.taken)) > 1 else self.taken[:1]))

    @property
    def edges(self) -> dict[str, Any]:
        """The ends of the grid that were taken, by the side on which a better value may lie."""
        if any(type(value) not in (int, float) for value in self.tried):
            return {}
        ends = {"lower": min(self.tried), "higher": max(self.tried)}
        return {side: value for side, value in ends.items() if value in self.taken}


def choices(results: Results) -> dict[str, dict[str, Choice]]:
    """By variant and field, for the results of one model. A field that had no effect is left out."""
    found: dict[str, dict[str, Choice]] = {}
    fields = _fields(results)
    in_vain = {key: point.tuned_in_vain for point in results.study.points for key in point.keys}
    for variant, seeds in by_variant(results) if fields else ():
        runs = results.runs[results.runs["variant"] == variant]
        by_key, found[variant] = dict(zip(runs["key"], runs["tuned"], strict=True)), {}
        for field in fields:
            if len(tried := {tuned[field] for tuned in by_key.values() if field in tuned}) < 2:
                continue
            taken = [
                NOTHING if field in in_vain[key] else by_key[key][field] for key in seeds["keys"].iloc[0]
            ]
            if set(taken) != {NOTHING}:
                found[variant][field] = Choice(taken, tried)
    return found


def tuning_table(results: Results) -> Table:
    fields, rows = _fields(results), []
    notes = [f"Each variant's best by mean validation {results.metrics[0].name} over the first seeds."]
    if results.study.folds:
        notes.append("Each fold chose for itself; where they differ, the values are in the folds' order.")
    for variant, chosen in choices(results).items():
        rows.append([shown(results, variant), *(str(chosen.get(field, NOTHING)) for field in fields)])
        notes += [note for field, choice in chosen.items() for note in _edge_notes(variant, field, choice)]
    if any(NOTHING in row for row in rows):
        notes.append(f"{NOTHING} marks a field that the variant turns off, or that has no effect in it.")
    return table_of(results, "tuning", "Tuned values", ["Variant", *fields], rows, *notes)


def _fields(results: Results) -> list[str]:
    return list(dict.fromkeys(name for point in results.study.points for name in point.tuned))


def _edge_notes(variant: str, field: str, choice: Choice) -> Iterator[str]:
    taken = choice.taken
    for side, value in choice.edges.items():
        folds = f" in {taken.count(value)} of {len(taken)} folds" if len(taken) > 1 else ""
        setting = f"{field}={short(value)}"
        yield f"{variant}: {setting} is at the grid's edge{folds}, so a {side} value may be better."
