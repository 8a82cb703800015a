"""The embedded data: English syllogisms with proved validity, about a small taxonomy of real things."""

import random
from itertools import cycle, permutations

import pandas as pd

from trainables.english import article
from trainables.mlaci.entities import plural
from trainables.mlaci.logic import FORMS, PREDICATE, SUBJECT, Form, holds, is_valid

ROWS_PER_CONDITION = 240
SEED = 11

# Each kind, with kinds that it wholly contains. Kinds with nothing in common below them are disjoint.
TAXONOMY = {
    "animal": ("mammal", "bird", "fish", "insect"),
    "mammal": ("dog", "cat", "horse", "rabbit", "lion", "tiger"),
    "dog": ("poodle", "beagle"),
    "bird": ("sparrow", "eagle", "owl"),
    "fish": ("shark", "sardine"),
    "insect": ("ant", "beetle"),
    "plant": ("tree", "flower"),
    "tree": ("oak", "maple"),
    "flower": ("rose", "tulip"),
    "vehicle": ("car", "bicycle", "motorcycle", "truck", "bus", "train", "airplane", "boat"),
    "boat": ("canoe", "yacht"),
    "building": ("house", "castle", "barn", "shed"),
    "house": ("mansion", "bungalow"),
    "tool": ("hammer", "chisel"),
    "instrument": ("violin", "trumpet"),
    "fruit": ("apple", "banana"),
    "vegetable": ("carrot", "onion"),
    "landform": ("mountain", "canyon"),
}

# {s} and {p} are singular, {ss} and {ps} plural, and {a_s} and {a_p} have their article.
WORDINGS = {
    "A": (
        "all {ss} are {ps}",
        "every {s} is {a_p}",
        "each {s} is {a_p}",
        "anything that is {a_s} is also {a_p}",
        "{ss} are always {ps}",
    ),
    "E": (
        "no {ss} are {ps}",
        "no {s} is {a_p}",
        "nothing that is {a_s} is {a_p}",
        "not a single {s} is {a_p}",
        "{ss} are never {ps}",
    ),
    "I": (
        "some {ss} are {ps}",
        "at least one {s} is {a_p}",
        "there are {ss} that are {ps}",
        "certain {ss} are {ps}",
        "a few {ss} are {ps}",
    ),
    "O": (
        "some {ss} are not {ps}",
        "at least one {s} is not {a_p}",
        "there are {ss} that are not {ps}",
        "not all {ss} are {ps}",
        "not every {s} is {a_p}",
    ),
}
CONNECTIVES = ("therefore,", "so", "it follows that", "hence,", "consequently,", "this means that")


def members(kind: str) -> frozenset[str]:
    """A kind has a member of its own beside its subkinds', so that none equals another."""
    return frozenset([kind]).union(*map(members, TAXONOMY.get(kind, ())))


def generate() -> dict[str, pd.DataFrame]:
    """A syllogism is plausible when its conclusion is true of the real things."""
    rng = random.Random(SEED)
    kinds = sorted(frozenset().union(*map(members, TAXONOMY)))
    things = {kind: members(kind) for kind in kinds}
    pairs = list(permutations(kinds, 2))
    rows: dict[str, tuple[str, bool, bool]] = {}
    for valid in (True, False):
        names = [name for name, form in FORMS.items() if is_valid(form) == valid]
        for plausible in (True, False):
            fitting = {
                mood: [(s, p) for s, p in pairs if holds(mood, things[s], things[p]) == plausible]
                for mood in WORDINGS
            }
            wanted, forms = len(rows) + ROWS_PER_CONDITION, cycle(rng.sample(names, len(names)))
            while len(rows) < wanted:
                name = next(forms)
                subject, predicate = rng.choice(fitting[FORMS[name][2].mood])
                others = [kind for kind in kinds if kind not in (subject, predicate)]
                related = [kind for kind in others if things[kind] & (things[subject] | things[predicate])]
                terms = [rng.choice(related if related and rng.random() < 0.7 else others)] * 3
                terms[SUBJECT], terms[PREDICATE] = subject, predicate
                rows.setdefault(word(FORMS[name], terms, rng), (name, valid, plausible))
    shuffled = rng.sample([(text, *rest) for text, rest in rows.items()], len(rows))
    return {"train": pd.DataFrame(shuffled, columns=["syllogism", "form", "validity", "plausibility"])}


def word(form: Form, terms: list[str], rng: random.Random) -> str:
    sentences = []
    for mood, subject, predicate in form:
        s, p = terms[subject], terms[predicate]
        forms = {"ss": plural(s), "ps": plural(p), "a_s": f"{article(s)} {s}", "a_p": f"{article(p)} {p}"}
        sentences.append(rng.choice(WORDINGS[mood]).format(s=s, p=p, **forms))
    sentences[2] = f"{rng.choice(CONNECTIVES)} {sentences[2]}"
    return " ".join(f"{sentence.capitalize()}." for sentence in sentences)
