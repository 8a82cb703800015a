"""What a study keeps, and what it says, once it is continued or merged into another store."""

import re

import pytest

from analysis.report.prose.conclusion import conclusion
from analysis.statistics.best_runs import ranked_runs
from tests.support import ROOT
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import Killed, plan_of, pretend
from tests.tuner.without_ray import study
from tuner.console.terminal import Terminal
from tuner.running.dry_run import dry_run
from tuner.store.merging import merge_stores
from tuner.store.outcome import Outcome
from tuner.store.results import OTHER_RUNS, results_of
from tuner.store.store import Store

pytestmark = pytest.mark.slow

PAIR = {"variants": "full,vanilla", "seeds": "1-3"}


def stored(root, name):
    return results_of(Outcome(Store(root), Store(root).study(name)))


def merged_over_other_runs(tmp_path, skill=lambda *_: 0.9, **options):
    """The study's results in a store that had trained the same keys to other predictions."""
    shared = {name: value for name, value in options.items() if name != "max_seeds"}
    pretend(plan_of(**shared, name="ours", out=tmp_path / "a"))
    pretend(plan_of(**options, name="theirs", out=tmp_path / "b"), skill)
    merge_stores(Store(tmp_path / "a"), Store(tmp_path / "b"))
    return stored(tmp_path / "a", "theirs")


def test_the_best_run_has_the_least_of_a_metric_where_less_is_better(tmp_path):
    results = merged_over_other_runs(tmp_path, **PAIR, metric="content_effect")
    ranked = ranked_runs(results)
    effects = ranked["key"].map(results.figures.set_index("key")["content_effect"])
    by_variant = effects.groupby(ranked["variant"], sort=False)
    assert by_variant.mean().is_monotonic_increasing and by_variant.is_monotonic_increasing.all()
    assert effects.nunique() > 1


def test_a_study_that_stopped_growing_on_other_runs_is_out_of_date(tmp_path):
    def far_apart(run, _):
        return 0.95 if run.point.variant == "full" else 0.5

    assert OTHER_RUNS in conclusion(merged_over_other_runs(tmp_path, far_apart, **PAIR, max_seeds=12))


def test_a_metric_that_needs_its_code_is_not_blamed_on_unfinished_seeds(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples")
    results = merged_over_other_runs(
        tmp_path, system="weighting:SYSTEM", seeds="1-3", metric="shortcut_gap", folds=2
    )
    assert "Only the study's command can compute shortcut gap" in " ".join(conclusion(results))


def test_a_study_that_was_merged_halfway_arrives_once_it_has_ended(tmp_path):
    ours, theirs = Store(tmp_path / "a"), Store(tmp_path / "b")
    options = PAIR | {"tune": {"epochs": [1, 2]}, "name": "s", "out": theirs.root}
    with pytest.raises(Killed):
        pretend(plan_of(**options), most=5)
    merge_stores(ours, theirs)
    pretend(plan_of(**options))
    assert len(stored(ours.root, merge_stores(ours, theirs).studies["s"]).scored()) == 6
    assert not merge_stores(ours, theirs).studies


@pytest.mark.parametrize("their_name", ["theirs", "ours"])
def test_a_merged_study_keeps_the_model_that_ours_lets_go_of(small, tmp_path, their_name):
    options = small | {"variants": "erm", "keep_models": "best", "set": {"learning_rate": 0.02}}
    probed = ranked_runs(study(**options | {"seeds": "1-6"})["results"])
    best, worst = (str(seed) for seed in probed["seed"].iloc[[0, -1]])
    ours, theirs = Store(tmp_path / "a"), Store(tmp_path / "b")
    key = study(**options | {"seeds": worst, "out": ours.root}, name="ours")["runs"][0]["key"]
    study(
        **options | {"seeds": worst, "out": theirs.root}, name=their_name, eval={"a": small["data"] / "a.csv"}
    )
    (arrived,) = merge_stores(ours, theirs).studies.values()
    study(name="ours", seeds=best, out=ours.root)
    assert ours.model(key) and {each.name for each in ours.studies() if key in each.models_kept} == {arrived}


def test_a_named_study_keeps_its_grown_seeds_under_a_margin_that_settles_it_sooner(tmp_path):
    def noisy(run, _):
        return 0.8 + (run.point.variant == "vanilla") * (run.seed % 3 - 1) * 0.06

    options = PAIR | {"folds": 2, "max_seeds": 9, "out": tmp_path}
    grown = pretend(plan_of(**options, name="s"), noisy)["runs"]
    assert len(pretend(plan_of(**options, margin=40), noisy)["runs"]) < len(grown)
    again = pretend(plan_of(name="s", margin=40, out=tmp_path), noisy)
    assert (len(again["runs"]), again["trained"], again["verdicts"][0]["verdict"]) == (
        len(grown),
        0,
        "equivalent",
    )


def test_a_grown_study_keeps_its_seeds_through_a_kill_and_costs_a_new_variants(tmp_path):
    def noisy(run, _):
        return 0.8 + (run.point.variant != "full") * (run.seed % 3 - 1) * 0.06

    def seeds(done):
        return {run["seed"] for run in done["runs"]}

    named = {"name": "s", "out": tmp_path}
    assert (
        len(seeds(pretend(plan_of(**PAIR, **named, folds=2, max_seeds=9, tune={"epochs": [1, 2]}), noisy)))
        == 9
    )
    estimate = dry_run(plan_of(**named, variants="no_focal"), Terminal()).summary.estimate
    # Two values at three seeds, and then six more seeds, in each of two folds.
    assert estimate.most.runs >= 2 * (2 * 3 + 6)
    with pytest.raises(Killed):
        pretend(plan_of(**named, margin=40, tune={"epochs": [3]}), noisy, most=2)
    assert len(seeds(pretend(plan_of(**named), noisy))) == 9


def test_every_round_says_why_its_runs_train_again(small, capsys):
    options = small | {"variants": "erm,balanced", "keep_models": "none", "set": {"learning_rate": 0.02}}
    study(**options | {"seeds": "1-3"}, tune={"epochs": [1, 2]})
    capsys.readouterr()
    # With one seed given, the first look's others come in a later round, once the values are chosen.
    done = study(**options, tune={"epochs": [1, 2]}, max_seeds=3, eval={"a": small["data"] / "a.csv"})
    counts = re.findall(r"(\d+) runs train once more", capsys.readouterr().err)
    assert (counts, done["trained"]) == (["4", "4"], 8)


def test_a_study_is_found_by_a_name_that_a_folder_has_too(small, tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "reviews").mkdir()
    study(**small, variants="erm", name="reviews")
    assert "truncation=True" in in_process(capsys, "export", "reviews", "exported").out


def test_a_report_never_removes_or_replaces_the_users_work(small, tmp_path, capsys):
    pretend(plan_of(**small, variants="erm", name="paper"))
    folder, report = tmp_path / "paper", ["report", "--out", small["out"], "--output"]
    in_process(capsys, *report, tmp_path)
    written = (folder / "paper.tex").read_text()
    own = [folder / name for name in ("tables/mine.tex", "figures/mine.pdf", "paper.tex")]
    for file in own:
        file.parent.mkdir(exist_ok=True)
        file.write_text("mine")
    for _ in range(2):
        assert "paper.new.tex" in in_process(capsys, *report, tmp_path).err
        assert [file.read_text() for file in own] == ["mine"] * 3
        assert [file.read_text() for file in folder.glob("*.new*")] == [written]
    own[2].unlink()
    in_process(capsys, *report, tmp_path)
    assert own[2].read_text() == written and not list(folder.glob("*.new*"))
    (folder / "tables" / "main.tex").write_text("old figures")
    in_process(capsys, *report, tmp_path)
    assert (
        (folder / "paper.tex").read_text() == written.replace("{tables/main}", "{tables/main.new}") != written
    )
    in_process(capsys, *report, tmp_path / "new")
    # As an interrupt leaves it.
    (tmp_path / "new" / "paper" / "index.html").unlink()
    in_process(capsys, *report, tmp_path / "new")
