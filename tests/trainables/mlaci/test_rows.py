"""The checker, the generator, augmentation and the download."""

import functools
import hashlib
import http.server
import random
import re
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st

from search_spaces import InputError
from tests.support import MLACI, make_loop
from trainables.data.request import DataRequest
from trainables.mlaci import semeval
from trainables.mlaci.augmentation import ENTITY_OF, MENTION, POOL_OF, variations
from trainables.mlaci.generator import TAXONOMY, generate, word
from trainables.mlaci.logic import FORMS, is_valid
from trainables.mlaci.substring_swaps import substring_variations


def test_exactly_the_24_classical_forms_are_valid():
    classical = {
        1: "AAA EAE AII EIO AAI EAO",
        2: "EAE AEE EIO AOO EAO AEO",
        3: "AAI IAI AII EAO OAO EIO",
        4: "AAI AEE IAI EAO EIO AEO",
    }
    assert len(FORMS) == 256
    assert {name for name, form in FORMS.items() if is_valid(form)} == {
        f"{moods}-{figure}" for figure, row in classical.items() for moods in row.split()
    }


def test_generated_data_is_balanced_and_covers_every_form():
    rows = generate()["train"]
    assert rows.equals(generate()["train"])
    assert rows["syllogism"].nunique() == 960 and rows["form"].nunique() == 256
    assert rows.groupby(["validity", "plausibility"]).size().tolist() == [240] * 4
    assert rows["syllogism"].map(MENTION.search).notna().mean() > 0.7
    about_kinds = rows["syllogism"].str.extract(r"(?<!not )(all|no) (\w+)s are (\w+)s\.$").dropna()
    for row, (quantifier, subject, predicate) in about_kinds.iterrows():
        if subject in TAXONOMY.get(predicate, ()):
            assert rows["plausibility"][row] == (quantifier == "all")


@given(
    st.sampled_from(sorted(FORMS)),
    st.lists(st.sampled_from([*POOL_OF, "oak", "category"]), min_size=3, max_size=3, unique=True),
    st.integers(),
)
def test_augmentation_keeps_the_logical_form(name, terms, seed):
    text = word(FORMS[name], terms, random.Random(seed))
    copies = variations(text, 2, random.Random(seed))
    assert len({text, *copies}) == 3
    for copy in copies:
        old, new = ([ENTITY_OF[found.lower()] for found in MENTION.findall(side)] for side in (text, copy))
        renamed = dict(zip(old, new, strict=True))
        assert len(set(renamed.values()) | set(old)) == 2 * len(renamed)
        assert all(POOL_OF[before] is POOL_OF[after] for before, after in renamed.items())
        assert copy == word(FORMS[name], [renamed.get(term, term) for term in terms], random.Random(seed))


def test_augmentation_takes_whole_words_only():
    assert variations("Every category is a scarf. No carpet is a catalogue.", 2, random.Random(0)) == []


def test_the_authors_matching_swaps_letters_inside_words_and_two_entities_at_most():
    copies = substring_variations("Every Category is one category.", 2, random.Random(0))
    assert len(copies) == 2
    for copy in copies:
        assert re.fullmatch(r"Every ([a-z]+)egory is one \1egory\.", copy)[1] in set(POOL_OF["cat"]) - {"cat"}
    for copy in substring_variations("dog truck rock", 20, random.Random(0)):
        assert len({"dog", "truck", "rock"} & set(copy.split())) == 1
    assert substring_variations("All x are y.", 2, random.Random(0)) == []


@pytest.mark.parametrize(("variant", "rows"), [("full", 3045), ("no_oversampling", 2040)])
def test_the_paper_profile_trains_on_as_many_rows_as_the_paper(shared_data, variant, rows):
    train = DataRequest.of(MLACI, str(shared_data / "semeval" / "train.json")).read().train
    recipe = MLACI.make_recipe(MLACI.resolve(MLACI.profile("paper").settings, MLACI.variants[variant]), 42)
    assert len(recipe.batches(recipe.columns(recipe.all_training_rows(train), {}), 0).order) == rows


def test_no_validation_row_reaches_training(syllogisms):
    validation = syllogisms.evaluations["validation"]
    assert (len(syllogisms.train), len(validation)) == (816, 144)
    rows = MLACI.make_recipe(MLACI.resolve(), 42).all_training_rows(syllogisms.train)
    assert len(rows) > 2 * 816
    assert not rows["id"].isin(validation["id"]).any()
    assert not rows["syllogism"].isin(validation["syllogism"]).any()
    assert (rows.groupby("id")[["label", "plausibility"]].nunique() == 1).all().all()


def test_oversampling_doubles_the_implausible_rows(syllogisms):
    loop = make_loop(MLACI, syllogisms.train[:50])
    seen = [int((loop.batches.order == row).sum()) for row in range(len(loop.rows))]
    assert seen == (2 - loop.rows.columns["plausible"]).tolist()


def test_the_task_data_splits_into_the_papers_cells(shared_data):
    dataset = DataRequest.of(MLACI, str(shared_data / "semeval" / "train.json")).read()
    sizes = dataset.evaluations["validation"]["condition"].value_counts().to_dict()
    assert sizes == {"pv": 36, "pi": 35, "iv": 36, "ii": 37}


def test_the_download_is_checked_and_cached(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "a file.json").write_bytes(b"[1]")
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    pinned = {"train": ("a file.json", hashlib.sha256(b"[1]").hexdigest())}
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        url = f"http://127.0.0.1:{server.server_port}"
        try:
            with pytest.raises(InputError, match="SHA-256 is not the pinned one"):
                semeval.download(url, {"train": ("a file.json", "0" * 64)})
            fetched = semeval.download(url, pinned)["train"]
        finally:
            server.shutdown()
    assert fetched.read_bytes() == b"[1]"
    assert semeval.download(url, pinned) == {"train": fetched}
    with pytest.raises(InputError, match=re.escape(f"Fetch {url}/a%20file.json yourself")):
        semeval.download(url, {"test": pinned["train"]})
