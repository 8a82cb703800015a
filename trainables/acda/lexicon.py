"""What WordNet offers in place of a noun, kept to words that a reader would take in that sense."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cache
from itertools import islice
from typing import Any

import inflect
from textblob.en import lexicon as tag_of_word

from trainables.acda.wordnet_reader import open_wordnet

NEAREST_HYPERNYMS, LEVELS_DOWN = 3, 2
# Sentence pairs mostly describe things that can be seen, which WordNet's counts, from older prose, underrate.
CONCRETE = {
    f"noun.{name}" for name in ("person", "animal", "artifact", "food", "body", "plant", "object", "Tops")
}
CONCRETE_WEIGHT = 3
UNCOUNTED_KINDS = {"noun.food", "noun.substance", "noun.act", "noun.communication", "noun.phenomenon"}
# True of nearly anything, and said of nothing.
TOO_ABSTRACT = frozenset(
    """
    entity abstraction whole unit artifact artefact instrumentality instrumentation matter organism being
    act event state attribute relation part portion conveyance covering grouping quantity measure commodity
    aggregation collection assemblage accumulation undertaking creation representation obstruction
    impediment obstructor extremity mankind humanity object chemical variety
    """.split()
)
# WordNet lists slang and insults as kinds of people and things; its definitions give most of them away.
UNFIT_DEFINITION = re.compile(
    r"sex|prostitut|mistress|offensive|derogat|disparag|slang|informal|archaic|subnormal|"
    r"unpleasant|promiscu|seduc|fat |ugly|unattractive|homosexual|Black|insane|stupid"
)
# Common in the prose that WordNet counted, and odd today.
DATED = frozenset("posseman graybeard beau sir maiden larder fool missy lass".split())
# The first sense of `girl` is a young woman, whose hypernym is `adult`.
MAIN_SENSES = {"girl": "female_child.n.01"}
# An abstract sense is trusted only with this share of the word's uses.
DOMINANT_SHARE = 0.6
# Not counted, although a plural is on record.
UNCOUNTED = frozenset(
    """
    clothing equipment furniture food music water sand snow grass land apparel attire transport housing
    footwear headgear lodging produce
    """.split()
)
PLURAL_ONLY = frozenset(
    """
    clothes pants jeans shorts glasses sunglasses trousers goggles stairs woods police
    """.split()
)


@dataclass(frozen=True)
class Noun:
    singular: str
    plural: str
    # Can stand after `a` and in the plural.
    counted: bool
    # Can stand in the singular with no determiner.
    bare: bool
    # Frequent words are drawn more often.
    weight: float


class Lexicon:
    def __init__(self, wordnet: Any) -> None:
        self.wordnet, self._inflect = wordnet, inflect.engine()
        self._uses: Counter[str] = Counter()
        for line in wordnet.open("cntlist.rev"):
            sense_key, _, count = line.split()
            self._uses[sense_key] = int(count)
        for name in ("can_be", "lemma", "sense", "related", "kinds_of", "_noun"):
            setattr(self, name, cache(getattr(self, name)))

    def can_be(self, word: str, part_of_speech: str) -> bool:
        return self.wordnet.morphy(word, part_of_speech) is not None

    def lemma(self, word: str, plural: bool) -> str | None:
        if word in PLURAL_ONLY:
            return None
        singular = (self._inflect.singular_noun(word) or "") if plural else word
        sense = self.sense(singular) if singular else None
        if sense is None or (
            sense.lexname() not in CONCRETE and self._share(singular, sense) < DOMINANT_SHARE
        ):
            return None
        return singular

    def sense(self, lemma: str) -> Any:
        """The most frequent sense that is not a name, or None."""
        if lemma in MAIN_SENSES:
            return self.wordnet.synset(MAIN_SENSES[lemma])
        senses = self._senses(lemma)
        weights = [
            (self._uses[sense.key()] + 1) * (CONCRETE_WEIGHT if sense.synset().lexname() in CONCRETE else 1)
            for sense in senses
        ]
        return senses[weights.index(max(weights))].synset() if senses else None

    def related(self, lemma: str) -> dict[str, tuple[Noun, ...]]:
        sense = self.sense(lemma)
        senses = {
            "synonym": [sense],
            "hypernym": islice(
                filter(self._has_word, sense.closure(_sorted_by("hypernyms"))), NEAREST_HYPERNYMS
            ),
            "antonym": [other.synset() for word in sense.lemmas() for other in word.antonyms()],
            "hyponym": sense.closure(_sorted_by("hyponyms"), LEVELS_DOWN),
        }
        seen, related = {lemma}, {}
        for relation, found in senses.items():
            words = [word for other in found for word in other.lemma_names() if self._reads_as(word, other)]
            related[relation] = tuple(self._noun(word) for word in dict.fromkeys(words) if word not in seen)
            seen.update(words)
        return related

    def kinds_of(self, lemma: str) -> frozenset[Any]:
        """Its sense and all the senses above that."""
        return frozenset([self.sense(lemma), *self.sense(lemma).closure(_sorted_by("hypernyms"))])

    def _has_word(self, sense: Any) -> bool:
        return any(self._reads_as(word, sense) for word in sense.lemma_names())

    def _reads_as(self, word: str, sense: Any) -> bool:
        """A known and decent singular noun, used in this sense more than in any other."""
        usable = (
            word.isalpha()
            and word.islower()
            and len(word) > 2
            and word not in TOO_ABSTRACT | PLURAL_ONLY | DATED
        )
        is_pronoun = word.startswith(("some", "any")) or word == "one"
        if not usable or is_pronoun or tag_of_word.get(word) != "NN" or self.sense(word) != sense:
            return False
        if sense.usage_domains() or UNFIT_DEFINITION.search(sense.definition()):
            return False
        # The rare words for people are the dated and the rude ones.
        is_rare = sense.lexname() == "noun.person" and not self._count(word)
        return not is_rare and (word in MAIN_SENSES or self._share(word, sense) >= 0.5)

    def _senses(self, word: str) -> list[Any]:
        return [sense for sense in self.wordnet.lemmas(word, "n") if sense.name() == word]

    def _count(self, word: str) -> int:
        return sum(self._uses[sense.key()] for sense in self._senses(word))

    def _share(self, word: str, sense: Any) -> float:
        uses = {other.synset(): self._uses[other.key()] + 0.2 for other in self._senses(word)}
        return uses.get(sense, 0) / sum(uses.values())

    def _noun(self, word: str) -> Noun:
        plural = "people" if word == "person" else self._inflect.plural_noun(word)
        plural = word[:-1] + "ves" if word.endswith("f") and word[:-1] + "ves" in tag_of_word else plural
        if plural not in tag_of_word and f"{word}s" in tag_of_word:
            plural = f"{word}s"
        if word.endswith("man") and word != "human":
            plural = word[:-2] + "en"
        kind, has_plural = self.sense(word).lexname(), plural in tag_of_word
        counted = word not in UNCOUNTED and (has_plural or kind in ("noun.person", "noun.animal"))
        bare = word in UNCOUNTED or (not has_plural and kind in UNCOUNTED_KINDS)
        return Noun(word, plural, counted, bare, 1 + self._count(word))


def _sorted_by(relation: str) -> Any:
    # NLTK keeps pointers in sets, whose order differs from one process to the next.
    return lambda sense: sorted(getattr(sense, relation)())


@cache
def open_lexicon(named: str | None) -> Lexicon:
    return Lexicon(open_wordnet(named))
