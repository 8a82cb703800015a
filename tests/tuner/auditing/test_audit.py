"""`audit`, as a user runs it."""

import json
import shlex
import subprocess
import sys
from contextlib import nullcontext
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from analysis.shortcuts.cues import Texts
from tests.analysis.shortcuts.test_search import noise
from tests.support import ACDA
from tests.tuner.as_a_user import environment, in_process
from tuner.running import judging


def planted(count, seed, agreement):
    rows = noise(count, seed)
    has = (rows["label"] == "yes") == (np.random.default_rng([seed, 1]).random(count) < agreement)
    return rows.assign(
        text=rows["text"].mask(has, rows["text"].str.replace(r"^\w+", "<b>amber</b>", regex=True))
    )


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("data").mkdir()
    for seed, (name, agreement) in enumerate({"train": 0.85, "validation": 0.5, "test": 0.5}.items()):
        planted(600, seed, agreement).to_csv(f"data/{name}.csv", index=False)


def audited(capsys, *arguments):
    return json.loads(in_process(capsys, "audit", *arguments, "--json").out)


def test_its_option_makes_groups_of_just_the_findings_rows_and_its_page_keeps_text_as_text(capsys):
    found = audited(capsys, "--data", "data")
    first = found["findings"][0]
    assert first["label"] == "yes" and first["share"] == pytest.approx(0.85, abs=0.05)
    command = shlex.split(found["command"])[1:]
    planned = json.loads(in_process(capsys, *command, "--dry-run", "--json").out)
    assert planned["data"]["train"]["groups"][first["rule"].partition("=")[0]] == first["rows"]
    page = Path(found["page"]).read_text()
    assert "&lt;b&gt;amber" in page and "<b>amber" not in page and "data:image/png" in page


def test_it_reads_no_label_but_the_training_rows_and_finds_copies_in_a_test_split_without_any(capsys):
    before, train = audited(capsys, "--data", "data")["findings"], pd.read_csv("data/train.csv")
    planted(600, 9, 1.0).to_csv("data/validation.csv", index=False)
    (train[["text"]][:20] + " again").to_csv("data/test.csv", index=False)
    *cues, copies = audited(capsys, "--data", "data")["findings"]
    assert cues == [each for each in before if each["kind"] != "copies"]
    assert (copies["kind"], copies["rows"], copies["share"]) == ("copies", 20, 1.0)


def test_copies_with_conflicting_labels_are_counted(capsys):
    train = pd.read_csv("data/train.csv")
    flipped = train[:3].assign(
        text=train["text"].str.upper(), label=train["label"].map({"yes": "no", "no": "yes"})
    )
    pd.concat([train, flipped, train[5:7]]).to_csv("data/train.csv", index=False)
    copies = [
        each["rows"] for each in audited(capsys, "--data", "data")["findings"] if each["kind"] == "copies"
    ]
    assert copies[:2] == [6, 10]


def test_a_study_shows_which_variant_relies_on_the_word(capsys, monkeypatch):
    monkeypatch.setattr(judging, "Mirror", lambda *_: nullcontext(mock.MagicMock()))
    test, rng = pd.read_csv("data/test.csv"), np.random.default_rng(0)
    answers = {
        "cheat": np.where(test["text"].str.contains("amber"), "yes", "no"),
        "fair": test["label"],
        "yes": "yes",
    }
    for name, seed in ((name, seed) for name in answers for seed in range(3)):
        slips = rng.random(len(test)) < 0.1
        noisy = np.where(slips, rng.choice(["yes", "no"], len(test)), answers[name])
        test[["text"]].assign(prediction=noisy).to_csv(f"{name}-{seed}.csv", index=False)
    in_process(capsys, "judge", "data/test.csv", *(f"{name}={name}-*.csv" for name in answers), "--name", "s")
    assert "--data" in in_process(capsys, "audit", "s", status=2).err
    cheat, fair, always = audited(capsys, "s", "--data", "data")["findings"][0]["reliance"]
    assert 80 < cheat["low"] < cheat["difference"] < cheat["high"] <= 100 and cheat["elsewhere"] < -80
    assert fair["low"] < 0 < fair["high"] < 15 and always["elsewhere"] == pytest.approx(
        always["difference"], abs=8
    )


def test_it_imports_neither_torch_nor_ray():
    script = "import sys; from tuner.cli import main; main(['audit', '--data', 'data']); print(*sys.modules)"
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, env=environment(), check=True
    )
    assert "amber" in done.stdout and {"torch", "ray", "mlflow", "transformers"}.isdisjoint(
        done.stdout.split()
    )


@pytest.mark.slow
@pytest.mark.parametrize(
    ("source", "wanted"),
    [
        (["snli"], [{"nobody", "sleeping"}, {"the hypothesis alone"}]),
        (["mnli"], [{"no", "never"}, {"full word overlap"}]),
        (["imdb", "--column", "text=Text", "--column", "label=Sentiment"], [{"horror", "romantic"}]),
        (["stormfront/sentences.csv.gz"], [{"black", "white", "whites", "blacks", "jews"}]),
    ],
)
def test_the_shortcuts_that_papers_report_are_among_the_first_twenty(shared_data, capsys, source, wanted):
    found = audited(capsys, "--data", shared_data / source[0], *source[1:])["findings"][:20]
    assert all(names & {each["feature"] for each in found} for names in wanted)


def test_the_suggested_study_keeps_the_users_groups_where_they_are_strongest(capsys):
    assert (
        "--group mine=words:amber "
        in audited(capsys, "--data", "data", "--group", "mine=words:amber")["command"]
    )
    assert "--group" not in audited(capsys, "--data", "generated")["command"]


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ([], "against the strongest findings"),
        (["--group", "mine=words:amber"], "against the groups that the rows already have"),
        (["--group", "mine=words:w7"], "against your own groups and the strongest findings"),
    ],
)
def test_the_users_groups_are_not_called_the_strongest_findings(capsys, options, said):
    assert said in " ".join(in_process(capsys, "audit", "--data", "data", *options).out.split())


@pytest.mark.parametrize(("judged", "is_folded"), [(100, True), (900, False)])
def test_the_suggested_study_is_cross_validated_where_few_judged_rows_go_against_a_finding(
    tmp_path, capsys, judged, is_folded
):
    for name, size in (("train", 1000), ("validation", judged)):
        texts = [f"{name}{row} w{row} v{row} {'amber' if row % 2 else ''}" for row in range(size)]
        labels = ["yes" if row % 2 and row % 10 != 1 else "no" for row in range(size)]
        pd.DataFrame({"text": texts, "label": labels}).to_csv(tmp_path / f"{name}.csv", index=False)
    assert ("--folds 5" in audited(capsys, "--data", tmp_path)["command"]) == is_folded


def test_a_coarse_label_agrees_with_each_class_that_it_covers():
    rows = pd.DataFrame({"label": ["entailment", "non-entailment"]})
    assert Texts(rows, [], as_judged=ACDA.layout.as_judged).accept(["neutral"] * 2).tolist() == [False, True]
