import random

import numpy as np
import pandas as pd
import pytest

from tests.support import MLACI, finish, make_loop
from trainables.inference import infer, lines_of
from trainables.mlaci.formal.kinship import stem
from trainables.mlaci.formal.terms import abstract
from trainables.mlaci.formal.wordings import statement
from trainables.mlaci.formal.words import learn_wording

FORMAL = MLACI.variants["formal"]
WORDING = frozenset(map(stem, ["portion", "follows"]))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "All mice are small pets. No goose is a mouse. So some geese are not small pets.",
            "All §1 are §2 / No §0 is a §1 / So some §0 are not §2",
        ),
        (
            "All bony fish are fish. Some sharks are bony fish. Some sharks are fish.",
            "All §1 are §2 / Some §0 are §1 / Some §0 are §2",
        ),
        (
            "Dr. Ng is a physician. All doctors study cacti. Dr. Ng studies a cactus.",
            "§2 is a §1 / All §1 §0 / §2 §0",
        ),
        (
            "A portion of wolves are pets. All pets are tame. A portion of wolves are tame.",
            "A portion of §2 are §1 / All §1 are §0 / A portion of §2 are §0",
        ),
        ("All A are B; all B are C, so all A are C", "All §2 are §1 / all §1 are §0 / so all §2 are §0"),
        (
            "Every monkey is a creature with a tail. Creatures with tails swim. Monkeys swim.",
            "Every §2 is a §1 / §1 §0 / §2 §0",
        ),
        ("All cats are pets. All dogs are mammals. No cat is a dog.", ""),
        (
            "Anyone who does not smoke is fit. Monks do not smoke. Monks are fit.",
            "Anyone who does §1 is §2 / §0 do §1 / §0 are §2",
        ),
        (
            "One of Ann's aunts is a friend of Paul. Paul's friends ski. One aunt of Ann skis.",
            "One of §2 is a §1 / §1 §0 / One §2 §0",
        ),
        (
            "No shape that is a circle is a polygon. Each shape that is a square is a polygon. "
            "No square is a circle.",
            "No shape that is a §2 is a §1 / Each shape that is a §0 is a §1 / No §0 is a §2",
        ),
        (
            "Some animals that eat meat are pets. Meat-eating animals have teeth. Some pets have teeth.",
            "Some §1 are §2 / §1 have §0 / Some §2 have §0",
        ),
        (
            "No pet whose blood is cold is furry. Snakes are pets whose blood is cold. No snake is furry.",
            "No §1 is §2 / §0 are §1 / No §0 is §2",
        ),
        ("A is B. B is C. A is C.", "§2 is §1 / §1 is §0 / §2 is §0"),
        (
            "All cats purr All things that purr nap All cats nap",
            "All §2 §1 / All things that §1 §0 / All §2 §0",
        ),
        ("All cats are pets and all pets nap. So all cats nap.", "All §2 are §1 / all §1 §0 / So all §2 §0"),
        ("All humans are mortal. Gods are immortal. No god is human.", ""),
        ("All snakes are legless. All dogs have legs. No dog is a snake.", ""),
        ("All cats are pets.", ""),
    ],
)
def test_terms_are_what_two_statements_share(text, expected):
    assert " / ".join(abstract(text, WORDING)) == expected


def test_wording_is_told_from_terms_by_counts(syllogisms):
    wording = learn_wording(syllogisms.train["syllogism"])
    assert stem("follows") in wording and stem("dogs") not in wording


def test_formal_has_a_version_of_its_own_in_the_key():
    formal, full = (MLACI.make_recipe(MLACI.resolve(settings), 0) for settings in (FORMAL, {}))
    assert "formal" in formal.identity() and not full.identity()


def test_no_generated_wording_stands_for_two_moods():
    rng, moods = random.Random(0), {}
    for mood in "AEIO" * 5_000:
        assert moods.setdefault(statement(mood, "x", "y", False, rng), mood) == mood


def test_generated_rows_come_first_and_then_join_every_batch(syllogisms):
    loop = make_loop(MLACI, syllogisms.train[:32], **FORMAL | {"generated_steps": 3, "generated_per_row": 1})
    first, second = (loop.recipe.batches(loop.rows.columns, epoch) for epoch in (0, 1))
    generated = loop.rows.columns["generated"]
    assert [int(generated[first[step]].sum()) for step in range(len(first))] == [16, 16, 16, 8, 8, 8, 8]
    assert not generated[np.intersect1d(first.order, second.order)].any()


def test_exchanging_the_symbols_exchanges_the_order(syllogisms):
    loop = make_loop(
        MLACI, syllogisms.train[:1], **FORMAL | {"exchange_symbols": True, "generated_per_row": 0}
    )
    texts = loop.recipe.texts(loop.recipe.all_training_rows(syllogisms.train[:1]), loop.preparer.fitted)[0]
    assert [[{"x": "y", "y": "x"}.get(word, word) for word in text.split()] for text in texts[:3]] == [
        text.split() for text in texts[3:]
    ]
    assert sorted(loop.rows.columns["x_is_later_0"]) == [0, 1]


@pytest.mark.slow
def test_formal_learns_form_and_shows_its_readings(syllogisms):
    loop = finish(make_loop(MLACI, syllogisms.train[:200], **FORMAL | {"learning_rate": 1e-3, "epochs": 1}))

    def predicted(rows):
        tokens = loop.preparer.in_memory(rows)
        return lines_of(infer(loop.model, tokens), loop.model, MLACI.layout, rows, tokens)

    assert (
        np.mean(
            [line["label"] == line["prediction"] for line in predicted(syllogisms.evaluations["validation"])]
        )
        > 0.9
    )
    texts = ["All zorks are blips. No blip is a quux. So no quux is a zork.", "What a fine day."]
    argument, chatter = predicted(pd.DataFrame({"id": [0, 1], "syllogism": texts}))
    assert (argument["prediction"], argument["form"]) == (True, "AEE-4")
    assert argument["readings"] == ["all P are M", "no M are S", "no S are P"]
    assert (chatter["prediction"], chatter["form"]) == (False, "not three statements about three terms")
