"""Template augmentation as the authors' code does it, which also swaps the "cat" in "category"."""

import random
import re

from trainables.mlaci.entities import POOL_OF

MOST_ENTITIES_SWAPPED = 2


def substring_variations(text: str, copies: int, rng: random.Random) -> list[str]:
    """Copies may be alike. Nothing mends plurals or articles, or stops two terms from becoming one."""
    entities = [entity for entity in POOL_OF if entity in text.lower()]
    if not entities:
        return []
    return [_swapped(text, entities, rng) for _ in range(copies)]


def _swapped(text: str, entities: list[str], rng: random.Random) -> str:
    for entity in rng.sample(entities, min(len(entities), MOST_ENTITIES_SWAPPED)):
        other = rng.choice([other for other in POOL_OF[entity] if other != entity])
        text = re.sub(entity, other, text, flags=re.IGNORECASE)
    return text
