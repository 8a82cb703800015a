"""What a finished study prints by default."""

import re
from pathlib import Path

import pytest

from analysis.report.prose.next_steps import settling
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import plan_of, pretend
from tests.tuner.without_ray import study
from tuner.console.results import show_conclusion, show_failures, show_results
from tuner.console.terminal import Terminal
from tuner.store.outcome import Outcome
from tuner.store.store import Store


def printed(results, capsys, monkeypatch, **how):
    monkeypatch.setenv("COLUMNS", "80")
    capsys.readouterr()
    for show in (show_results, show_conclusion):
        show(results, Terminal(**how))
    return capsys.readouterr().out.splitlines()


@pytest.mark.parametrize("kind", ["ablate", "sweep"])
def test_eight_variants_are_one_table_and_a_conclusion_within_a_screen(tmp_path, capsys, monkeypatch, kind):
    def skill(run, _):
        return 0.95 if run.config.adversary_lambda == 0 else 0.7

    results = pretend(plan_of(kind, out=tmp_path), skill)["results"]
    lines = printed(results, capsys, monkeypatch)
    # Three more say where the report is. A command to paste is never wrapped.
    assert len(lines) <= 37 and max(len(line) for line in lines if "debias-tune" not in line) <= 80
    assert sum("───" in line for line in lines) == 1 and sum("debias-tune" in line for line in lines) == 1
    figures = results.scored().groupby("variant")[["accuracy", "content_effect"]].mean()
    best = figures["accuracy"].idxmax()
    accuracy, effect = figures.loc[best]
    assert any(re.fullmatch(rf"{best} +{accuracy:.1f} +{effect:.1f} +\+\d.* better", line) for line in lines)
    assert len(printed(results, capsys, monkeypatch, is_verbose=True)) > 2 * len(lines)


def test_a_failed_run_is_one_line_with_the_path_of_its_traceback(small, capsys):
    done = study(**small, variants="erm", failing=lambda job: True)
    store = Store(small["out"])
    capsys.readouterr()
    show_failures(Outcome(store, store.study(done["study"])), Terminal())
    (line,) = capsys.readouterr().out.splitlines()
    assert (
        Path(re.fullmatch(r"Failed: erm.*it broke \(log: (.*)\)", line)[1])
        .read_text()
        .startswith("Traceback")
    )


def test_an_unknown_name_alone_starts_no_study(tmp_path, capsys):
    assert (
        "no study 'flims'"
        in in_process(capsys, "ablate", "--name", "flims", "--out", tmp_path / "runs", status=2).err
    )
    assert not (tmp_path / "runs").exists()
    in_process(
        capsys, "ablate", "--name", "flims", "--system", "mlaci", "--out", tmp_path / "runs", "--dry-run"
    )


@pytest.fixture
def open_baselines(tmp_path):
    """Eight variants that three seeds and a small group leave open."""
    options = {"system": "classify", "variants": "baselines,focal", "seeds": "1-3", "name": "films"}
    options |= {"metric": "worst_group_accuracy", "group": {"film": "words:thriller"}}
    return pretend(plan_of(out=tmp_path, **options))["results"]


def test_the_notes_of_a_study_of_groups_fit_the_screen_too(open_baselines, capsys, monkeypatch):
    lines = printed(open_baselines, capsys, monkeypatch)
    assert len(lines) <= 37 and "The worst group is each seed's" in " ".join(lines)


def test_the_next_step_adds_folds_and_enough_seeds_and_counts_their_runs(open_baselines):
    cost, command = settling(open_baselines)
    assert "--folds 5" in command and "--seeds 1-5" in command and "--name films-folds" in command
    assert f"up to {8 * 5 * 5} runs" in cost


def test_a_variant_shows_its_own_settings_and_no_other_methods(open_baselines):
    settings = {point.variant: point.settings for point in open_baselines.study.points}
    assert settings["jtt"]["jtt_repeats"] == 7 and "epochs" in settings["erm"]
    assert not {"jtt_repeats", "shallow_rows"} & {*settings["erm"], *settings["balanced"]}
