"""Makes new hypotheses by swapping one noun at a time."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from trainables.acda.lexicon import Lexicon, Noun
from trainables.acda.rules import ENTAILMENT, NEUTRAL, TABLE_3, direction_at, monotone_rules
from trainables.acda.tagging import DETERMINERS, NOUNS, Word, tag
from trainables.english import substitute

PRONOUN_STARTS = ("some", "any", "every", "nobod", "noth", "none", "noone", "other")
# Before `of`, these count or place something rather than name it.
PARTITIVES = frozenset(
    """
    front top middle side back lot group couple pair bunch number piece kind sort type part set
    """.split()
)
SINGULAR_DETERMINERS = frozenset("a an one each every another".split())


class Swap(NamedTuple):
    hypothesis: str
    label: str
    rule: str


@dataclass
class _Offer:
    word: Word
    relation: str
    label: str
    nouns: list[Noun]


class Swapper:
    def __init__(self, lexicon: Lexicon, most: int, seed: int, monotone: bool) -> None:
        self.lexicon, self.most, self.seed, self.monotone = lexicon, most, seed, monotone

    def swaps(self, premise: str, hypothesis: str, label: str) -> list[Swap]:
        """Takes one from each noun and relation in turn, so that none of them fills the bundle alone."""
        offers = list(self._offers(premise, hypothesis, label))
        rng = random.Random(f"{self.seed} {premise} {hypothesis}")
        rng.shuffle(offers)
        found: list[Swap] = []
        while offers := [offer for offer in offers if offer.nouns]:
            for offer in offers:
                drawn = rng.choices(range(len(offer.nouns)), [noun.weight for noun in offer.nouns])[0]
                noun, word = offer.nouns.pop(drawn), offer.word
                form = noun.plural if word.tag == "NNS" else noun.singular
                found.append(
                    Swap(substitute(hypothesis, word.start, word.end, form), offer.label, offer.relation)
                )
                if len(found) == self.most:
                    return found
        return found

    def _offers(self, premise: str, hypothesis: str, label: str) -> Iterator[_Offer]:
        words = tag(hypothesis, self.lexicon)
        present = {word.text for word in words}
        named = self._kinds_named(premise) if self.monotone and label == ENTAILMENT else frozenset()
        for position, word in enumerate(words):
            lemma = (
                self.lexicon.lemma(word.text, word.tag == "NNS")
                if self._is_free_noun(words, position)
                else None
            )
            if lemma is None:
                continue
            rules = monotone_rules(label, direction_at(words, position)) if self.monotone else TABLE_3[label]
            use = _use(words, position)
            for relation, new_label in rules.items():
                # What the premise names is entailed, so a swap to it is not neutral.
                unsound = named if new_label == NEUTRAL else frozenset()
                nouns = [
                    noun
                    for noun in self.lexicon.related(lemma)[relation]
                    if (use is None or getattr(noun, use))
                    and noun.singular not in present
                    and noun.plural not in present
                    and not (unsound and self.lexicon.sense(noun.singular) in unsound)
                ]
                yield _Offer(word, relation, new_label, nouns)

    def _is_free_noun(self, words: list[Word], position: int) -> bool:
        """Not a pronoun, a modifier, or part of a fixed phrase such as `ice cream` or `in front of`."""
        word = words[position]
        if word.tag not in NOUNS or word.text.startswith(PRONOUN_STARTS) or not word.text.isalpha():
            return False
        before, after = words[position - 1 : position], words[position + 1 : position + 2]
        if after and (after[0].tag in NOUNS or (after[0].text == "of" and word.text in PARTITIVES)):
            return False
        if before and self.lexicon.can_be(f"{before[0].text}_{word.text}", "n"):
            return before[0].tag in DETERMINERS or word.text in (
                "man",
                "woman",
                "girl",
                "boy",
                "men",
                "women",
            )
        return not (before and before[0].tag in ("IN", "TO") and before[0].text != "of" and word.tag == "NN")

    def _kinds_named(self, premise: str) -> frozenset[object]:
        nouns = (word for word in tag(premise, self.lexicon) if word.tag in NOUNS)
        lemmas = filter(None, (self.lexicon.lemma(word.text, word.tag == "NNS") for word in nouns))
        return frozenset().union(*map(self.lexicon.kinds_of, lemmas))


def _use(words: list[Word], position: int) -> str | None:
    """Which kind of noun fits here: `counted`, `bare`, or either."""
    if words[position].tag == "NNS":
        return "counted"
    for word in reversed(words[:position]):
        if word.text in SINGULAR_DETERMINERS:
            return "counted"
        if word.tag in DETERMINERS:
            return "bare" if word.text == "some" else None
        if not word.tag.startswith(("JJ", "NN", "VBN", "RB", ",")):
            return "bare"
    # Captions often drop the first article.
    return None
