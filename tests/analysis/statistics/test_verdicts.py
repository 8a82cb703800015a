import pytest

from analysis.report.tables.verdicts import verdict_tables
from analysis.statistics.verdicts import effects, verdicts
from tests.analysis.studies import simulated_results


def on_accuracy(results):
    return {verdict.variant: verdict for verdict in verdicts(results) if verdict.metric == "accuracy"}


def test_verdicts_are_in_words_and_an_open_one_gives_one_remedy_with_its_cost():
    found = on_accuracy(simulated_results({"full": 75, "good": 97, "bad": 50, "same": 75}, seeds=range(5)))
    assert [verdict.verdict for verdict in found.values()] == ["better", "worse", "not distinguishable"]
    assert found["same"].advice.endswith("add --folds 5, for 5 times the runs")
    near = on_accuracy(simulated_results({"full": 75, "other": 79}, size=2000))["other"]
    assert near.advice.endswith("--max-seeds 6, for 2 times the runs")
    assert found["good"].low < 22 < found["good"].high


def test_one_seed_gives_no_verdict():
    results = simulated_results({"full": 60, "good": 99}, seeds=[1])
    assert [verdict.verdict for verdict in verdicts(results)] == ["no verdict"]
    assert "one seed" in next(verdict_tables(results)).rows[0][0]


def test_variants_that_are_the_same_run_are_called_that_and_count_once():
    found = on_accuracy(simulated_results({"full": 70, "alias": "full", "good": 90, "twin": "good"}))
    assert [
        (found[name].verdict, found[name].advice, found[name].difference) for name in ("alias", "twin")
    ] == [
        ("same run", "as full", None),
        ("same run", "as good", None),
    ]
    assert found["good"].p_holm == on_accuracy(simulated_results({"full": 70, "good": 90}))["good"].p_holm


def test_an_interval_that_excludes_zero_beside_an_open_verdict_is_explained():
    variants = {"full": 70} | {f"by {gain}": 70 + gain for gain in range(16)}
    found = on_accuracy(simulated_results(variants, seeds=range(5))).values()
    held_back = [verdict for verdict in found if verdict.low > 0 and verdict.verdict == "not distinguishable"]
    assert held_back and all(
        "excludes 0, but not once 16 comparisons" in verdict.advice for verdict in held_back
    )


def test_no_interval_runs_past_what_its_metric_can_be():
    found = verdicts(simulated_results({"full": 30, "other": 80}, seeds=(1, 2), size=110))
    assert max(max(-verdict.low, verdict.high) for verdict in found if verdict.metric != "mcc") == 100


def test_a_factorial_gives_main_effects_and_the_interaction():
    cells = {f"{a}{b}": {"a": bool(a), "b": bool(b)} for a in (1, 0) for b in (1, 0)}
    results = simulated_results(
        {"11": 90, "10": 70, "01": 60, "00": 60}, range(6), size=2000, factorial=cells
    )
    found = {effect.term: effect for effect in effects(results) if effect.metric == "accuracy"}
    mean = results.scored().groupby("variant")["accuracy"].mean()
    assert {term: effect.difference for term, effect in found.items()} == pytest.approx(
        {
            "a": (mean["11"] + mean["10"] - mean["01"] - mean["00"]) / 2,
            "b": (mean["11"] + mean["01"] - mean["10"] - mean["00"]) / 2,
            "a:b": mean["11"] - mean["01"] - mean["10"] + mean["00"],
        }
    )
    for term, truth in {"a": 20, "b": 10, "a:b": 20}.items():
        assert found[term].verdict == "better" and found[term].low < truth < found[term].high


def test_a_factorial_with_a_cell_left_out_gives_the_effects_that_it_can():
    cells = {"11": {"a": True, "b": True}, "10": {"a": True, "b": False}, "00": {"a": False, "b": False}}
    results = simulated_results({"11": 90, "10": 70, "00": 60}, factorial=cells)
    mean = results.scored().groupby("variant")["accuracy"].mean()
    found = {effect.term: effect.difference for effect in effects(results) if effect.metric == "accuracy"}
    assert found == pytest.approx({"a": mean["10"] - mean["00"], "b": mean["11"] - mean["10"]})
