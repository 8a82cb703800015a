"""A producer with no epochs, no torch and no model: the manual's own example, in whole studies."""

import re

import pytest

from analysis.report.page import write_report
from analysis.report.prose.citations import Citations
from analysis.report.prose.methods_paragraph import methods_paragraph
from tests.support import ROOT
from tests.tuner.as_a_user import in_process
from tests.tuner.without_ray import study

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
