"""A system's own metric may read probabilities, choose the epoch, and be judged without its code."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.tuner.without_ray import study
from tuner.api import load_store
from tuner.store.outcome import Outcome
from tuner.store.results import results_of
from tuner.store.store import Store

SYSTEM = """
from dataclasses import replace
from analysis import Metric
from search_spaces.classify import SYSTEM as CLASSIFY

def brier(counts):
    return 100 * counts.mean((counts.probabilities["positive"] - (counts.cells["label"] == "positive")) ** 2)

BRIER = Metric("brier", brier, lower_is_better=True, reads_probabilities=True, chooses_epoch=True)
SYSTEM = replace(CLASSIFY, name="calibrated", metrics=(BRIER,))
"""


def test_a_metric_of_probabilities_is_measured_and_judged_by_halves(small, tmp_path, monkeypatch):
    (tmp_path / "calibrated.py").write_text(SYSTEM)
    monkeypatch.chdir(tmp_path)
    options = small | {"system": "calibrated:SYSTEM", "seeds": "1-3", "out": tmp_path / "runs"}
    done = study(
        **options, variants="erm,balanced", metric="brier", set={"epochs": 3, "report_epoch": "best"}
    )
    run = done["runs"][0]
    lines = map(json.loads, Path(run["predictions"]["validation"]).read_text().splitlines())
    errors = [(line["probabilities"]["positive"] - (line["label"] == "positive")) ** 2 for line in lines]
    assert run["metrics"]["validation"]["brier"] == pytest.approx(100 * np.mean(errors))
    found = done["verdicts"][0]
    assert found["metric"] == "brier" and found["low"] < found["difference"] < found["high"]

    store = Store(options["out"])
    (stored,) = store.studies()
    without_code = results_of(Outcome(store, stored)).judged
    means = without_code.scored().groupby("variant")["brier"].mean()
    assert without_code.is_cross_fitted
    assert means["balanced"] - means["erm"] == pytest.approx(found["difference"])
    assert load_store(options["out"]).verdicts["low"][0] == found["low"]
