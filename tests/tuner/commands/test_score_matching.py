"""`score` pairs each prediction with its own gold row, or refuses."""

import json
from itertools import permutations

import pandas as pd
import pytest
from datasets import ClassLabel, Dataset, Features, Value

from search_spaces import InputError
from tests.tuner.as_a_user import in_process
from tuner.api import run_study

GOLD = pd.DataFrame(
    {
        "premise": [f"Scene {number // 3} has some people in it." for number in range(30)],
        "hypothesis": [f"Claim {number} is about them." for number in range(30)],
        "label": ["entailment", "neutral", "contradiction"] * 10,
    }
)
RIGHT = GOLD.rename(columns={"label": "prediction"}).sample(frac=1, random_state=0)


@pytest.fixture
def score(tmp_path, capsys):
    def score(gold, predictions, *options, status=0):
        files = tmp_path / "gold.csv", tmp_path / "predictions.csv"
        for rows, file in zip((gold, predictions), files, strict=True):
            rows.to_csv(file, index=False)
        output = in_process(capsys, "score", *files, *options, "--json", status=status)
        score.said = output.err
        return output.err if status else json.loads(output.out)["accuracy"]

    return score


@pytest.mark.parametrize("ids", [range(30), range(1, 31), range(29, -1, -1)])
def test_texts_outweigh_ids_that_they_contradict(score, ids):
    assert score(GOLD.assign(id=range(30)), RIGHT.assign(id=ids)) == 100


def test_ids_hold_beside_a_cleaned_text_and_not_beside_another(score):
    gold, right = GOLD.assign(id=GOLD.index), RIGHT.assign(id=RIGHT.index)
    assert score(gold, right.assign(premise=right["premise"].str.upper())) == 100
    others = right.assign(premise="Something else entirely.", hypothesis="And so is this.")
    assert "--column id=id" in score(gold, others, status=2)
    assert score(gold, others, "--column", "id=id") == 100


def test_every_text_is_matched_whatever_its_header_and_half_a_pair_is_not_enough(score):
    assert score(GOLD, RIGHT.rename(columns={"premise": "text", "hypothesis": "text_pair"})) == 100
    assert "--by-order" in score(GOLD, RIGHT.drop(columns="hypothesis"), status=2)


def test_a_predicted_class_may_be_a_gold_class_under_another_name(score):
    gold = pd.DataFrame({"id": range(4), "label": [1, 2, 1, 2]})
    options = [gold, gold.assign(label=[0, 1, 0, 1]), "--system", "classify"]
    assert "--label predictions:0=CLASS" in score(*options, status=2)
    assert score(*options, "--label", "predictions:0=1", "--label", "predictions:1=2") == 100
    assert score(*options, "--label", "predictions:0=0") == 0


def test_either_of_two_classes_is_a_two_way_prediction(score):
    def two_way(labels, name):
        return labels.where(labels == "entailment", name)

    gold = GOLD.assign(label=two_way(GOLD["label"], "non-entailment"))
    assert score(gold, RIGHT.assign(prediction=two_way(RIGHT["prediction"], "contradiction|neutral"))) == 100


def test_a_group_that_the_gold_rows_lack_is_named(score):
    score(GOLD.assign(group=["a", "a", "a", "b", "b", "a"] * 5), RIGHT)
    assert "gold has no rows of contradiction × b, so" in score.said
    score(GOLD, RIGHT)
    assert "has no rows" not in score.said


def test_a_long_class_name_is_no_text(score):
    gold = GOLD.assign(id=GOLD.index, label="it is " + GOLD["label"])
    shifted = gold[["id"]].assign(prediction=gold["label"].shift(1, fill_value="it is contradiction"))
    assert score(gold, shifted, "--system", "classify") == 0
    assert "--by-order" in score(gold, shifted.drop(columns="id"), "--system", "classify", status=2)
    both = gold.assign(output=shifted["prediction"])
    assert "may be in 'output'" in score(gold, both, "--system", "classify", status=2)


def test_by_order_is_by_order_or_refused(score):
    labels = GOLD[["label"]]
    assert score(labels.assign(id=range(100, 130)), labels.assign(id=range(30)), "--by-order") == 100
    for gold in (labels, labels.assign(id=range(30))):
        assert "in another order" in score(gold, labels.assign(id=RIGHT.index), "--by-order", status=2)


def with_class_names(names):
    features = Features(premise=Value("string"), hypothesis=Value("string"), label=ClassLabel(names=names))
    return Dataset.from_dict(GOLD.assign(label=GOLD["label"].map(names.index)).to_dict("list"), features)


@pytest.mark.parametrize("names", list(permutations(["entailment", "neutral", "contradiction"])))
def test_numbers_are_never_read_against_the_gold_files_own_order(tmp_path, capsys, names):
    with_class_names(list(names)).to_parquet(gold := tmp_path / "gold.parquet")
    RIGHT.assign(prediction=RIGHT["prediction"].map(names.index)).to_csv(
        file := tmp_path / "p.csv", index=False
    )
    options = []
    if names != ("entailment", "neutral", "contradiction"):
        options = in_process(capsys, "score", gold, file, status=2).err.partition("add:")[2].split()
    assert json.loads(in_process(capsys, "score", gold, file, *options, "--json").out)["accuracy"] == 100


def test_an_evaluation_sets_numbers_are_not_read_against_the_training_sets_order(tmp_path):
    rows = with_class_names(["contradiction", "neutral", "entailment"]).shuffle(0)
    with pytest.raises(InputError, match="--label more:0=contradiction"):
        run_study(system="acda", data=rows, eval={"more": rows.to_pandas()}, dry_run=True, out=tmp_path)


def test_predicted_numbers_in_another_order_are_refused_with_that_order(score):
    numbered = RIGHT.assign(prediction=RIGHT["prediction"].astype("category").cat.codes)
    options = score(GOLD, numbered, status=2).partition("add:")[2].split()
    assert score(GOLD, numbered, *options) == 100


def test_a_copy_of_the_gold_is_refused_also_where_the_gold_is_made_two_way(score):
    coarse = [f"--label=gold:{name}=non-entailment" for name in ("neutral", "contradiction")]
    assert "is the gold label" in score(GOLD, GOLD.assign(bert="neutral"), *coarse, status=2)


def test_a_copy_of_the_gold_is_refused_also_where_a_label_has_been_corrected_since(score):
    earlier = GOLD.assign(label=[GOLD["label"][1], *GOLD["label"][1:]])
    assert "is the gold label" in score(GOLD, earlier.assign(bert=list(GOLD["label"][::-1])), status=2)
    assert score(GOLD, earlier.assign(confidence=GOLD.index / 100)) == pytest.approx(100 * 29 / 30)


def test_gold_labels_beside_the_predictions_must_agree_with_the_matched_rows(score):
    gold = GOLD.assign(id=GOLD.index)
    answers = gold[["id", "label"]].assign(prediction="neutral")
    assert score(gold, answers) == pytest.approx(100 / 3)
    renumbered = gold.sample(frac=1, random_state=0).assign(id=range(30))
    assert "rows may not match" in score(renumbered, answers, status=2)
