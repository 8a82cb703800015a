"""Template augmentation: swaps a syllogism's entities for others of their pool, and keeps its form."""

import random
import re

from trainables.english import substitute
from trainables.mlaci.entities import OTHER_PLURALS, POOL_OF, plural

ENTITY_OF = {form: entity for entity in POOL_OF for form in (plural(entity), entity)} | OTHER_PLURALS
MENTION = re.compile(rf"\b({'|'.join(ENTITY_OF)})\b", re.IGNORECASE | re.ASCII)
ATTEMPTS_PER_COPY = 10
# In characters. A longer text is no syllogism, and the time of its swaps grows with its square.
LONGEST_VARIED = 20_000

# `fish` is the same in the plural, so its number is read from the words around it.
_SINGULAR_BEFORE = re.compile(r"\b(an?|every|each|one|single|(type|kind|sort|form) of)\s+$", re.I)
_SINGULAR_AFTER = re.compile(r"\s+((that|which)\s+)?(is|isn't|has|does|exists|belongs|falls)\b", re.I)
_PLURAL_AFTER = re.compile(r"\s+((that|which)\s+)?(are|aren't|have|do|exist|belong|fall)\b", re.I)
_EITHER_BEFORE = re.compile(r"\b(no|any)\s+$", re.I)


def variations(text: str, copies: int, rng: random.Random) -> list[str]:
    """Up to `copies` distinct texts, none equal to `text`."""
    mentions = list(MENTION.finditer(text)) if len(text) <= LONGEST_VARIED else []
    entities = list(dict.fromkeys(ENTITY_OF[mention[0].lower()] for mention in mentions))
    found: list[str] = []
    for _ in range(ATTEMPTS_PER_COPY * copies if entities else 0):
        swaps = _choose_swaps(entities, rng)
        variation = text
        for mention in reversed(mentions):
            if new := swaps.get(ENTITY_OF[mention[0].lower()]):
                word = plural(new) if _is_plural(mention) else new
                variation = substitute(variation, mention.start(), mention.end(), word)
        if variation != text and variation not in found:
            found.append(variation)
        if len(found) == copies:
            break
    return found


def _choose_swaps(entities: list[str], rng: random.Random) -> dict[str, str]:
    """Two terms that became one would change the validity, so every new entity is new to the text."""
    swaps: dict[str, str] = {}
    for entity in entities:
        if free := [other for other in POOL_OF[entity] if other not in (*entities, *swaps.values())]:
            swaps[entity] = rng.choice(free)
    return swaps


def _is_plural(mention: re.Match[str]) -> bool:
    word = mention[0].lower()
    if word != plural(word):
        return word != ENTITY_OF[word]
    before, after = mention.string[: mention.start()], mention.string[mention.end() :]
    if _SINGULAR_BEFORE.search(before) or _SINGULAR_AFTER.match(after):
        return False
    return bool(_PLURAL_AFTER.match(after)) or not _EITHER_BEFORE.search(before)
