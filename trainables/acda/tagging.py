"""Tags a sentence's words: TextBlob's most frequent tag for each, corrected by its context."""

import re
from dataclasses import dataclass

from textblob.en import lexicon as tag_of_word
from textblob.en import parser

from trainables.acda.lexicon import Lexicon

TOKEN = re.compile(r"\w+(?=n['’]t\b)|n['’]t\b|['’](?:s|re|ve|ll|d|m)\b|\w+(?:-\w+)*|[^\w\s]", re.IGNORECASE)
NOUNS = ("NN", "NNS")
FINITE = ("VBZ", "VBP", "VBD", "MD")
DETERMINERS = ("DT", "PRP$", "POS", "CD")
BE = frozenset("is are was were be been being am 're 'm".split())
ARTICLES = frozenset("a an the every another his their its my your our".split())
CLAUSE_OPENERS = frozenset("while as because who that which when but after before and".split())


@dataclass
class Word:
    text: str
    start: int
    end: int
    tag: str


def tag(sentence: str, lexicon: Lexicon) -> list[Word]:
    """Each word's `text` is in lower case."""
    spans = list(TOKEN.finditer(sentence))
    spelled = [span[0].replace("’", "'") for span in spans]
    # A capital at the start, or throughout, says nothing about a word being a name.
    for number, text in enumerate(spelled):
        if (number == 0 or sentence.isupper()) and text != "I" and text.lower() in tag_of_word:
            spelled[number] = text.lower()
    words = [
        Word(text.lower(), span.start(), span.end(), str(found).partition("|")[0])
        for span, (text, found) in zip(spans, parser.find_tags(spelled), strict=True)
    ]
    has_verb = False
    for number, word in enumerate(words):
        word.tag = _in_context(words, number, has_verb, lexicon)
        has_verb = word.tag in FINITE or (has_verb and word.text not in CLAUSE_OPENERS)
    return words


_EDGE = Word("", 0, 0, ".")


def _in_context(words: list[Word], number: int, has_verb: bool, lexicon: Lexicon) -> str:
    word = words[number]
    before = words[number - 1] if number else _EDGE
    after = words[number + 1] if number + 1 < len(words) else _EDGE
    if word.tag in NOUNS and lexicon.can_be(word.text, "v"):
        return _noun_or_verb(words, number, before, after, has_verb)
    if word.tag in ("VB", "VBP", "VBZ", "VBG") and word.text not in BE and lexicon.can_be(word.text, "n"):
        opens_phrase = (
            before.text in ARTICLES
            or before.tag == "POS"
            or (before.tag == "JJ" and _in_noun_phrase(words, number - 1))
        )
        if word.tag == "VBG":
            return "NN" if opens_phrase and not after.tag.startswith(("NN", "JJ")) else word.tag
        if opens_phrase or (before.tag == "IN" and before.text not in CLAUSE_OPENERS):
            return "NNS" if word.tag == "VBZ" else "NN"
    if word.tag == "VB" and before.tag in ("NNS", "PRP"):
        return "VBP"
    if word.tag == "JJ" and before.text in ("a", "an") and after.tag in (*FINITE, "IN", ".", "VBG"):
        return "NN" if lexicon.can_be(word.text, "n") else word.tag
    return word.tag


def _noun_or_verb(words: list[Word], number: int, before: Word, after: Word, has_verb: bool) -> str:
    word, takes_object = words[number], after.tag in ("DT", "PRP$", "PRP")
    if word.text.endswith("ing"):
        is_participle = before.text in BE or before.tag in ("NNS", "RB") or before.text == "while"
        return (
            "VBG"
            if is_participle
            or takes_object
            or (before.tag == "NN" and not has_verb and after.tag not in FINITE)
            else word.tag
        )
    if word.tag == "NN" and (
        before.tag == "MD" or (before.tag == "TO" and (takes_object or after.tag == "RP"))
    ):
        return "VB"
    agrees = before.tag in (("NN", "NNP") if word.tag == "NNS" else ("NNS",)) or before.text in (
        "he",
        "she",
        "they",
        "who",
    )
    # After a prepositional phrase, the verb agrees with the first noun, not with the nearest.
    subject = next((other.tag for other in words[:number] if other.tag in NOUNS), None)
    agrees = agrees or (before.tag in NOUNS and subject not in (None, word.tag))
    rest = []
    for later in words[number + 1 :]:
        if later.text in CLAUSE_OPENERS:
            break
        rest.append(later.tag)
    verb_follows = any(found in FINITE[:2] or found == "MD" for found in rest)
    if (agrees and not has_verb and not verb_follows) or (takes_object and before.tag in ("CC", "RB")):
        return "VBZ" if word.tag == "NNS" else "VBP"
    return word.tag


def _in_noun_phrase(words: list[Word], number: int) -> bool:
    while number >= 0 and words[number].tag == "JJ":
        number -= 1
    return number >= 0 and words[number].tag in (*DETERMINERS, "IN")
