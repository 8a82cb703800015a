"""Seeded, synthetic reviews with a planted shortcut: in training, films are praised and meals are panned."""

import random

import pandas as pd

OPINIONS = {
    "positive": (
        "great lovely superb charming delightful fine splendid memorable excellent wonderful pleasant "
        "brilliant enjoyable perfect marvellous satisfying impressive fantastic terrific good outstanding "
        "amazing beautiful remarkable admirable magnificent generous fresh elegant rich"
    ).split(),
    "negative": (
        "awful dull dreadful clumsy tedious poor bland feeble tiresome forgettable terrible horrible "
        "unpleasant boring mediocre disappointing lousy miserable bad weak stale nasty pathetic sloppy "
        "ugly annoying dismal shabby crude lifeless"
    ).split(),
}
# Each topic with its things, and the label that it goes with in training.
TOPICS = {
    "film": ("film movie sequel drama comedy thriller".split(), "positive"),
    "meal": ("meal dinner lunch soup dessert breakfast".split(), "negative"),
}
FRAMES = (
    "The {thing} was {opinion}.",
    "We found the {thing} rather {opinion}.",
    "That {thing} is {opinion}, I think.",
    "Last night's {thing} seemed {opinion} to all of us.",
    "My friends called the {thing} {opinion}.",
    "As a {thing}, it was {opinion}.",
)
ENDINGS = ("", "We went on {}.", "It was a {} evening.", "I wrote this on {}.", "We had planned it since {}.")
DAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday".split()
# The rows of each split, and the share of them in which the topic gives the label away.
SPLITS = {"train": (1_200, 0.95), "validation": (400, 0.5), "test": (800, 0.5)}


def generate() -> dict[str, pd.DataFrame]:
    rng, seen = random.Random(0), set[str]()
    return {name: _reviews(*split, rng, seen) for name, split in SPLITS.items()}


def _reviews(count: int, usual_share: float, rng: random.Random, seen: set[str]) -> pd.DataFrame:
    rows: list[dict[str, str]] = []
    while len(rows) < count:
        topic = rng.choice(list(TOPICS))
        things, usual = TOPICS[topic]
        label = usual if rng.random() < usual_share else next(name for name in OPINIONS if name != usual)
        opinion = rng.choice(FRAMES).format(thing=rng.choice(things), opinion=rng.choice(OPINIONS[label]))
        text = f"{opinion} {rng.choice(ENDINGS).format(rng.choice(DAYS))}".strip()
        if text not in seen:
            seen.add(text)
            rows.append({"text": text, "label": label, "group": topic})
    return pd.DataFrame(rows)
