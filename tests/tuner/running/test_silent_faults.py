"""Studies that once ended well with a wrong answer."""

import json
import textwrap

import pandas as pd
import pytest

from analysis.report.prose.conclusion import conclusion
from analysis.report.render.table import is_best
from analysis.report.tables.main import main_table
from search_spaces import InputError
from tests.support import CLASSIFY
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import plan_of, pretend
from tests.tuner.without_ray import study
from trainables.data.request import DataRequest
from tuner.execution.private_ray import _gpus_to_count

# Enough to learn the classes' shares.
STEADY = {"learning_rate": 0.003, "epochs": 10}
OWN_LOSS = """
    from dataclasses import replace
    from search_spaces.classify import SYSTEM as CLASSIFY
    from trainables.classifier import Classifier

    class Contrary(Classifier):
        def loss(self, output, batch):
            return -super().loss(output, batch)

    SYSTEM = replace(CLASSIFY, name="contrary", classifier=Contrary)
    WITH_VARIANT = replace(SYSTEM, variants={**SYSTEM.variants, "mine": {"method": None}})
"""


def test_an_authors_loss_is_used_or_the_study_is_refused(small, tmp_path, monkeypatch):
    (tmp_path / "contrary.py").write_text(textwrap.dedent(OWN_LOSS))
    monkeypatch.syspath_prepend(tmp_path)
    with pytest.raises(InputError, match=r"No run of this study would use Contrary\.loss"):
        study(**small | {"system": "contrary:SYSTEM"}, variants="erm")
    done = study(**small | {"system": "contrary:WITH_VARIANT"}, variants="erm,mine", set=STEADY)
    usual, own = (pd.read_json(run["predictions"]["validation"], lines=True) for run in done["runs"])
    assert set(usual["prediction"]) == {"positive"} and set(own["prediction"]) == {"negative"}


def test_variants_that_agree_in_every_prediction_are_called_that_and_get_no_advice(small):
    done = pretend(plan_of(**small | {"seeds": "1-3"}, variants="erm,balanced", margin=20), lambda *_: 1)
    assert [(each["verdict"], each["max_seeds"]) for each in done["verdicts"]] == [("same predictions", None)]
    said = " ".join(conclusion(done["results"]))
    assert "balanced makes the same predictions as erm" in said and "--max-seeds" not in said


def test_a_predictor_of_one_class_is_never_in_bold(small, tmp_path):
    rows = pd.read_csv(small["data"] / "a.csv")
    rows[rows["label"] == "positive"].to_csv(tmp_path / "positive.csv", index=False)
    options = {"variants": "erm,balanced", "eval": {"positive": tmp_path / "positive.csv"}}
    results = study(**small, **options, set=STEADY)["results"]
    assert results.scored("positive").set_index("variant")["accuracy"]["erm"] == 100
    assert not any(map(is_best, main_table(results).rows[0]))


def test_under_the_worst_group_that_metric_chooses_the_epoch(small):
    for settings, epoch in (({}, "best"), ({"report_epoch": "last"}, "last")):
        plan = plan_of(**small, metric="worst_group_accuracy", set=settings)
        assert {point.config.report_epoch for point in plan.points} == {epoch}
    assert {point.config.report_epoch for point in plan_of(**small).points} == {"last"}


def test_a_row_with_no_group_counts_in_accuracy_and_is_never_the_worst_group(tmp_path, capsys):
    rows = pd.DataFrame({"label": list("abab"), "prediction": list("abba"), "group": ["x", "x", "", ""]})
    rows.rename_axis("id").to_csv(file := tmp_path / "a.csv")
    scored = json.loads(in_process(capsys, "score", file, file, "--json").out)
    assert (scored["accuracy"], scored["worst_group_accuracy"]) == (50, 100)


def test_classify_judges_a_two_way_set(small, pairs, tmp_path):
    rows = pairs.train[:90].drop(columns=["condition", "id"])
    rows.to_csv(tmp_path / "train.csv", index=False)
    two_way = rows.assign(label=rows["label"].where(rows["label"] == "entailment", "non-entailment"))
    two_way.to_csv(tmp_path / "hans.csv", index=False)
    sets = {"hans": tmp_path / "hans.csv", "all": tmp_path / "train.csv"}
    with pytest.raises(InputError, match=r"'hans:non-entailment=contradiction\|neutral'"):
        DataRequest.of(CLASSIFY, str(tmp_path / "train.csv"), eval=sets).read()
    options = {"eval": sets, "label": {"hans:non-entailment": "neutral|contradiction"}, "variants": "erm"}
    (run,) = study(**small | {"data": tmp_path / "train.csv"}, **options, set={"learning_rate": 0.02})["runs"]
    predicted = pd.read_json(run["predictions"]["all"], lines=True)["prediction"]
    right = (predicted == "entailment") == (rows["label"] == "entailment")
    assert (predicted != "entailment").any()
    assert run["metrics"]["hans"]["accuracy"] == pytest.approx(100 * right.mean())


@pytest.mark.parametrize(("maker", "gpus"), [("Apple", 0), ("Intel", 0), ("Nvidia", None)])
def test_a_private_ray_counts_only_the_gpus_that_torch_can_use(monkeypatch, maker, gpus):
    from ray._private import accelerators

    manager = getattr(accelerators, f"{maker}GPUAcceleratorManager")
    monkeypatch.setattr(accelerators, "get_accelerator_manager_for_resource", lambda _: manager)
    assert _gpus_to_count() == gpus
