"""What each protocol asks for. `test_whole_studies.py` and `test_answers.py` have them with real training."""

import json
from collections import Counter

import pytest

from analysis.report.page import write_report
from analysis.report.tables.tuning import tuning_table
from search_spaces import Range
from tests.tuner.as_a_user import in_process
from tests.tuner.pretend import Killed, plan_of, pretend
from tuner.api import load_store, run_study
from tuner.protocols import protocol_of
from tuner.protocols.progress import Progress
from tuner.protocols.proposals import Tried, propose

pytestmark = pytest.mark.slow

TWO = {"variants": "full,no_focal", "seeds": "1,2"}
PROTOCOLS = {
    "fixed": ("ablate", TWO),
    "optuna": ("sweep", {"values": "0,1", "seeds": "1,2", "extra_trials": 2}),
    "folds": ("ablate", TWO | {"folds": 2}),
    "tuning": ("ablate", TWO | {"tune": {"epochs": "1,2"}}),
    "growing": ("ablate", TWO | {"max_seeds": 5}),
    "all": (
        "sweep",
        {
            "values": "0,1",
            "seeds": "1,2",
            "extra_trials": 1,
            "folds": 2,
            "tune": {"epochs": "1,2"},
            "max_seeds": 3,
        },
    ),
}


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def files(folder):
    return {file: file.stat().st_mtime_ns for file in folder.rglob("*")}


def on_accuracy(summary, evaluation):
    return {
        v["variant"]: v
        for v in summary["verdicts"]
        if (v["metric"], v["evaluation"]) == ("accuracy", evaluation)
    }


def seeds_of(summary):
    return Counter(variant for variant, _ in {(run["variant"], run["seed"]) for run in summary["runs"]})


@pytest.mark.parametrize(("kind", "options"), PROTOCOLS.values(), ids=PROTOCOLS)
def test_the_contract_of_every_protocol(tmp_path, kind, options):
    """Asking writes nothing; it ends; a killed study ends as an unbroken one; a dry run bounds its cost."""
    options = options | {"set": {"max_train_examples": 8}}
    plan = plan_of(kind, **options)
    first = protocol_of(plan).ask(plan.points, Progress(plan, lambda: 2))
    cost = run_study(kind, dry_run=True, **options).summary["estimate"]
    assert first.runs and files(tmp_path) == {}

    unbroken = pretend(plan, capacity=2)
    assert cost["least"]["runs"] == len(unbroken["rounds"][0]) <= unbroken["trained"] <= cost["most"]["runs"]
    before, again = files(tmp_path), plan_of(kind, **options).load()
    last = protocol_of(again).ask(again.points, Progress(again, lambda: 2))
    assert files(tmp_path) == before and not last.proposals and not last.possible
    assert {again.keys.of_run(run) for run in last.runs} == {run["key"] for run in unbroken["runs"]}

    for most in (1, unbroken["trained"] - 2):
        with pytest.raises(Killed):
            pretend(plan_of(kind, **options, out="killed"), most=most, capacity=2)
    resumed = pretend(plan_of(kind, **options, out="killed"), capacity=2)
    assert resumed["trained"] == 1 and resumed["verdicts"] == unbroken["verdicts"]
    assert [(run["key"], run["chosen"]) for run in resumed["runs"]] == [
        (run["key"], run["chosen"]) for run in unbroken["runs"]
    ]


def test_a_seeds_held_out_figure_is_of_its_folds_together_and_other_sets_are_their_mean(tmp_path, syllogisms):
    syllogisms.train[:80].drop(columns="condition").to_csv("extra.csv", index=False)
    summary = pretend(plan_of(**TWO, folds=3, eval={"extra": "extra.csv"}))
    assert [run["fold"] for run in summary["runs"]] == [0, 1, 2] * 4
    assert len({run.stream_seed for run in summary["rounds"][0]}) == 2 * 3
    assert list(dict.fromkeys(v["evaluation"] for v in summary["verdicts"])) == [
        "held_out",
        "extra",
        "validation",
    ]
    predictions = load_store().predictions.query(
        "evaluation == 'held_out' and variant == 'full' and seed == 1"
    )
    assert sorted(predictions["id"]) == list(range(960))
    right = 100 * (predictions["label"] == predictions["prediction"]).groupby(predictions["condition"]).mean()
    effect = (
        sum(abs(right[a] - right[b]) for a, b in (("pv", "iv"), ("pi", "ii"), ("pv", "pi"), ("iv", "ii"))) / 4
    )
    assert summary["results"].scored()["content_effect"][0] == pytest.approx(effect)
    on_extra = [run["metrics"]["extra"]["content_effect"] for run in summary["runs"][:3]]
    assert summary["results"].scored("extra")["content_effect"][0] == pytest.approx(sum(on_extra) / 3)


def test_seeds_go_only_to_open_verdicts_and_their_reference():
    skills = {"full": 0.7, "vanilla": 0.4, "no_focal": 0.7, "word_matching": 0.7}
    summary = pretend(
        plan_of(variants=list(skills), seeds="7,3,5", folds=3, max_seeds=9),
        lambda run, _: skills[run.point.variant],
    )
    seeds, found = seeds_of(summary), on_accuracy(summary, "held_out")
    assert seeds["vanilla"] == 3 < seeds["no_focal"] == seeds["full"] == seeds["word_matching"]
    assert {run.seed for run in summary["rounds"][1]} == {8, 9, 10}
    assert {name: (v["verdict"], v["seeds"]) for name, v in found.items()} == {
        "vanilla": ("worse", 3),
        "no_focal": ("not distinguishable", seeds["full"]),
        "word_matching": ("same run", seeds["full"]),
    }


def test_the_cap_on_seeds_changes_no_interval():
    fixed, growing = (
        on_accuracy(
            pretend(plan_of(**TWO, folds=3, **more), lambda run, _: 0.9 if run.config.focal_loss else 0.3),
            "held_out",
        )["no_focal"]
        for more in ({}, {"max_seeds": 12})
    )
    assert growing == fixed


def test_a_margin_settles_variants_that_do_not_differ():
    found = on_accuracy(pretend(plan_of(**TWO, folds=2, max_seeds=20, margin=5)), "held_out")["no_focal"]
    assert found["verdict"] == "equivalent" and -5 < found["low"] < found["high"] < 5 and found["seeds"] < 20


def test_growing_stops_where_the_rows_are_too_few_and_says_what_would_help():
    summary = pretend(
        plan_of(**TWO, max_seeds=30), lambda run, _: 1.0 if run.point.variant == "full" else 0.995
    )
    assert summary["trained"] == 4 and "--folds" in on_accuracy(summary, "validation")["no_focal"]["advice"]


def test_a_finished_study_gives_the_rows_as_the_reason_for_each_comparison_that_it_stopped_open():
    skills = {"full": 0.97, "vanilla": 0.85, "no_focal": 0.97, "no_multilayer": 0.98, "no_adversarial": 0.9}
    summary = pretend(plan_of(variants=list(skills), max_seeds=12), lambda run, _: skills[run.point.variant])
    found = on_accuracy(summary, "validation")
    stopped = [v for v in found.values() if v["verdict"] == "not distinguishable" and v["seeds"] < 12]
    assert stopped and all("--folds" in v["advice"] and v["max_seeds"] is None for v in stopped)
    assert seeds_of(summary)["full"] == max(v["seeds"] for v in found.values())


def test_a_factorials_cells_grow_while_a_main_effect_is_open():
    summary = pretend(
        plan_of(factorial="focal_loss,oversampling", folds=3, max_seeds=6),
        lambda run, _: 0.9 if run.config.focal_loss else 0.5,
    )
    assert list(seeds_of(summary).values()) == [6] * 4
    assert [effect["seeds"] for effect in summary["effects"][:3]] == [6] * 3


@pytest.mark.parametrize("cap", [{}, {"max_seeds": 3}])
def test_seeds_that_a_cap_would_not_add_are_advised_as_seeds_and_that_advice_adds_them(cap):
    def findings(**options):
        plan = plan_of(factorial="focal_loss,oversampling", folds=2, **options)
        summary = pretend(plan, lambda run, _: 0.7 + 0.05 * run.config.focal_loss * (run.seed % 2))
        return [*summary["verdicts"], *summary["effects"]]

    found = findings(seeds="4-6", **cap)
    capped = [each for each in found if ": --max-seeds" in each["advice"]]
    assert capped and not any(each["exploratory"] or ":" in each.get("term", "") for each in capped)
    others = [each for each in found if ": --seeds" in each["advice"]]
    assert others and all(("in place of --max-seeds" in each["advice"]) == bool(cap) for each in others)
    nearest = min(others, key=lambda each: each["max_seeds"])
    advised = nearest["advice"].partition(": --seeds ")[2].split()[0].rstrip(",")
    assert {each["seeds"] for each in findings(seeds=advised)} == {nearest["max_seeds"]}


def test_a_value_that_won_by_one_lucky_seed_widens_the_interval():
    def skill(run, _):
        luck = {(1, 1): 0.99, (2, 1): 0.6, (2, 2): 0.8, (2, 3): 0.8}
        return luck.get((run.config.focal_gamma, run.seed), 0.75) if run.config.focal_loss else 0.75

    tuned, alone = (
        on_accuracy(
            pretend(plan_of(variants="full,no_focal", seeds="1,2,3", folds=2, **more), skill), "held_out"
        )["no_focal"]
        for more in ({"tune": {"focal_gamma": "1,2"}}, {"set": {"focal_gamma": 1}})
    )
    assert tuned["difference"] == alone["difference"] and tuned["high"] > alone["high"]


def test_one_seed_grows_to_the_first_look_and_a_dry_run_counts_that():
    options = {"variants": "full,no_focal", "seeds": "1", "max_seeds": 4, "set": {"max_train_examples": 8}}
    assert run_study(dry_run=True, **options).summary["estimate"]["least"]["runs"] == 6
    assert min(seeds_of(pretend(plan_of(**options, tune={"epochs": "1,2"}))).values()) >= 3


def test_a_variant_that_fails_stops_no_other_from_growing():
    summary = pretend(
        plan_of(variants="full,no_focal,vanilla", seeds="1,2", max_seeds=5),
        lambda run, _: None if (run.point.variant, run.seed) == ("vanilla", 2) else 0.75,
    )
    assert seeds_of(summary) == {"full": 5, "no_focal": 5, "vanilla": 2}


def test_a_higher_cap_goes_on_from_the_same_runs():
    first, raised = (pretend(plan_of(**TWO, folds=2, max_seeds=most)) for most in (5, 8))
    assert (raised["reused"], raised["trained"]) == (first["trained"], 12)


def test_each_variant_takes_its_own_best_value_in_each_fold_on_validation_alone(tmp_path):
    def skill(run, rows):
        best = {"full": (1, 3), "no_focal": (2, 2)}[run.point.variant][run.fold]
        # The held-out rows favour the others, and must have no say.
        return 0.9 if (run.config.epochs == best) == (rows == "validation") else 0.5

    summary = pretend(plan_of(**TWO, folds=2, tune={"epochs": "1,2,3"}, max_seeds=3), skill)
    chosen = {
        (run["variant"], run["fold"], run["config"]["epochs"]) for run in summary["runs"] if run["chosen"]
    }
    assert chosen == {("full", 0, 1), ("full", 1, 3), ("no_focal", 0, 2), ("no_focal", 1, 2)}
    assert [run["chosen"] for run in summary["runs"] if run["seed"] == 3] == [True] * 4
    assert summary["results"].scored()["accuracy"].max() < 60
    table = tuning_table(summary["results"])
    assert table.rows == [["full", "1, 3"], ["no_focal", "2"]]
    assert [note.partition(" is at the grid's edge")[0] for note in table.notes if "edge" in note] == [
        "full: epochs=1",
        "full: epochs=3",
    ]
    assert {v["evaluation"] for v in summary["verdicts"] if v["optimistic"]} == {"validation"}
    assert "Tuned values" in write_report(summary["results"], tmp_path / "report").read_text()


def test_tuning_never_turns_a_part_back_on_or_repeats_a_run():
    tune = {"adversary_lambda": "0.1,1", "focal_gamma": "1,2"}
    runs = pretend(plan_of(variants="full,no_adversarial,vanilla", seeds="1", tune=tune))["runs"]
    assert Counter(run["variant"] for run in runs) == {"full": 4, "no_adversarial": 2, "vanilla": 1}
    assert {run["config"]["adversary_lambda"] for run in runs if run["variant"] != "full"} == {0}


def test_a_value_with_a_failed_seed_cannot_win():
    def skill(run, _):
        return {(1, 1): None, (1, 2): 1.0}.get((run.config.epochs, run.seed), 0.6)

    runs = pretend(plan_of(**TWO, tune={"epochs": "1,2"}), skill)["runs"]
    assert {run["config"]["epochs"] for run in runs if run["chosen"]} == {2}


def test_a_study_stopped_before_its_values_are_chosen_reports_no_mixture_of_them(capsys):
    with pytest.raises(Killed):
        pretend(plan_of(**TWO, tune={"epochs": "1,2"}), most=6)
    assert load_store().verdicts.empty
    in_process(capsys, "report")


def test_a_sweep_of_several_variants_compares_them_at_each_value():
    summary = pretend(
        plan_of("sweep", variants="no_focal,full", values="0,2", folds=2),
        lambda run, _: 0.6 if run.config.focal_loss and run.config.adversary_lambda else 0.9,
    )
    found = [(v["reference"], v["value"], v["verdict"]) for v in on_accuracy(summary, "held_out").values()]
    assert found == [
        ("full adversary_lambda=0", 0, "not distinguishable"),
        ("full adversary_lambda=2", 2, "better"),
    ]


def test_the_json_of_verdicts_and_effects():
    summary = pretend(plan_of(factorial="focal_loss,oversampling"))
    promised = "model evaluation variant metric seeds difference low high p_holm verdict advice reference"
    assert set(promised.split()) <= set(summary["verdicts"][0]) and "value" not in summary["verdicts"][0]
    assert {"term", "evaluation", "metric", "difference", "low", "high", "verdict"} <= set(
        summary["effects"][0]
    )
    assert [effect["term"] for effect in summary["effects"][:3]] == [
        "focal_loss",
        "oversampling",
        "focal_loss:oversampling",
    ]
    json.dumps([summary["verdicts"], summary["effects"]], allow_nan=False)


def proposed(summary):
    return [run["config"] for run in summary["runs"] if run["origin"] == "optuna"]


def test_an_ablations_extra_trials_are_the_untried_toggles_until_none_is_left():
    summary = pretend(plan_of(seeds="1", extra_trials=99), capacity=12)
    assert len(proposed(summary)) == 32 - 8 and len({run["key"] for run in summary["runs"]}) == 32
    assert proposed(pretend(plan_of(seeds="1", extra_trials=3))) == proposed(summary)[:3]


def test_a_search_covers_the_systems_ranges():
    configs = proposed(pretend(plan_of("search", seeds="1", trials=6)))
    for name in ("learning_rate", "adversary_lambda", "focal_gamma", "multilayer"):
        assert len({config[name] for config in configs}) > 1


def test_a_search_from_a_variant_varies_only_what_that_variant_allows():
    configs = proposed(pretend(plan_of("search", variants="formal", seeds="1", trials=3)))
    assert [config["adversary_lambda"] for config in configs] == [0] * 3


@pytest.mark.usefixtures("lexicon")
def test_optuna_proposes_no_toggles_that_do_not_fit_together():
    assert len(proposed(pretend(plan_of(system="acda", variants="beyond", seeds="1", extra_trials=9)))) == 2


GRID = (0.0, 0.05, 0.1, 0.3, 0.5, 1.0, 2.0)


@pytest.mark.parametrize(("direction", "low", "high"), [("maximize", 0.5, 2), ("minimize", 0, 0.1)])
def test_the_first_proposal_knows_the_grid(direction, low, high):
    tried = [Tried("", "grid", {"x": value}, value) for value in GRID]
    (proposal,) = propose({"x": Range(0.0, 2.0, knots=GRID)}, direction, tried, 1, lambda _: True)
    assert low < proposal["x"] < high


def test_no_proposal_is_a_near_twin_of_a_tried_point():
    tried = [Tried("", "grid", {"x": value}, -abs(value - 0.3)) for value in GRID]
    for _ in range(6):
        (params,) = propose({"x": Range(0.0, 2.0, knots=GRID)}, "maximize", tried, 1, lambda _: True)
        assert all(abs(params["x"] - point.params["x"]) > 0.05 * point.params["x"] for point in tried)
        tried.append(Tried("", "optuna", params, -abs(params["x"] - 0.3)))


def test_a_range_with_one_whole_bound_is_continuous():
    assert (
        len({params["x"] for params in propose({"x": Range(0, 0.5)}, "maximize", [], 3, lambda _: True)}) == 3
    )
