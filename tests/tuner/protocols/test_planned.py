"""`--planned` spends the whole error rate on one look, so it takes seeds that nobody has seen."""

import pytest

from analysis.report.prose.conclusion import conclusion
from search_spaces import InputError
from tests.support import MLACI, generated
from tests.tuner.pretend import Killed, plan_of, pretend
from tuner.api import load_store, run_study

TWO = {"variants": "full,no_focal", "seeds": "1-3"}


@pytest.fixture(autouse=True)
def in_a_fresh_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_plan_narrows_the_interval_and_may_be_run_again():
    planned = [pretend(plan_of(**TWO, planned=True)) for _ in range(2)]
    ours, usual = planned[0]["verdicts"][0], pretend(plan_of(**TWO))["verdicts"][0]
    assert usual["low"] < ours["low"] < ours["high"] < usual["high"]
    assert planned[1]["verdicts"] == planned[0]["verdicts"] and planned[1]["trained"] == 0
    assert pretend(plan_of(**TWO, planned=True))["trained"] == 0


def test_a_stopped_plan_has_no_verdict_until_it_is_resumed():
    with pytest.raises(Killed):
        pretend(plan_of(**TWO, planned=True), most=5)
    assert set(load_store().verdicts["verdict"]) == {"no verdict"}
    assert pretend(plan_of(**TWO, planned=True))["verdicts"][0]["difference"] is not None


def test_a_comparison_that_was_in_the_store_is_refused_with_fresh_seeds():
    pretend(plan_of(variants="full,no_focal", seeds="3,4"))
    with pytest.raises(InputError, match="--seeds 5-7"):
        pretend(plan_of(**TWO, planned=True))
    with pytest.raises(InputError, match="--seeds 5-7"):
        run_study(**TWO, planned=True, dry_run=True)
    assert pretend(plan_of(**TWO | {"seeds": "5-7"}, planned=True))["trained"] == 6


def test_a_stored_reference_alone_is_no_look():
    pretend(plan_of(variants="full", seeds="1-3"))
    assert pretend(plan_of(**TWO, planned=True))["trained"] == 3


@pytest.mark.parametrize(
    "change",
    [{"seeds": "1-4"}, {"seeds": "1,2"}, {"variants": "full,no_focal"}, {"reference": "vanilla"}],
)
def test_a_plan_is_not_reshaped_after_its_look(change):
    plan = {"variants": "full,no_focal,vanilla", "seeds": "1-3", "planned": True}
    pretend(plan_of(**plan))
    with pytest.raises(InputError, match="fresh seeds"):
        pretend(plan_of(**plan | change))


def test_a_named_plan_gains_variants_but_no_seeds():
    pretend(plan_of(name="a", **TWO, planned=True))
    assert pretend(plan_of(name="a", variants="vanilla"))["results"].study.question.planned
    with pytest.raises(InputError, match="cannot gain seeds"):
        pretend(plan_of(name="a", seeds="4"))
    with pytest.raises(InputError, match="no --max-seeds"):
        plan_of(name="a", max_seeds=9)


def test_a_run_that_reports_another_epoch_has_been_seen():
    pretend(plan_of(**TWO))
    with pytest.raises(InputError, match="fresh seeds"):
        pretend(plan_of(**TWO, planned=True, metric="macro_f1"))


def test_the_next_plan_has_seeds_that_the_whole_store_lacks():
    pretend(plan_of(**TWO | {"seeds": "4-6"}, folds=2))
    planned = pretend(
        plan_of(**TWO, folds=2, planned=True),
        lambda run, _: 0.6 + (run.seed % 2 == run.config.focal_loss) / 3,
    )
    assert any("--seeds 7-" in line for line in conclusion(planned["results"]))


def test_a_plan_that_could_have_no_verdict_may_gain_a_set(tmp_path):
    generated(MLACI).train[:40].to_csv(tmp_path / "extra.csv")
    plan = TWO | {"planned": True, "tune": {"epochs": "1,2"}}
    pretend(plan_of(**plan))
    assert pretend(plan_of(**plan, eval={"extra": tmp_path / "extra.csv"}))["verdicts"][0]["low"] is not None
