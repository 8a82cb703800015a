"""Finds a syllogism's three terms: each is what two of its three statements share."""

import re
from collections.abc import Iterable, Set
from dataclasses import dataclass
from functools import lru_cache
from itertools import combinations, pairwise, product

from trainables.mlaci.formal.words import (
    ARTICLES,
    CARRIERS,
    EITHER,
    GRAMMAR,
    WORD,
    are_akin,
    split_statements,
    stem,
)

# Statement i has these terms and, as it happens, term i is in these statements. The conclusion is last.
TERM_PAIRS = SHARED_BY = ((1, 2), (0, 1), (0, 2))
SLOT = re.compile(r"§(\d)")
MOST_WORDS, MOST_CANDIDATES = 80, 16
# How much a word speaks for a phrase being a term.
CONTENT, CARRIER, WORDING, FILLER = 1.0, 0.15, 0.05, 0.01
_CARRIER_STEMS = frozenset(map(stem, CARRIERS))

Span = tuple[int, int]


@dataclass(frozen=True)
class _Candidate:
    merit: float
    stems: tuple[str, ...]
    # Where it occurs in each of its two statements.
    spans: tuple[tuple[Span, ...], tuple[Span, ...]]


class _Statement:
    def __init__(self, text: str, wording: Set[str]) -> None:
        self.text = text.replace("§", " ")
        # `a creature with a beak` and `creatures with beaks` are one term.
        self.words = [
            word for word in WORD.finditer(self.text) if word[0].lower() not in ARTICLES or _is_letter(word)
        ]
        self.stems = [stem(word[0]) for word in self.words]
        self.weights = [_weight(word, wording) for word in self.words]

    def phrases(self) -> dict[tuple[str, ...], list[Span]]:
        edges = [place for place, weight in enumerate(self.weights) if weight > FILLER]
        # A term may hold `that are`, but never the statement's own verb.
        pairs = enumerate(pairwise(word[0].lower() for word in self.words), start=1)
        main_verbs = [
            place
            for place, (before, word) in pairs
            if word in ("is", "are") and before not in ("that", "which", "who")
        ]
        found: dict[tuple[str, ...], list[Span]] = {}
        for start, last in [*zip(edges, edges, strict=True), *combinations(edges, 2)]:
            if not any(start < verb < last for verb in main_verbs):
                found.setdefault(tuple(self.stems[start : last + 1]), []).append((start, last + 1))
        return found

    def is_denied(self, span: Span) -> bool:
        return span[0] > 0 and self.stems[span[0] - 1] == "not"

    def is_denied_subject(self, span: Span) -> bool:
        """As in `anyone who does not smoke is fit`, where the denial is part of the term."""
        before, after = self.stems[max(span[0] - 3, 0) : span[0]], self.words[span[1] : span[1] + 1]
        is_relative = self.is_denied(span) and before[0] in ("that", "which", "who")
        return is_relative and any(word[0].lower() in ("is", "are", "has", "have", "can") for word in after)

    def merit(self, span: Span) -> float:
        weights = self.weights[span[0] : span[1]]
        # `a portion of dogs` may recur whole, but the portion belongs to the quantifier.
        lead = next((place for place, weight in enumerate(weights) if weight > WORDING), 0)
        return sum(weights[lead:]) - WORDING * lead

    def free_words(self, taken: Iterable[Span]) -> list[int]:
        inside = {place for span in taken for place in range(*span)}
        return [
            place for place, weight in enumerate(self.weights) if weight >= CARRIER and place not in inside
        ]

    def with_slots(self, spans: dict[Span, int]) -> str:
        text = self.text
        for (start, end), term in sorted(spans.items(), reverse=True):
            text = f"{text[: self.words[start].start()]}§{term}{text[self.words[end - 1].end() :]}"
        return text


@lru_cache(maxsize=20_000)
def abstract(text: str, wording: frozenset[str]) -> tuple[str, ...]:
    """The statements with §0, §1 and §2 for the terms; none unless there are three of each."""
    statements = [_Statement(part, wording) for part in split_statements(text) or []]
    if not statements or any(len(statement.words) > MOST_WORDS for statement in statements):
        return ()
    phrases = [statement.phrases() for statement in statements]
    options = [
        [*_shared(statements[one], statements[other], phrases[one], phrases[other]), None]
        for one, other in SHARED_BY
    ]
    ranked = sorted(product(*options), key=lambda choice: -sum(term.merit + 0.1 for term in choice if term))
    choice, placed = next((choice, placed) for choice in ranked if (placed := _place(choice)))
    for term, (one, other) in enumerate(SHARED_BY):
        if choice[term] is None:
            first, second = statements[one], statements[other]
            free = product(first.free_words(placed[one]), second.free_words(placed[other]))
            link = next(((i, j) for i, j in free if are_akin(first.stems[i], second.stems[j])), None)
            if link is None:
                return ()
            placed[one][link[0], link[0] + 1] = placed[other][link[1], link[1] + 1] = term
    return tuple(map(_Statement.with_slots, statements, placed))


def _shared(
    one: _Statement, other: _Statement, *phrases: dict[tuple[str, ...], list[Span]]
) -> list[_Candidate]:
    found = []
    for stems in filter(phrases[1].__contains__, phrases[0]):
        here, there = phrases[0][stems], phrases[1][stems]
        merit = one.merit(here[0])
        both_denied = one.is_denied(here[0]) and other.is_denied(there[0])
        if both_denied and (one.is_denied_subject(here[0]) or other.is_denied_subject(there[0])):
            here, there = ([(start - 1, end)] for start, end in (here[0], there[0]))
            stems = ("not", *stems)
        found.append(_Candidate(merit, stems, (tuple(here), tuple(there))))
    return sorted((term for term in found if term.merit > 0), key=lambda term: -term.merit)[:MOST_CANDIDATES]


def _place(choice: tuple[_Candidate | None, ...]) -> list[dict[Span, int]] | None:
    """Each statement's spans with their terms, or None if two terms are one or cannot both fit."""
    chosen = {term: candidate for term, candidate in enumerate(choice) if candidate}
    if len({candidate.stems for candidate in chosen.values()}) < len(chosen):
        return None
    placed: list[dict[Span, int]] = [{}, {}, {}]
    # The longer first, because one term may lie inside another.
    for term in sorted(chosen, key=lambda term: -len(chosen[term].stems)):
        for number, spans in zip(SHARED_BY[term], chosen[term].spans, strict=True):
            for start, end in spans:
                if all(end <= before or after <= start for before, after in placed[number]):
                    placed[number][start, end] = term
            if term not in placed[number].values():
                return None
    return placed


def _weight(word: re.Match[str], wording: Set[str]) -> float:
    text = word[0].lower().replace("’", "'")
    if text in GRAMMAR and not _is_letter(word):
        return FILLER
    return (
        CARRIER
        if stem(text) in _CARRIER_STEMS
        else WORDING
        if stem(text) in wording or stem(text) in EITHER
        else CONTENT
    )


def _is_letter(word: re.Match[str]) -> bool:
    """The A of `All A are B`."""
    return word[0] == "A" and word.start() > 0 and not word.string[: word.start()].rstrip().endswith(":")
