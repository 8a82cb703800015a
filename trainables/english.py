"""The little grammar that swapping a word needs. inflect has it too, and takes seconds to import."""

import re

_VOWEL_SOUND = re.compile(
    r"(?!uni(?![mnd])|u[bkrst][aeiou]|eu|ew|one\b|once)[aeiou]|h(our|onest|ono|eir)", re.I
)
_FINAL_ARTICLE = re.compile(r"(?<![\w'’-])(an?)(\s+)$", re.I)


def article(word: str) -> str:
    return "an" if _VOWEL_SOUND.match(word) else "a"


def cased_like(model: str, word: str) -> str:
    if len(model) > 1 and model.isupper():
        return word.upper()
    return word[0].upper() + word[1:] if model[0].isupper() else word


def substitute(text: str, start: int, end: int, word: str) -> str:
    """Puts `word` in place of `text[start:end]`, in its case, and mends an `a` or `an` before it."""
    old = text[start:end]

    def mended(match: re.Match[str]) -> str:
        return cased_like(old if match[1].isupper() and old.isupper() else match[1], article(word)) + match[2]

    return _FINAL_ARTICLE.sub(mended, text[:start]) + cased_like(old, word) + text[end:]
