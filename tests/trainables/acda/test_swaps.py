import json
import zipfile

import pytest

from search_spaces import InputError
from tests.support import ACDA
from tests.trainables.acda.parse_trees import compare_nouns
from trainables.acda import wordnet_files
from trainables.acda.lexicon import open_lexicon
from trainables.acda.swaps import Swapper
from trainables.acda.tagging import NOUNS, tag

E, N, C = "entailment", "neutral", "contradiction"


def swaps(lexicon, hypothesis, label, premise="", monotone=False):
    found = Swapper(lexicon, 10_000, 0, monotone).swaps(premise, hypothesis, label)
    return {swap.hypothesis: swap.label for swap in found}


@pytest.mark.parametrize(
    ("label", "expected"), [(E, [E, E, C, N]), (N, [N, N, None, None]), (C, [C, C, None, C])]
)
def test_each_cell_of_table_3(lexicon, label, expected):
    found = swaps(lexicon, "A man washes a car.", label)
    synonym, hypernym = "A man washes an automobile.", "A man washes a vehicle."
    antonym, hyponym = "A woman washes a car.", "A man washes a sedan."
    assert [found.get(text) for text in (synonym, hypernym, antonym, hyponym)] == expected


def test_swaps_keep_number_articles_capitals_and_names(lexicon):
    assert "Women wash Tom's car!" in swaps(lexicon, "Men wash Tom's car!", E)
    assert "AN ANIMAL SLEEPS" in swaps(lexicon, "A DOG SLEEPS", E)
    assert all("Tom's" in text and "_" not in text for text in swaps(lexicon, "Men wash Tom's car!", E))


def test_swaps_avoid_rare_senses_insults_and_fixed_phrases(lexicon):
    found = " ".join(swaps(lexicon, "A woman and a dog eat ice cream in front of a house.", E))
    assert not any(word in found for word in ("frump", "hooker", "courtesan", "entity"))
    assert found.count("ice cream in front of") == found.count(".")


def test_nouns_are_tagged_in_context(lexicon):
    def nouns(sentence):
        return [word.text for word in tag(sentence, lexicon) if word.tag in NOUNS]

    assert nouns("The cowboy rides a horse.") == ["cowboy", "horse"]
    assert nouns("The park has rides.") == ["park", "rides"]


def test_nouns_agree_with_snlis_parse_trees(lexicon, shared_data):
    rows = map(json.loads, (shared_data / "formats" / "snli_original.jsonl").read_text().splitlines())
    precision, recall = compare_nouns(((row["sentence2"], row["sentence2_parse"]) for row in rows), lexicon)
    assert precision >= 0.94 and recall >= 0.90


def test_a_pair_keeps_its_premise_and_gets_at_most_ten_distinct_swaps(lexicon, pairs):
    source = pairs.train[:90]
    rows, reseeded = (
        ACDA.make_recipe(ACDA.resolve({"swap_seed": seed}), 42).all_training_rows(source) for seed in (0, 1)
    )
    assert rows.groupby("id").size().max() == 11
    assert not rows.duplicated(["id", "hypothesis"]).any()
    assert rows["premise"].tolist() == source.set_index("id")["premise"][rows["id"]].tolist()
    assert rows.drop_duplicates("id")["hypothesis"].tolist() == source["hypothesis"].tolist()
    assert rows.equals(ACDA.make_recipe(ACDA.resolve(), 43).all_training_rows(source)) and not rows.equals(
        reseeded
    )


@pytest.mark.parametrize(
    ("hypothesis", "label", "swapped", "by_paper", "by_monotone"),
    [
        ("No dog is outside.", E, "No animal is outside.", E, N),
        ("No dog is outside.", E, "No puppy is outside.", N, E),
        ("Every dog sees a car.", E, "Every puppy sees a car.", N, E),
        ("Every dog sees a car.", E, "Every dog sees a vehicle.", E, E),
        ("A dog does not see a car.", E, "An animal does not see a car.", E, E),
        ("A dog does not see a car.", C, "A dog does not see a vehicle.", C, C),
        ("A dog is outside.", C, "An animal is outside.", C, None),
        ("Exactly one dog is outside.", E, "Exactly one animal is outside.", E, None),
        ("A car is outside.", E, "A sedan is outside.", N, None),
    ],
)
def test_monotone_rules(lexicon, hypothesis, label, swapped, by_paper, by_monotone):
    found = [
        swaps(lexicon, hypothesis, label, "A sedan is parked.", monotone).get(swapped)
        for monotone in (False, True)
    ]
    assert found == [by_paper, by_monotone]


def test_nltks_zipped_copy_reads_like_a_folder(lexicon, tmp_path):
    (tmp_path / "corpora").mkdir()
    with zipfile.ZipFile(tmp_path / "corpora" / "wordnet.zip", "w") as archive:
        for file in wordnet_files.installed_wordnet().glob("*.*"):
            archive.writestr(f"wordnet/{file.name}", file.read_bytes())
    assert wordnet_files.wordnet_identity(str(tmp_path)) == wordnet_files.wordnet_identity(None)
    assert open_lexicon(str(tmp_path)).related("car") == lexicon.related("car")


def test_a_missing_wordnet_says_how_to_get_it(tmp_path, monkeypatch):
    import nltk

    with pytest.raises(InputError, match="holds no WordNet"):
        wordnet_files.locate_wordnet(str(tmp_path))
    monkeypatch.setattr(wordnet_files, "NLTK_FOLDERS", [str(tmp_path)])
    monkeypatch.setattr(wordnet_files, "installed_wordnet", lambda: None)
    monkeypatch.setattr(nltk.downloader._downloader, "_url", "http://127.0.0.1:9/index.xml")
    with pytest.raises(
        InputError, match=r"could not be downloaded \(Error loading wordnet: .+\).*wordnet-base"
    ):
        wordnet_files.locate_wordnet.__wrapped__(None)
