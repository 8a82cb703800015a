"""The 256 syllogistic forms, and a model checker for their validity."""

from collections.abc import Set
from functools import cache
from itertools import product
from typing import NamedTuple

# All, no, some, some-not.
MOODS = "AEIO"
SUBJECT, MIDDLE, PREDICATE = range(3)


class Statement(NamedTuple):
    mood: str
    subject: int
    predicate: int


Form = tuple[Statement, Statement, Statement]

FIGURES = (
    ((MIDDLE, PREDICATE), (SUBJECT, MIDDLE)),
    ((PREDICATE, MIDDLE), (SUBJECT, MIDDLE)),
    ((MIDDLE, PREDICATE), (MIDDLE, SUBJECT)),
    ((PREDICATE, MIDDLE), (MIDDLE, SUBJECT)),
)

# By their usual names, such as AAA-1.
FORMS: dict[str, Form] = {
    f"{major}{minor}{conclusion}-{figure}": (
        Statement(major, *major_terms),
        Statement(minor, *minor_terms),
        Statement(conclusion, SUBJECT, PREDICATE),
    )
    for major, minor, conclusion in product(MOODS, repeat=3)
    for figure, (major_terms, minor_terms) in enumerate(FIGURES, start=1)
}


def holds(mood: str, subject: Set[object], predicate: Set[object]) -> bool:
    contained, disjoint = subject <= predicate, subject.isdisjoint(predicate)
    return {"A": contained, "E": disjoint, "I": not disjoint, "O": not contained}[mood]


@cache
def _worlds() -> list[list[frozenset[int]]]:
    """Each choice of the Venn diagram's inhabited regions. As in Aristotle, no term is empty."""
    worlds = [
        [frozenset(r for r in range(1, 8) if inhabited >> r & 1 and r >> term & 1) for term in range(3)]
        for inhabited in range(0, 256, 2)
    ]
    return [world for world in worlds if all(world)]


@cache
def is_valid(form: Form) -> bool:
    truths = ([holds(mood, world[s], world[p]) for mood, s, p in form] for world in _worlds())
    return all(conclusion for first, second, conclusion in truths if first and second)
