"""The embedded data: scene descriptions whose labels follow from how they were built."""

import random
from itertools import product

import pandas as pd

from trainables.english import article

SCENES = 300
SEED = 7

# Each with a wider word.
PEOPLE = {
    "man": "person",
    "woman": "person",
    "boy": "child",
    "girl": "child",
    "doctor": "person",
    "teacher": "person",
    "farmer": "person",
    "student": "person",
}
ACTIONS = {
    ("riding", "horse"): "animal",
    ("riding", "bicycle"): "vehicle",
    ("walking", "dog"): "animal",
    ("feeding", "goat"): "animal",
    ("washing", "car"): "vehicle",
    ("playing", "guitar"): "instrument",
    ("playing", "violin"): "instrument",
    ("carrying", "box"): "container",
    ("holding", "hammer"): "tool",
    ("eating", "apple"): "fruit",
}
PLACES = ("in a park", "on a beach", "in a garage", "on a street", "in a field", "in a barn")
CLOTHES = ("hat", "jacket", "shirt", "scarf")
UNSTATED = ("for a friend", "after a meal", "during a holiday", "before a party", "with a neighbor")
OTHER_DOINGS = ("sleeping in a bed", "swimming in a pool", "driving a truck", "sitting in an airplane")


def generate() -> dict[str, pd.DataFrame]:
    rng = random.Random(SEED)
    rows = []
    for who, (verb, thing), place in rng.sample(list(product(PEOPLE, ACTIONS, PLACES)), SCENES):
        garment, other_garment = rng.sample(CLOTHES, 2)
        doing, elsewhere = f"{verb} {_a(thing)}", rng.choice([other for other in PLACES if other != place])
        premise = f"{_a(who)} in {_a(garment)} is {doing} {place}"
        # Every kind of ending occurs under two labels or more, so that the hypothesis alone says little.
        endings = {
            "entailment": [
                f"{doing} {place}",
                f"{verb} {_a(ACTIONS[verb, thing])}",
                place,
                f"wearing {_a(garment)}",
            ],
            "neutral": [f"{doing} {rng.choice(UNSTATED)}", f"wearing {_a(other_garment)}"],
            "contradiction": [f"{doing} {elsewhere}", elsewhere, rng.choice(OTHER_DOINGS)],
        }
        for label, choices in endings.items():
            hypothesis = f"the {rng.choice([who, PEOPLE[who]])} is {rng.choice(choices)}"
            rows.append((f"{premise.capitalize()}.", f"{hypothesis.capitalize()}.", label))
    return {"train": pd.DataFrame(rows, columns=["premise", "hypothesis", "label"])}


def _a(noun: str) -> str:
    return f"{article(noun)} {noun}"
