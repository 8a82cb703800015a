"""Which of a study's variants are compared with which."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations

from pydantic import JsonValue

from analysis.study.points import Row
from analysis.study.study import Study


@dataclass(frozen=True)
class Pair:
    variant: Row
    reference: Row
    # In a sweep of several variants, the value at which they are compared.
    value: JsonValue = field(default=None, compare=False)

    @property
    def sides(self) -> frozenset[Row]:
        return frozenset((self.variant, self.reference))


def against_the_reference(study: Study, rows: Sequence[Row]) -> list[Pair]:
    """Within each model."""
    question, points = study.question, {point.row: point for point in study.points}
    pairs = []
    for model, variant in rows:
        reference, value = question.reference, None
        if question.reference_base and (name := question.field):
            value = points[model, variant].config[name]
            at_value = (
                p for p in study.points if (p.base, p.config[name]) == (question.reference_base, value)
            )
            reference = next(at_value).variant
        if reference and reference != variant:
            pairs.append(Pair((model, variant), (model, reference), value))
    return pairs


def pairs_of(study: Study, rows: Sequence[Row] | None = None) -> list[Pair]:
    """Each variant against the reference, and against itself with the first model. Or else all pairs.

    `rows` are those to compare, if not all.
    """
    known = list(dict.fromkeys(point.row for point in study.points))
    rows, first = known if rows is None else rows, study.models[0]
    pairs = against_the_reference(study, rows)
    pairs += [
        Pair((model, variant), (first, variant))
        for model, variant in rows
        if study.question.reference and model != first and (first, variant) in known
    ]
    if study.question.all_pairs:
        had = {pair.sides for pair in pairs}
        pairs += [Pair(later, one) for one, later in combinations(rows, 2) if {one, later} not in had]
    return pairs
