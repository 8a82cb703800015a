"""A named study as 0.2.0 stored it: folds, tuning, grown seeds, first stages, Optuna and a kept model."""

import json
import shutil
from pathlib import Path

import pandas as pd
import pytest

from search_spaces import InputError
from tests.support import ROOT
from tests.tuner.as_a_user import in_process
from tests.tuner.without_ray import study
from tuner.api import load_model, load_store

pytestmark = pytest.mark.slow


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "tests" / "stores" / "named", tmp_path / "named"))
    return Path("store").resolve()


def test_it_opens_whole(store, capsys):
    (listed,) = json.loads(in_process(capsys, "status", "--out", store, "--json").out)["studies"]
    assert (listed["study"], listed["failed"], listed["missing"]) == ("animals", 0, 0)
    frames = load_store(store)
    assert len(frames.runs) == 40 and set(frames.runs["origin"].dropna()) >= {"grid", "optuna"}
    # The rest are first stages.
    assert len(list(store.glob("runs/*/record.json"))) == 51
    assert len(frames.predictions) and {"jtt", "dfr"} < set(frames.verdicts["variant"])
    assert Path(in_process(capsys, "report", "animals", "--out", store).out.strip()).is_file()


def test_its_kept_model_predicts_what_its_run_did(store):
    (folder,) = store.glob("runs/*/model")
    rows = pd.read_csv("animals.csv")
    found = load_model(folder).predict(rows)
    for file in folder.parent.glob("evaluations/*.jsonl"):
        stored = pd.read_json(file, lines=True)
        places = pd.Index(rows.get("id", rows.index)).get_indexer(stored["id"])
        assert found["prediction"][places].tolist() == stored["prediction"].tolist()


def test_its_command_trains_only_the_changed_baseline_and_keeps_the_old_study(store, capsys):
    options = {"name": "animals", "data": "animals.csv", "model": "encoder", "variants": "vanilla,jtt,dfr"}
    options |= {
        "set": {"multilayer": False, "heads": "one_layer", "epochs": 3, "batch_size": 4},
        "seeds": "1,2",
    }
    options |= {"folds": 2, "max_seeds": 3, "margin": 20, "tune": {"learning_rate": [0.01, 0.03]}}
    old = {folder.name for folder in store.glob("runs/*")}
    before = load_store(store).verdicts
    done = study(**options, extra_trials=1, keep_models="best", out=store)
    new = {run["variant"] for run in done["runs"] if run["key"] not in old}
    assert new == {"jtt"} and "jtt_repeats was 3 and is 7" in capsys.readouterr().err
    assert old < {folder.name for folder in store.glob("runs/*")}
    kept = load_store(store).verdicts.query("study == 'animals-before-upgrade'")
    assert kept["difference"].dropna().tolist() == before["difference"].dropna().tolist()
    with pytest.raises(InputError, match="cannot continue it"):
        study(name="animals-before-upgrade", out=store)
