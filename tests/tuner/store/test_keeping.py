"""No wanted model and no finished run is lost, and whatever is damaged or retrained is told."""

import json
import os
import shutil
import stat
import tempfile
from contextlib import suppress
from pathlib import Path
from unittest import mock

import pandas as pd
import pytest
import torch
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule, run_state_machine_as_test

from analysis.report.prose.conclusion import conclusion
from analysis.report.tables.metrics import summary_table
from search_spaces.config import BERT_TINY
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import Killed, plan_of
from tests.tuner.without_ray import study
from trainables import files
from tuner.api import run_study
from tuner.store.store import Store

RATES = {"field": "learning_rate", "values": "1e-9,1e-3,1e-8", "set": {"epochs": 4, "batch_size": 8}}


@pytest.fixture
def learning(small, tmp_path):
    """It validates on its training rows, so that a run that learns is surely the best."""
    for name in ("train", "validation"):
        shutil.copy(small["data"] / "train.csv", tmp_path / f"{name}.csv")
    shutil.copy(small["data"] / "a.csv", tmp_path)
    return small | {"model": BERT_TINY, "data": tmp_path}


def kept(small):
    return {folder.parent.name for folder in small["out"].glob("runs/*/model")}


@pytest.mark.slow
def test_a_resumed_sweep_spares_a_model_that_another_study_asked_for(learning):
    with pytest.raises(Killed):
        study("sweep", **learning, **RATES, keep_models="best", killed_after=1)
    wanted = study("sweep", **learning, **RATES | {"values": "1e-9"}, keep_models="all")
    assert wanted["trained"] == 0
    runs = study("sweep", **learning, **RATES, keep_models="best")["runs"]
    best = max(runs, key=lambda run: (run["metrics"]["validation"]["accuracy"], run["key"]))
    assert kept(learning) == {wanted["runs"][0]["key"], best["key"]} and len(kept(learning)) == 2


@pytest.mark.slow
def test_each_study_keeps_its_best_and_a_best_run_with_none_is_named(learning):
    sweep = learning | RATES | {"values": "1e-9,5", "keep_models": "best"}
    study("sweep", **sweep)
    (earlier,) = kept(learning)
    plan = plan_of("sweep", **sweep, extra_trials=1)
    plan.store.add_proposals(*plan.searches.values(), [{"learning_rate": 1e-3}])
    proposed = study("sweep", **sweep, extra_trials=1)["runs"][-1]
    assert proposed["origin"] == "optuna" and kept(learning) == {earlier, proposed["key"]}
    other = learning | {"out": learning["out"] / "other"}
    study("sweep", **other, **RATES | {"values": "1e-3"}, keep_models="none")
    said = " ".join(
        conclusion(study("sweep", **other, **RATES | {"values": "1e-3,1e-9"}, keep_models="best")["results"])
    )
    assert "The best kept model, learning_rate=1e-09 at seed 1," in said and "--keep-models all" in said


@pytest.mark.slow
def test_a_beaten_model_stays_until_it_has_been_scored(learning):
    sweep = learning | RATES | {"name": "a", "keep_models": "best"}
    study("sweep", **sweep | {"values": "1e-9"})
    grown = study("sweep", **sweep | {"values": "1e-3"}, eval={"a": learning["data"] / "a.csv"})
    assert (grown["trained"], grown["failed"], kept(learning)) == (1, 0, {grown["runs"][1]["key"]})


@pytest.mark.slow
def test_no_order_of_studies_and_kills_loses_a_run_or_a_wanted_model(small_data):
    class Project(RuleBasedStateMachine):
        def __init__(self):
            super().__init__()
            self.store, self.figures, self.for_good, self.as_best = (
                Store(Path(tempfile.mkdtemp())),
                {},
                set(),
                {},
            )

        @rule(
            variants=st.sets(st.sampled_from(["erm", "balanced", "dfr", "jtt"]), min_size=1, max_size=3),
            keep=st.sampled_from(["all", "best", "best", "none"]),
            sets=st.sets(st.sampled_from("ab")),
            killed_after=st.sampled_from([None, None, 0, 1, 2]),
        )
        def run_a_study(self, variants, keep, sets, killed_after):
            options = small_data | {"variants": sorted(variants), "keep_models": keep, "out": self.store.root}
            options |= {"eval": {name: small_data["data"] / f"{name}.csv" for name in sorted(sets)}}
            plan = plan_of(**options).load()
            self.as_best.pop(plan.name, None)
            with suppress(Killed):
                runs = study(**options, killed_after=killed_after)["runs"]
                assert {run["status"] for run in runs} == {"done"}
                assert keep != "all" or all(run["model"] for run in runs)
                if keep == "best" and (have := [run for run in runs if run["model"]]):
                    self.as_best[plan.name] = max(
                        (r["metrics"]["validation"]["accuracy"], r["key"]) for r in have
                    )[1]
            if keep == "all":
                self.for_good |= {
                    key
                    for point in self.store.study(plan.name).points
                    for key in point.keys
                    if self.store.model(key)
                }

        @invariant()
        def nothing_is_lost(self):
            assert all(map(self.store.model, [*self.for_good, *self.as_best.values()]))
            assert all(
                self.store.record(key) and self.store.metrics(key, rows) == seen
                for (key, rows), seen in self.figures.items()
            )
            for key in self.store.run_keys():
                scored = [rows for rows in self.store.evaluated_on(key) if self.store.rows(rows) is not None]
                self.figures |= {(key, rows): self.store.metrics(key, rows) for rows in scored}

        def teardown(self):
            shutil.rmtree(self.store.root)

    run_state_machine_as_test(Project, settings=settings(max_examples=25, stateful_step_count=8))


@pytest.mark.parametrize("changed", ["model/model.safetensors", "train.csv"])
def test_a_file_with_its_old_size_and_time_is_seen_to_have_changed(
    small, tmp_path, monkeypatch, capsys, changed
):
    folder = shutil.copytree(small["data"], tmp_path / "copy")
    options, file = small | {"data": folder, "model": folder / "model", "variants": "erm"}, folder / changed
    monkeypatch.setattr(files, "HASHED_UP_TO_BYTES", 0)
    monkeypatch.setattr(files, "SECONDS_OF_A_TICK", 0)
    study(**options)
    with monkeypatch.context() as patch:
        patch.setattr(
            "hashlib.file_digest",
            lambda opened, kind, read=files.hashlib.file_digest: (
                pytest.fail("read") if "copy" in opened.name else read(opened, kind)
            ),
        )
        assert study(**options)["trained"] == 0
    before, content = file.stat(), file.read_bytes()
    file.write_bytes(
        content.replace(b"film", b"mule") if changed == "train.csv" else content[:-4] + b"\0\0\x80?"
    )
    os.utime(file, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert study(**options)["trained"] == 1
    assert (
        "the training rows differ" if changed == "train.csv" else "the files of the model"
    ) in capsys.readouterr().err


def test_a_damaged_cache_or_a_checkpoint_that_does_not_fit_costs_time_only(small, tmp_path, capsys):
    right = study(**small | {"out": tmp_path / "clean"}, variants="erm")["runs"][0]
    with pytest.raises(Killed):
        study(**small, variants="erm", killed_after=0)
    for file in [
        *small["out"].glob("cache/prepared/*/tokens.arrow"),
        *small["out"].glob("cache/fingerprints/*"),
    ]:
        content = file.read_bytes()
        file.write_bytes(content.replace(b"48", b"47") + b"x" * (b"48" not in content))
    (small["out"] / "staging" / "checkpoints").mkdir(parents=True)
    torch.save(
        {"stepper": {"done": 1, "parts": 1, "model": {}}},
        small["out"] / "staging" / "checkpoints" / f"{right['key']}.pt",
    )
    assert study(**small, variants="erm")["runs"][0]["metrics"] == right["metrics"]
    said = capsys.readouterr().err
    assert (
        "are prepared again" in said and "is made again" in said and "its checkpoint cannot be used" in said
    )


def test_another_runs_checkpoint_is_not_resumed(small, capsys):
    with (
        mock.patch("trainables.worker.staging.Staging.delete"),
        mock.patch("trainables.worker.checkpoints.MOST_SHARE_OF_THE_TIME", 1e6),
    ):
        study(**small, variants="erm")
    (checkpoint,) = small["out"].glob("staging/checkpoints/*")
    other = small | {"variants": "erm", "seeds": "2"}
    checkpoint.rename(checkpoint.with_stem(run_study(**other, dry_run=True).summary["runs"][0]["key"]))
    study(**other)
    assert "it is another run's" in capsys.readouterr().err


def test_the_plan_says_why_a_run_trains_again_and_a_changed_figure_is_told(small, capsys):
    (first,) = study(**small, variants="erm", keep_models="none")["runs"]
    summary = Path(first["predictions"]["validation"]).with_suffix(".json")
    stored = json.loads(summary.read_text())
    summary.write_text(json.dumps(stored | {"metrics": stored["metrics"] | {"accuracy": 1.0}}))
    study(**small, variants="erm", eval={"a": small["data"] / "a.csv"})
    said = capsys.readouterr().err
    assert "no model was kept, and scoring a needs one" in said and "on validation, accuracy was 1.00" in said


def test_only_a_study_that_ran_before_is_told_that_its_runs_train_once_more(small, tmp_path, capsys):
    options = small | {"data": shutil.copy(small["data"] / "train.csv", tmp_path), "variants": "erm"}
    study(**options)
    study(**options, set={"epochs": 1})
    assert "once more" not in capsys.readouterr().err
    pd.read_csv(options["data"])[:40].to_csv(options["data"], index=False)
    study(**options, failing=lambda job: True)
    assert "1 run trains once more: the training rows differ" in capsys.readouterr().err
    assert study(**options)["trained"] == 1 and "once more" not in capsys.readouterr().err


def test_a_table_says_that_its_runs_come_from_unlike_machines(small):
    done = study(**small, variants="erm,balanced")
    assert "different" not in " ".join(summary_table(done["results"], "validation").notes)
    file = small["out"] / "runs" / done["runs"][0]["key"] / "record.json"
    record = json.loads(file.read_text())
    record["environment"] |= {"device": "NVIDIA A100", "compute_type": "torch.bfloat16", "torch": "2.11"}
    record["environment"]["encoder_path"] = "plain"
    file.write_text(json.dumps(record))
    note = summary_table(study(**small, variants="erm,balanced")["results"], "validation").notes[-1]
    assert all(part in note for part in ("NVIDIA A100: 1", "bfloat16: 1", "2.11: 1", "plain: 1"))


def test_zero_has_one_key(tmp_path):
    plans = [plan_of(variants="full", set={"adversary_lambda": zero}, out=tmp_path) for zero in ("-0.0", 0)]
    assert plans[0].load().name == plans[1].load().name


def test_an_option_given_twice_names_what_it_dropped(tmp_path, capsys):
    said = in_process(
        capsys,
        "ablate",
        "--variants",
        "vanilla",
        "--data",
        "a.csv",
        "--data",
        "generated",
        "--dry-run",
        "--out",
        tmp_path,
    ).err
    assert "--data is given more than once. 'generated' is used, and 'a.csv' dropped." in said


def test_a_report_goes_to_another_folder_and_leaves_the_store_alone(small, tmp_path, capsys):
    name = study(**small, variants="erm")["study"]
    before = {file: file.stat().st_mtime_ns for file in [small["out"], *small["out"].rglob("*")]}
    page = in_process(capsys, "report", "--out", small["out"], "--output", tmp_path / "here").out.strip()
    assert Path(page) == tmp_path / "here" / name / "index.html" and stat.S_ISREG(Path(page).stat().st_mode)
    assert before == {file: file.stat().st_mtime_ns for file in [small["out"], *small["out"].rglob("*")]}
