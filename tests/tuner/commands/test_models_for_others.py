"""`load_model`, `export` and `predict`, on models that studies kept."""

import json
import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
import transformers
from datasets import Dataset

from search_spaces import InputError
from tests.support import DEBERTA_V3_OPTIONS, SMALL
from tests.tuner.as_a_user import environment, in_process
from tests.tuner.without_ray import study
from trainables.data import streaming
from trainables.encoder.random_models import save_random_model
from trainables.encoder.sources import locate_model
from tuner.api import load_model
from tuner.loaded_model import LoadedModel

BRIEF = {"set": {"max_train_examples": 32, "epochs": 1}, "seeds": "1"}
PIPELINE = """
import json, sys
for name in ("tuner", "trainables", "search_spaces", "analysis"):
    sys.modules[name] = None
from transformers import pipeline
classify = pipeline("text-classification", sys.argv[1])
print(json.dumps(classify(json.load(sys.stdin), top_k=None, truncation=True)))
"""


def kept(**options):
    return Path(study(**options)["runs"][0]["model"])


def test_load_model_takes_frames_and_lists_and_agrees_with_the_run(small):
    (run,) = study(**small, variants="group_dro")["runs"]
    model, rows = load_model(run["model"]), pd.read_csv(small["data"] / "validation.csv")
    lines = pd.json_normalize(
        map(json.loads, Path(run["predictions"]["validation"]).read_text().splitlines()), sep="_"
    )
    found = model.predict(rows.assign(id=1, label="?").set_axis(rows.index + 5))
    assert list(found.index) == list(rows.index + 5)
    pd.testing.assert_frame_equal(found.reset_index(drop=True), lines.drop(columns=["id", "label"]))
    assert model.predict(list(rows["text"])).equals(found.reset_index(drop=True)) and model.predict([]).empty
    with pytest.raises((RuntimeError, IndexError, ValueError)):
        transformers.pipeline("text-classification", run["model"])("A text.")
    assert transformers.AutoModel.from_pretrained(run["model"]).config.hidden_size == 8
    assert model.predict(["a", " "])["prediction"].isna().tolist() == [False, True]
    for bad, message in (("a text", "Give a data frame"), ([("a", "b")], r"\(text\)")):
        with pytest.raises(InputError, match=message):
            model.predict(bad)


def test_export_follows_a_link_and_says_why_it_cannot_write(small, tmp_path, capsys, monkeypatch):
    model, link = kept(**small, variants="erm"), tmp_path / "link"
    (tmp_path / "empty").mkdir()
    link.symlink_to("empty")
    monkeypatch.chdir(link)
    assert "Name a new folder" in in_process(capsys, "export", model, ".", status=2).err
    monkeypatch.chdir(tmp_path)
    in_process(capsys, "export", model, link)
    assert (tmp_path / "empty" / "config.json").exists()
    assert "config.json" in in_process(capsys, "export", model, link / "config.json" / "x", status=1).err


def test_predict_streams_and_leaves_no_partial_output(small, tmp_path, capsys, monkeypatch):
    model, file, output = (
        kept(**small, variants="erm"),
        small["data"] / "a.csv",
        tmp_path / "out" / "labels.json",
    )
    monkeypatch.setattr(streaming, "CHUNK_ROWS", 7)
    in_process(capsys, "predict", model, file, "--output", output)
    written, labels = output.read_text(), load_model(model).predict(pd.read_csv(file))["prediction"]
    assert (
        written
        == json.dumps(
            [{"id": str(number), "label": label} for number, label in enumerate(labels, 100)], indent=1
        )
        + "\n"
    )
    assert "worst_group_accuracy" in in_process(capsys, "score", file, output).out

    def interrupted(self, rows, gold, lines=LoadedModel.lines):
        if rows["id"][0] != "100":
            raise KeyboardInterrupt
        return lines(self, rows, gold)

    monkeypatch.setattr(LoadedModel, "lines", interrupted)
    in_process(
        capsys, "predict", model, file, "--output", output, "--details", output.with_name("d"), status=130
    )
    assert [path.read_text() for path in output.parent.iterdir()] == [written]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("system", "variant", "encoder"),
    [
        ("acda", "premise_bundles", "google/bert_uncased_L-2_H-128_A-2"),
        ("classify", "dfr", "google/bert_uncased_L-2_H-128_A-2"),
        ("acda", "erm", "FacebookAI/roberta-base"),
        ("classify", "erm", "xlm-roberta"),
        ("classify", "erm", "deberta-v2"),
    ],
)
def test_pipeline_gives_what_predict_does(tmp_path, capsys, small, system, variant, encoder):
    texts = pd.read_csv(small["data"] / "a.csv")["text"].tolist()
    if "/" in encoder:
        locate_model(encoder)
    else:
        sizes = (
            SMALL
            | (DEBERTA_V3_OPTIONS if encoder == "deberta-v2" else {})
            | {"vocab_size": 500, "pad_token_id": 0, "initializer_range": 0.2}
        )
        encoder = save_random_model(encoder, sizes, texts, tmp_path / "encoder")
    data = {}
    if system == "acda":
        data = {"data": tmp_path / "pairs.csv"}
        pd.DataFrame({"premise": texts, "hypothesis": texts[::-1], "label": [0, 1, 2] * 10}).to_csv(
            data["data"]
        )
    # As `pipeline` computes, whatever the processor.
    brief = BRIEF | {"set": BRIEF["set"] | {"precision": "fp32"}}
    model = kept(system=system, variants=variant, model=encoder, out=tmp_path / "runs", **brief, **data)
    texts[0] = " ".join(texts)
    rows = pd.DataFrame(
        {"premise": texts, "hypothesis": texts[::-1]} if system == "acda" else {"text": texts}
    )
    rows.to_csv(tmp_path / "rows.csv")
    in_process(
        capsys,
        "predict",
        model,
        tmp_path / "rows.csv",
        "--output",
        tmp_path / "o.json",
        "--details",
        tmp_path / "d",
    )
    in_process(capsys, "export", model, tmp_path / "stock")
    given = json.dumps(rows.set_axis(["text", "text_pair"][: rows.shape[1]], axis=1).to_dict("records"))
    command = [sys.executable, "-c", PIPELINE, tmp_path / "stock"]
    done = subprocess.run(command, input=given, capture_output=True, text=True, env=environment(), check=True)
    assert "MISSING" not in done.stderr and "newly initialized" not in done.stderr
    for scores, line in zip(
        json.loads(done.stdout), map(json.loads, (tmp_path / "d").read_text().splitlines()), strict=True
    ):
        assert scores[0]["label"] == line["prediction"]
        assert {each["label"]: each["score"] for each in scores} == pytest.approx(
            line["probabilities"], abs=1e-4
        )
    assert "truncation=True" in (tmp_path / "stock" / "README.md").read_text()
    assert "exists already" in in_process(capsys, "export", model, tmp_path / "stock", status=2).err


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"variants": "no_augmentation"}, "several layers"),
        ({"variants": "vanilla"}, "its head is Linear, LayerNorm, ReLU, Linear"),
        ({"variants": "formal_no_generated"}, "rewrites or drops a text"),
        ({"system": "acda", "variants": "hypothesis_only"}, "rewrites or drops a text"),
    ],
)
def test_export_never_approximates(tmp_path, capsys, options, why):
    model = kept(**options, **BRIEF, out=tmp_path)
    assert "`export` will not" in capsys.readouterr().err.partition("[1/")[0]
    refusal = in_process(capsys, "export", model, tmp_path / "stock", status=2).err
    assert why in refusal and "load_model" in refusal and not (tmp_path / "stock").exists()
    assert len(load_model(model).predict([["a", "b"][: 1 + ("system" in options)]])) == 1


@pytest.mark.slow
def test_load_model_imports_neither_ray_nor_mlflow(small):
    script = (
        "import sys, tuner.api as api; api.load_model(sys.argv[1]).predict(['a']); print({'ray', 'mlflow'} "
        "& {*sys.modules})"
    )
    command = [sys.executable, "-c", script, kept(**small, variants="erm")]
    assert subprocess.run(command, capture_output=True, text=True, env=environment()).stdout == "set()\n"


def test_load_model_reads_records_and_columns_as_a_table(small):
    model, rows = load_model(kept(**small, variants="erm")), pd.read_csv(small["data"] / "a.csv")[["text"]]
    for given in (rows.to_dict("records"), rows.to_dict("list"), Dataset.from_pandas(rows)):
        pd.testing.assert_frame_equal(model.predict(given), model.predict(rows))
    with pytest.raises(InputError, match="Give a data frame"):
        model.predict({"text": "One text."})


def test_a_model_of_the_second_text_is_never_given_the_first(small, tmp_path):
    rows = pd.read_csv(small["data"] / "train.csv").rename(columns={"text": "hypothesis"})
    rows.assign(premise=rows["hypothesis"][::-1].to_numpy()).to_csv(tmp_path / "pairs.csv", index=False)
    glue = pd.read_csv(tmp_path / "pairs.csv").rename(
        columns={"premise": "sentence1", "hypothesis": "sentence2"}
    )
    glue.to_csv(tmp_path / "glue.csv", index=False)
    options = small | {"data": tmp_path / "pairs.csv", "variants": "erm"}
    for column in ({"text": "hypothesis"}, {"text": "hypothesis", "text_pair": "premise"}):
        with pytest.raises(InputError, match="--column glue:text=HEADER"):
            study(**options, column=column, eval={"glue": tmp_path / "glue.csv"})
    model = load_model(kept(**options, column={"text": "hypothesis"}))
    with pytest.raises(InputError, match="has texts in 'sentence1', 'sentence2'"):
        model.predict(glue)
