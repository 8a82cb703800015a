import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.metrics import ACCURACY, BUILT_IN
from analysis.metrics.counts import Predicted
from analysis.statistics.bootstrap import Bootstrap, Measured, contrast
from analysis.statistics.differences import Difference
from analysis.statistics.judging import holm, judge
from analysis.statistics.looks import Looks
from benchmarks.simulation import GROWING, THREE, World, false_differences, false_equivalents, power
from tests.analysis.studies import CONDITIONS

ROWS = pd.DataFrame({"condition": CONDITIONS, "label": True})
# Other draws than those of the benchmark, whose figures the manual gives.
DRAWS = 7


def compare(ours, theirs, rows=ROWS, metric=ACCURACY, pooled=False, units=None):
    """Each side is [seeds][folds] of predictions, or [seeds, rows] of right or wrong."""
    bootstrap = Bootstrap(rows, units)
    sides = [
        side if isinstance(side, list) else [[Predicted.of_all(seed)] for seed in side]
        for side in (ours, theirs)
    ]
    scores = [Measured(bootstrap, side, pooled).scores(metric) for side in sides]
    return contrast([(1, scores[0]), (-1, scores[1])], metric, bootstrap)


def difference(value, seeds=3, seed_variance=0.0, row_variance=1.0):
    return Difference(value, seeds, 1, seed_variance, 0.0, row_variance)


def test_few_studies_find_a_difference_that_is_not_there():
    """With 300 studies, a true rate of 5% stays under 8%, and unplanned looks give about 15%."""
    world, plans = World(deviation=5.0), [(THREE, ACCURACY), (GROWING, ACCURACY)]
    assert max(false_differences(world, 300, DRAWS, plans)) <= 8
    assert false_differences(World(comparisons=7, collapses=0.15), 100, DRAWS, plans[1:])[0] <= 8
    assert false_equivalents(world, 200, DRAWS, margin=10.0) <= 8


def test_growing_finds_nearly_what_twelve_seeds_do_with_fewer_runs():
    fixed, growing, runs = power(World(accuracy=70.0, gain=9.0), 200, DRAWS)
    assert fixed >= 90 and growing >= fixed - 6 and runs <= 80


def test_seeds_that_agree_leave_the_paired_error_of_the_rows():
    ours, theirs = np.random.default_rng(1).random((2, 144)) < 0.8
    found = compare(np.tile(ours, (3, 1)), np.tile(theirs, (3, 1)))
    gaps = pd.Series(100.0 * ours - 100.0 * theirs).groupby(CONDITIONS)
    error = (gaps.var() * gaps.size()).sum() ** 0.5 / 144
    assert found.value == pytest.approx(100 * (ours.mean() - theirs.mean()))
    assert found.half_width() == pytest.approx(1.96 * error, rel=0.08)


def test_with_no_noise_from_the_rows_it_is_the_paired_t_test():
    gaps = np.array([3.0, 5.0, 10.0, 4.0])
    found = difference(gaps.mean(), 4, gaps.var(ddof=1), row_variance=0)
    assert found.level_at(found.value) == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue, rel=1e-4)


def test_identical_runs_do_not_differ_and_few_rows_do_not_prove_them_alike():
    runs = np.random.default_rng(0).random((3, 144)) < 0.8
    for metric in BUILT_IN:
        found = compare(runs, runs, metric=metric)
        assert found.level_at(abs(found.value)) == 1
        # The smallest group has 35 rows, and mcc twice the range.
        rows = {"worst_group_accuracy": 35, "mcc": 72}.get(metric.name, 144)
        assert found.half_width() == pytest.approx(100 * 3.69 / rows, rel=0.01)


def test_rows_that_every_fold_scores_count_once():
    ours, theirs = np.random.default_rng(2).random((2, 144)) < 0.8
    once, five_times = (
        compare(*([[Predicted.of_all(side)] * folds] * 3 for side in (ours, theirs))) for folds in (1, 5)
    )
    assert five_times.half_width() == pytest.approx(once.half_width())


def test_rows_of_one_unit_count_once():
    ours, theirs = np.random.default_rng(3).random((2, 144)) < 0.8
    sides = [np.tile(side, (3, 4)) for side in (ours, theirs)]
    copied = pd.concat([ROWS] * 4)
    once = compare(*(side[:, :144] for side in sides)).half_width()
    assert compare(*sides, copied, units=np.tile(range(144), 4)).half_width() == pytest.approx(once)
    assert compare(*sides, copied).half_width() == pytest.approx(once / 2, rel=0.1)


def test_each_folds_noise_adds_to_the_seeds_variance_and_its_freedom():
    right = np.random.default_rng(4).random((2, 3, 144)) < np.array([0.6, 0.8, 0.7])[:, None]
    folds = [np.arange(fold, 144, 4) for fold in range(4)]
    found = compare(
        *([[Predicted(f, seed[f]) for f in folds] for seed in side] for side in right), pooled=True
    )
    shares = [100 * (right[0][:, fold].sum(1) - right[1][:, fold].sum(1)) / 144 for fold in folds]
    variances = np.array([share.var(ddof=1) for share in shares])
    assert found.folds == pytest.approx(variances.sum() ** 2 / (variances**2).sum(), rel=0.05)
    assert found.seed_variance == pytest.approx(variances.sum(), rel=0.1)


def test_folds_in_which_two_variants_are_the_same_runs_add_no_freedom():
    ours, theirs = np.random.default_rng(5).random((2, 3, 144)) < 0.7
    theirs[:, 36:] = ours[:, 36:]
    folds = np.split(np.arange(144), 4)
    sides = ([[Predicted(fold, seed[fold]) for fold in folds] for seed in side] for side in (ours, theirs))
    assert compare(*sides, pooled=True).folds == pytest.approx(1, abs=0.05)


def test_the_side_that_tries_more_values_does_not_win_by_luck():
    """Judged by the chosen runs alone, three in ten of these studies find a difference."""
    world = World(960, deviation=5.0, folds=5, tuned_over=7)
    assert false_differences(world, 150, DRAWS, [(THREE, ACCURACY)])[0] <= 9


def test_more_seeds_help_only_while_the_rows_allow():
    assert difference(3, seed_variance=16, row_variance=0).seeds_to_reach(3, 0.05) == 10
    assert difference(3, seed_variance=16, row_variance=4).seeds_to_reach(3, 0.05) is None
    judged = judge(
        {"few rows": difference(0.5, row_variance=9), "few seeds": difference(6, 3, 40)}, ACCURACY, Looks()
    )
    assert [judgement.seeds_can_help for judgement in judged.values()] == [False, True]


def test_equivalent_outranks_better_and_needs_the_whole_interval_inside():
    def verdict(value, margin):
        return judge({"a": difference(value, row_variance=0.25)}, ACCURACY, Looks(), margin)["a"].verdict

    assert [verdict(1.5, 3), verdict(1.5, None), verdict(2.1, 3), verdict(0, 0.9)] == [
        "equivalent",
        "better",
        "better",
        "not distinguishable",
    ]


def test_looks_come_every_three_seeds_at_first_and_end_at_the_budget():
    assert Looks.planned(3, 30).seeds == (3, 6, 9, 12, 16, 21, 28, 30)
    assert (Looks.planned(1, 4).seeds, Looks.planned(5, 5).seeds) == ((3, 4), (5,))


@pytest.mark.parametrize("overall", [0.05, 0.05 / 7])
def test_the_looks_spend_just_the_error_rate(overall):
    looks, rng = Looks.planned(3, 12), np.random.default_rng(0)
    walks = rng.standard_normal((400_000, 4)).cumsum(axis=1) / np.sqrt(np.arange(1, 5))
    bounds = [stats.norm.isf(looks.level(seeds, overall) / 2) for seeds in looks.seeds]
    assert (abs(walks) > bounds).any(axis=1).mean() == pytest.approx(overall, rel=0.06)
    assert looks.overall(6, looks.level(6, overall)) == pytest.approx(overall, rel=1e-3)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
