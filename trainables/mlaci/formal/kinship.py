"""When two words, or two phrases, name one term."""

import re
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import lru_cache

Key = tuple[str, ...]

_IRREGULAR = dict(
    pair.split(":")
    for pair in """
    people:person children:child men:man mice:mouse lice:louse geese:goose teeth:tooth feet:foot oxen:ox
    dice:die indices:index vertices:vertex matrices:matrix quizzes:quiz criteria:criterion
    phenomena:phenomenon has:have goes:go went:go ate:eat bought:buy came:come drank:drink drove:drive
    flew:fly gave:give got:get grew:grow knew:know paid:pay ran:run sang:sing slept:sleep sold:sell
    spoke:speak swam:swim taught:teach took:take won:win wore:wear wrote:write
    """.split()
)
_ENDINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"['’]s$|(?<=[aeiou]y)s$", ""),
        (r"(?<=..)men$", "man"),
        (r"(?<=..)(ves|ve|fe)$", "f"),
        (r"(?<=..)(ies|ie|y)$", "i"),
        (r"(?<=...)(uses|us|ums|um|ae|as|a|ises|is|i)$", ""),
        (r"(?<=..)[es]+$", ""),
    )
]
# Two wordings of one term may differ in these: `friends of Paul` and `Paul's friends`.
_LINKS = frozenset("of that which who is are with has have can".split())
_DENIALS = ("un", "in", "im", "il", "ir", "non", "non-", "dis", "a")
_LACKING = ("less", "eless", "-free")
ALIKE = 0.85


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    """The same for a word's singular and plural. It need not be a word itself."""
    head, hyphen, word = word.lower().rpartition("-")
    word = _IRREGULAR.get(word, word)
    for ending, replacement in _ENDINGS:
        word = ending.sub(replacement, word)
    return head + hyphen + word


def phrase_key(words: Iterable[str]) -> Key:
    """The same whatever the words' number, hyphens and links; among several words, their tense too."""
    parts = [part for word in words if word not in _LINKS for part in re.split(r"(?<!^non)-", word)]
    return tuple(map(_root if len(parts) > 1 else stem, parts))


@lru_cache(maxsize=100_000)
def _root(word: str) -> str:
    """`meat-eating animals` are `animals that eat meat`."""
    bare = stem(re.sub(r"(?<=...)(ed|ing)s?$", "e", word))
    return re.sub(r"(.)\1$", r"\1", bare)


_SYNONYMS = [
    set(map(stem, group.split()))
    for group in """
    person human individual, alive living life, child kid, car automobile, bike bicycle, cat feline,
    dog canine, horse equine, cow bovine cattle, bird avian, plane airplane aeroplane aircraft,
    doctor physician, sofa couch, phone telephone, tv television, lawyer attorney, film movie,
    drink beverage, student pupil, clothes clothing garment, rock stone, rich wealthy, big large,
    strong strength, edible eaten eatable, fly flight flying
    """.split(",")
]


def are_akin(one: str, other: str) -> bool:
    """Two stems of one word (`wood`, `wooden`), a misspelling, or everyday synonyms; never opposites."""
    shorter, longer = sorted((one, other), key=len)
    if longer in (denial + shorter for denial in _DENIALS) or longer in (
        stem(shorter + end) for end in _LACKING
    ):
        return False
    return (
        any(one in group and other in group for group in _SYNONYMS)
        or (len(shorter) >= 3 and longer.startswith(shorter))
        or SequenceMatcher(None, one, other).ratio() >= ALIKE
    )
