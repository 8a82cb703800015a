"""A producer with no epochs, no torch and no model: the manual's own example, in whole studies."""

import re

import numpy as np
import pytest
import torch

from analysis.report.page import write_report
from analysis.report.prose.citations import Citations
from analysis.report.prose.methods_paragraph import methods_paragraph
from tests.support import MLACI, ROOT
from tests.tuner.as_a_user import in_process
from tests.tuner.without_ray import study
from trainables.producers.in_memory import InMemory
from trainables.producers.producer import producer_of
from trainables.worker.epoch_file import EPOCHS, read_epochs, write_epochs

SYSTEM = """
from dataclasses import replace

from search_spaces import baselines, classify


class Config(classify.ClassifyConfig, baselines.config_with(*baselines.METHODS, "majority:Majority")):
    methods = {**classify.ClassifyConfig.methods, "majority": Majority}


VARIANTS = {"erm": {}, "majority": {"method": "majority"}}
SYSTEM = replace(classify.SYSTEM, config=Config, variants=VARIANTS, groups={})
"""


@pytest.fixture
def options(small, tmp_path, monkeypatch):
    example = re.search(r"```python\n(.*?)```", (ROOT / "docs" / "adding-a-method.md").read_text(), re.S)[1]
    (tmp_path / "majority.py").write_text(example + SYSTEM)
    monkeypatch.syspath_prepend(tmp_path)
    return small | {"system": "majority:SYSTEM", "seeds": "1,2", "name": "a"}


@pytest.mark.parametrize("variants", ["erm,majority", "majority"])
def test_it_is_a_row_of_the_report_and_offers_no_model(options, tmp_path, capsys, variants):
    done = study(
        **options, variants=variants, tune={"learning_rate": [0.001, 0.01]} if "," in variants else {}
    )
    ours = [run for run in done["runs"] if run["variant"] == "majority"]
    assert [(run["status"], run["best_epoch"], run["model"]) for run in ours] == [("done", None, None)] * 2
    # Two thirds of the training rows are positive, and 16 of the 40 validation rows.
    assert ours[0]["metrics"]["validation"]["accuracy"] == 40
    assert not done["results"].caveats and write_report(done["results"], tmp_path / "report").is_file()
    said = methods_paragraph(done["results"], Citations())
    assert "For majority, every row was given" in said and ("fine-tuned" in said) == ("," in variants)
    refusal = in_process(
        capsys, "export", "a:majority", tmp_path / "model", "--out", options["out"], status=2
    )
    assert "leaves no model" in refusal.err


def test_a_resumed_run_has_each_epochs_predictions(syllogisms, bert_tiny, tmp_path):
    config = MLACI.resolve({"epochs": 3, "augmentation": False})
    held = InMemory(MLACI, syllogisms.train[:16], syllogisms.train[16:32], bert_tiny, tmp_path)
    stopped, resumed = (producer_of(held.materials(config, 1)) for _ in range(2))
    stopped.loop.advance(float("inf"))
    torch.save(stopped.state_dict(), tmp_path / "state")
    resumed.load_state_dict(torch.load(tmp_path / "state", weights_only=True))
    write_epochs(tmp_path / EPOCHS, resumed.finish().epochs)
    stored, unbroken = read_epochs(tmp_path / EPOCHS, np.arange(16), 2), stopped.finish().epochs
    assert [epoch.labels.tolist() for epoch in stored] == [epoch.labels.tolist() for epoch in unbroken]
    shares = [[list(epoch.probabilities.values()) for epoch in each] for each in (stored, unbroken)]
    assert len(stored) == 3 and np.allclose(*shares)
