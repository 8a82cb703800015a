"""Finds a syllogism's three terms: each is what two of its three statements share."""

import re
from collections.abc import Iterator, Set
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import combinations, pairwise, product

from trainables.mlaci.formal.kinship import Key, are_akin, phrase_key, stem
from trainables.mlaci.formal.words import (
    ARTICLES,
    CARRIERS,
    CLAUSE_OPENERS,
    COPULAS,
    EITHER,
    GRAMMAR,
    RELATIVES,
    WORD,
    split_statements,
)

# Statement i has these terms and, as it happens, term i is in these statements. The conclusion is last.
TERM_PAIRS = SHARED_BY = ((1, 2), (0, 1), (0, 2))
SLOT = re.compile(r"§(\d)")
MOST_WORDS, MOST_CANDIDATES = 80, 16
# How much a word speaks for a phrase being a term.
CONTENT, GENERAL, CARRIER, WORDING, FILLER = 1.0, 0.45, 0.15, 0.05, 0.01
# The share of that which is left where the words are in another order, or only akin.
REORDERED, AKIN = 0.9, 0.7
_CARRIER_STEMS = frozenset(map(stem, CARRIERS))

Span = tuple[int, int]


@dataclass(frozen=True)
class _Candidate:
    merit: float
    key: Key
    # Where it occurs in each of its two statements.
    spans: tuple[tuple[Span, ...], tuple[Span, ...]]


class _Statement:
    def __init__(self, text: str, wording: Set[str], in_all_three: Set[str]) -> None:
        self.text = text.replace("§", " ")
        # `a creature with a beak` and `creatures with beaks` are one term.
        self.words = [
            word for word in WORD.finditer(self.text) if word[0].lower() not in ARTICLES or _is_letter(word)
        ]
        self.lower = [word[0].lower() for word in self.words]
        self.stems = list(map(stem, self.lower))
        self.weights = [_weight(word, wording) for word in self.words]
        # As `flat shape` in `every flat shape that is a square`.
        heads_a_clause = False
        for place, weight in reversed(list(enumerate(self.weights))):
            heads_a_clause = self.lower[place] in RELATIVES or (heads_a_clause and weight > FILLER)
            if heads_a_clause or self.stems[place] in in_all_three:
                self.weights[place] = min(weight, GENERAL)

    @cached_property
    def phrases(self) -> dict[Key, list[Span]]:
        edges = [place for place, weight in enumerate(self.weights) if weight > FILLER]
        found: dict[Key, list[Span]] = {}
        for start, last in [*zip(edges, edges, strict=True), *combinations(edges, 2)]:
            if not self._holds_main_verb(start, last):
                found.setdefault(phrase_key(self.lower[start : last + 1]), []).append((start, last + 1))
        return found

    def _holds_main_verb(self, start: int, last: int) -> bool:
        """A term may hold `that are` or `whose blood is`, but never the statement's own verb."""
        in_clause = False
        for before, word in pairwise(self.lower[start:last]):
            if word in COPULAS and before not in RELATIVES and not in_clause:
                return True
            in_clause = word in CLAUSE_OPENERS or (in_clause and word not in COPULAS)
        return False

    def is_denied(self, span: Span) -> bool:
        return span[0] > 0 and self.lower[span[0] - 1] == "not"

    def is_denied_subject(self, span: Span) -> bool:
        """As in `anyone who does not smoke is fit`, where the denial is part of the term."""
        is_relative = self.is_denied(span) and self.lower[max(span[0] - 3, 0)] in RELATIVES
        return is_relative and not {*COPULAS, "has", "have", "can"}.isdisjoint(self.lower[span[1] :][:1])

    def merit(self, span: Span) -> float:
        weights = self.weights[span[0] : span[1]]
        # `a portion of dogs` may recur whole, but the portion belongs to the quantifier.
        lead = next((place for place, weight in enumerate(weights) if weight > WORDING), 0)
        return sum(weights[lead:]) - WORDING * lead

    def content_words(self) -> list[int]:
        return [place for place, weight in enumerate(self.weights) if weight >= CARRIER]

    def with_slots(self, spans: dict[Span, int]) -> str:
        text = self.text
        for (start, end), term in sorted(spans.items(), reverse=True):
            text = f"{text[: self.words[start].start()]}§{term}{text[self.words[end - 1].end() :]}"
        return text


@lru_cache(maxsize=20_000)
def abstract(text: str, wording: frozenset[str]) -> tuple[str, ...]:
    """The statements with §0, §1 and §2 for the terms; none unless there are three of each."""
    parts = split_statements(text) or []
    words = list(map(WORD.findall, parts))
    if not parts or max(map(len, words)) > MOST_WORDS:
        return ()
    in_all_three = set.intersection(*(set(map(stem, found)) for found in words))
    statements = [_Statement(part, wording, in_all_three) for part in parts]
    options = []
    for one, other in SHARED_BY:
        found = [*_shared(statements[one], statements[other]), *_akin(statements[one], statements[other])]
        options.append(sorted(found, key=lambda term: -term.merit)[:MOST_CANDIDATES])
    ranked = sorted(product(*options), key=lambda choice: -sum(term.merit for term in choice))
    placed = next(filter(None, map(_place, ranked)), None)
    return tuple(map(_Statement.with_slots, statements, placed)) if placed else ()


def _shared(one: _Statement, other: _Statement) -> Iterator[_Candidate]:
    phrases = other.phrases
    in_any_order = {tuple(sorted(key)): spans for key, spans in phrases.items()}
    for key, here in one.phrases.items():
        if not (there := phrases.get(key) or in_any_order.get(tuple(sorted(key)))):
            continue
        merit = (one.merit(here[0]) + other.merit(there[0])) / 2 * (1 if key in phrases else REORDERED)
        both_denied = one.is_denied(here[0]) and other.is_denied(there[0])
        if both_denied and (one.is_denied_subject(here[0]) or other.is_denied_subject(there[0])):
            here, there = ([(start - 1, end)] for start, end in (here[0], there[0]))
            key = ("not", *key)
        if merit > 0:
            yield _Candidate(merit, key, (tuple(here), tuple(there)))


def _akin(one: _Statement, other: _Statement) -> Iterator[_Candidate]:
    for here, there in product(one.content_words(), other.content_words()):
        # A word that recurs as it is needs no relative.
        unmatched = one.stems[here] not in other.stems or other.stems[there] not in one.stems
        if unmatched and are_akin(one.stems[here], other.stems[there]):
            merit = AKIN * (one.weights[here] + other.weights[there]) / 2
            yield _Candidate(merit, (one.stems[here],), (((here, here + 1),), ((there, there + 1),)))


def _place(choice: tuple[_Candidate, ...]) -> list[dict[Span, int]] | None:
    """Each statement's spans with their terms, or None if two terms are one or cannot both fit."""
    if len({candidate.key for candidate in choice}) < len(choice):
        return None
    placed: list[dict[Span, int]] = [{}, {}, {}]
    # The longer first, because one term may lie inside another.
    for term in sorted(range(len(choice)), key=lambda term: -len(choice[term].key)):
        for number, spans in zip(SHARED_BY[term], choice[term].spans, strict=True):
            for start, end in spans:
                if all(end <= before or after <= start for before, after in placed[number]):
                    placed[number][start, end] = term
            if term not in placed[number].values():
                return None
    return placed


def _weight(word: re.Match[str], wording: Set[str]) -> float:
    text = word[0].lower().replace("’", "'")
    if _is_letter(word):
        return CONTENT
    if text in GRAMMAR:
        return FILLER
    if stem(text) in _CARRIER_STEMS:
        return CARRIER
    return WORDING if stem(text) in wording or stem(text) in EITHER else CONTENT


def _is_letter(word: re.Match[str]) -> bool:
    """The A of `All A are B` and of `A is B`."""
    before, after = word.string[: word.start()].rstrip(), word.string[word.end() :].split()
    return word[0] == "A" and (
        (bool(before) and not before.endswith((":", "."))) or after[:1] in (["is"], ["are"])
    )
