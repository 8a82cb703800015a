"""Statements and words, and which words are wording rather than content."""

import re
from collections import Counter
from collections.abc import Iterable

from trainables.mlaci.formal.kinship import stem

WORD = re.compile(r"\w+(?:[-'’.]\w+)*")
ARTICLES = frozenset({"a", "an", "the"})
COPULAS = frozenset({"is", "are"})
RELATIVES = frozenset({"that", "which", "who"})
CLAUSE_OPENERS = frozenset({"whose", "where", "what", "when"})
# A term neither begins nor ends with one of these. What they mean is left to the encoder.
GRAMMAR = ARTICLES | frozenset(
    """
    all every each any some no none not nor neither never always few many most several both one single
    certain only least at also too either such other there here it its they them their these those this that
    which who whom whose what whatever whoever is are was were be been am has have had do does did can
    cannot could will would shall should may might must isn't aren't doesn't don't can't it's there's wasn't
    weren't hasn't haven't of in on to as by for from with without within among into and or but if then so
    than therefore thus hence consequently anything everything something nothing anyone everyone someone
    nobody anybody everybody somebody considered called classified known belong belongs true
    premise conclusion ever whatsoever
    """.split()
)
# Wording in `there exist`, and a term in `things that exist`.
EITHER = frozenset({"exist"})
# These carry a term, as in `a thing that flies`, and are sometimes a term themselves.
CARRIERS = frozenset("thing creature person object item being entity individual".split())

_SENTENCE_END = re.compile(
    r"(?<!\bMr)(?<!\bMs)(?<!\bDr)(?<!\bSt)(?<!\bMt)(?<!\bMrs)(?<!\b[A-Z]\.[A-Z])(?<!\. [A-Z])(?<!^\d)(?<! \d)"
    r"[.!?]+[\"”’)]*(?:\s+|$|(?=[A-Z][a-z]+ ))"
)
_OPENER = r"(?:All|Every\w*|Each|Any\w*|Some\w*|No|None|Not\w*|There\w*|Thus|Hence|So|It)\b"
# Tried in turn, until one gives three statements.
_LOOSER_ENDS = (
    re.compile(rf"[.!?]+ (?={_OPENER})|[.!?]+$"),
    re.compile(r"[.!?]+[\"”’)]*(?:\s+|$)"),
    re.compile(r"[.!?;∴]+(?:\s+|$)|,? (?=(?:so|therefore|thus|hence)\b)", re.I),
    re.compile(r"[.!?;∴]+(?:\s+|$)|, (?:and|but) |,? (?=(?:so|therefore|thus|hence)\b)", re.I),
    re.compile(rf"[.!?;]+(?:\s+|$)|,? (?:and|but) (?={_OPENER})", re.I),
    re.compile(rf"[.!?;,]+(?:\s+|$)(?:and |then )?(?={_OPENER})| (?:and|but) (?={_OPENER})|[.!?]+$", re.I),
    # Statements on lines of their own, with no full stops.
    re.compile(rf"[.!?]* (?={_OPENER})|[.!?]+$"),
)
# A term occurs in two statements of a row. A word that mostly does not, in enough rows, is wording.
FEWEST_ROWS, WORDING_SHARE = 3, 0.5


def split_statements(text: str) -> list[str] | None:
    for ending in (_SENTENCE_END, *_LOOSER_ENDS):
        parts = [part.strip() for part in ending.split(text) if re.search(r"[^\W\d]", part)]
        if len(parts) == 3:
            return parts
    return None


def learn_wording(texts: Iterable[str]) -> list[str]:
    rows: Counter[str] = Counter()
    alone: Counter[str] = Counter()
    for statements in filter(None, map(split_statements, texts)):
        counts = Counter(word for statement in statements for word in set(map(stem, WORD.findall(statement))))
        rows.update(counts.keys())
        alone.update(word for word, count in counts.items() if count == 1)
    return sorted(
        word for word, count in rows.items() if count >= FEWEST_ROWS and alone[word] / count > WORDING_SHARE
    )
