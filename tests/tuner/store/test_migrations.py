"""Every sample store opens whole, whatever happens to its migration."""

import gzip
import json
import shutil
import sqlite3
from itertools import count
from pathlib import Path

import optuna
import pandas as pd
import pytest
from pydantic import TypeAdapter

from analysis.statistics.differences import Reading, SeedNoise
from tests.support import ROOT
from tests.tuner.as_a_user import in_process, mlflow_runs, run
from tests.tuner.pretend import Killed, plan_of, pretend
from tests.tuner.without_ray import study
from tuner.api import load_model, load_store
from tuner.store.migrations.from_format_1 import migrated_study
from tuner.store.records import FORMAT
from tuner.store.store import Store

STORES = ROOT / "tests" / "stores"
FORMAT_1 = ["format-1", "named/store"]


def copy_of(sample, folder):
    return shutil.copytree(STORES / sample, folder / "store")


def contents(store):
    return {file.relative_to(store): file.read_bytes() for file in store.rglob("*") if file.is_file()}


def migrate(store):
    with Store(store).locked(print):
        pass


def assert_same_frames(ours, theirs):
    for name in ("runs", "epochs", "predictions", "verdicts"):
        pd.testing.assert_frame_equal(getattr(ours, name), getattr(theirs, name))


@pytest.mark.parametrize("sample", FORMAT_1)
def test_a_migration_changes_only_the_studies_and_none_of_what_they_say(tmp_path, sample):
    store = copy_of(sample, tmp_path)
    files, before = contents(store), load_store(store)
    assert len(before.verdicts) and len(before.predictions) and len(before.epochs)
    migrate(store)
    changed = {path: now for path, now in contents(store).items() if path in files and now != files[path]}
    assert set(changed) == {Path("store.json"), *(path for path in files if path.parts[0] == "studies")}
    assert {json.loads(text)["format"] for text in changed.values()} == {FORMAT}
    assert files.keys() <= contents(store).keys()
    assert_same_frames(load_store(store), before)
    (kept,) = Store(store).studies()
    (written,) = (json.loads(text) for path, text in files.items() if path.parts[0] == "studies")
    assert [(each.variant, each.origin, each.keys) for each in kept.points] == [
        (each["variant"], each["origin"], each["keys"]) for each in written["points"]
    ]
    assert "optuna" in {each.origin for each in kept.points}
    assert set(kept.models_kept) == {folder.parent.name for folder in store.glob("runs/*/model")}


def test_a_migration_that_is_killed_at_any_write_loses_nothing(tmp_path, monkeypatch):
    def two_studies(folder):
        store = copy_of("named/store", folder)
        shutil.copy(store / "studies" / "animals.json", store / "studies" / "plants.json")
        return store

    def said(store):
        return {each.name: each for each in Store(store).studies()}

    migrate(unbroken := two_studies(tmp_path))
    replace = Path.replace
    for moment in count():
        store, steps = two_studies(tmp_path / str(moment)), count()

        def dying(draft, target, steps=steps, moment=moment):
            """Just before or just after a file takes its place."""
            if next(steps) == moment:
                raise Killed
            replace(draft, target)
            if next(steps) == moment:
                raise Killed

        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", dying)
            # A kill tidies nothing up.
            patch.setattr("trainables.files.remove", lambda _: None)
            try:
                migrate(store)
                break
            except Killed:
                pass
        assert said(store) == said(unbroken)
        migrate(store)
        assert contents(store) == contents(unbroken)
    assert moment == 6


@pytest.mark.parametrize("sample", FORMAT_1)
def test_a_store_that_cannot_be_written_still_reports(tmp_path, capsys, sample):
    """Permissions do not bind root, so this holds that nothing in it is touched."""
    store = copy_of(sample, tmp_path)
    before = contents(store), sorted(store.rglob("*"))
    assert json.loads(in_process(capsys, "status", "--out", store, "--json").out)["studies"]
    page = in_process(capsys, "report", "--out", store, "--output", tmp_path / "report").out
    assert Path(page.strip()).is_file()
    assert (contents(store), sorted(store.rglob("*"))) == before


def test_a_search_that_stored_no_ranges_gives_the_values_that_it_took():
    (file,) = STORES.glob("format-1/studies/*")
    written = json.loads(file.read_text()) | {"kind": "search", "searched": {}}
    searched = migrated_study(written, lambda _: False)["question"]["searched"]
    assert list(searched) == [written["field"]] and searched[written["field"]].startswith("0 or 1 or ")


def test_the_sample_of_format_2_opens_whole_and_its_command_trains_nothing(tmp_path, monkeypatch):
    store = copy_of("format-2", tmp_path)
    monkeypatch.chdir(shutil.copytree(STORES / "named", tmp_path / "inputs"))
    frames = load_store(store)
    assert (len(frames.runs), set(frames.runs["origin"])) == (12, {"grid", "optuna"})
    (name,) = optuna.get_all_study_names(storage := f"sqlite:///{store}/optuna.db")
    # dfr is outside the space of toggles, so these are vanilla and the proposal.
    assert len(optuna.load_study(study_name=name, storage=storage).trials) == 2
    (folder,) = store.glob("runs/*/model")
    found = load_model(folder).predict(pd.read_csv("animals.csv"))
    for file in folder.parent.glob("evaluations/*.jsonl"):
        stored = pd.read_json(file, lines=True)
        assert found["prediction"][stored["id"]].tolist() == stored["prediction"].tolist()
    options = {"data": "animals.csv", "model": "encoder", "variants": "vanilla,dfr", "seeds": "1,2"}
    options["set"] = {"multilayer": False, "heads": "one_layer", "epochs": 2, "batch_size": 4}
    done = study(**options, name="animals", folds=2, extra_trials=1, margin=20, keep_models="best", out=store)
    assert (done["trained"], done["reused"]) == (0, 12)


def test_verdicts_are_read_from_the_study_until_its_predictions_change(tmp_path, monkeypatch):
    done = pretend(plan_of(variants="full,vanilla", seeds="1,2", out=tmp_path))
    monkeypatch.setattr("analysis.statistics.verdicts.findings_by", lambda *_: [])
    assert len(load_store(tmp_path).verdicts) == len(done["verdicts"]) > 0
    shutil.rmtree(tmp_path / "runs" / done["runs"][0]["key"])
    assert load_store(tmp_path).verdicts.empty


@pytest.mark.slow
@pytest.mark.parametrize(("sample", "schema"), [("named/store", None), ("format-2", "of another version")])
def test_mlflows_database_from_elsewhere_is_set_aside_and_rebuilt(tmp_path, sample, schema):
    store = copy_of(sample, tmp_path)
    (database := store / "mlflow.db").write_bytes(gzip.decompress((store / "mlflow.db.gz").read_bytes()))
    if schema:
        with sqlite3.connect(database) as connection:
            connection.execute("update alembic_version set version_num = ?", [schema])
    written = database.read_bytes()
    run("sync", "--out", store)
    client, runs = mlflow_runs(store)
    assert {each.data.tags["debias_tune.key"] for each in runs["seed"]} >= set(load_store(store).runs["key"])
    assert client.list_artifacts(runs["seed"][0].info.run_id, "predictions")
    (earlier,) = store.glob("mlflow-earlier-*/mlflow.db")
    assert earlier.read_bytes() == written


def test_a_study_at_the_first_releases_default_seeds_keeps_them_and_its_own_differences():
    written = json.loads((STORES / "named" / "store" / "studies" / "animals.json").read_text())
    difference = {
        "value": 2.0,
        "seeds": 3,
        "folds": 1,
        "seed_variance": 4.0,
        "interaction": 0,
        "row_variance": 1,
    }
    written |= {"seeds": [42, 43, 44], "command": "debias-tune ablate --max-seeds 6", "looks": [3, 6]}
    migrated = migrated_study(written | {"own_figures": {"a": difference, "b": {"value": 1.0}}}, bool)
    question, figures = migrated["question"], migrated["verdicts"]["own_figures"]
    assert question["command"].endswith("--seeds 42,43,44") and question["asked"]["seeds"] == [42, 43, 44]
    assert question["max_seeds"] == 6 and figures["b"] == {"value": 1.0}
    assert TypeAdapter(list[Reading]).validate_python(figures["a"]) == [
        Reading(2.0, (SeedNoise(3, 1, 4, 0),), 1)
    ]
