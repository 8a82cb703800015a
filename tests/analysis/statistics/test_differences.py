import numpy as np
import pandas as pd
import pytest
from scipy import stats

from analysis.metrics import ACCURACY, BUILT_IN
from analysis.metrics.counts import Predicted
from analysis.metrics.fairness import is_a_gap
from analysis.statistics.batches import batches
from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.differences import LOW, Difference, Reading, SeedNoise
from analysis.statistics.judging import holm, judge
from tests.analysis.studies import CONDITIONS, half_width, planned_difference

ROWS = pd.DataFrame({"condition": CONDITIONS, "label": True})


def compare(ours, theirs, rows=ROWS, metric=ACCURACY, pooled=False, units=None):
    """Each side is [seeds][folds] of predictions, or [seeds, rows] of right or wrong."""
    bootstrap = Bootstrap(rows, units)
    sides = [
        side if isinstance(side, list) else [[Predicted.of_all(seed)] for seed in side]
        for side in (ours, theirs)
    ]
    return planned_difference(sides, metric, bootstrap, pooled)


def difference(value, seeds=3, seed_variance=0.0, row_variance=1.0, is_planned=True):
    return Difference((Reading(value, (SeedNoise(seeds, 1, seed_variance, 0.0),), row_variance),), is_planned)


def noise(found):
    return found.readings[0].of_seeds[0]


def test_seeds_that_agree_leave_the_paired_error_of_the_rows():
    ours, theirs = np.random.default_rng(1).random((2, 144)) < 0.8
    found = compare(np.tile(ours, (3, 1)), np.tile(theirs, (3, 1)))
    gaps = pd.Series(100.0 * ours - 100.0 * theirs).groupby(CONDITIONS)
    error = (gaps.var() * gaps.size()).sum() ** 0.5 / 144
    assert found.value == pytest.approx(100 * (ours.mean() - theirs.mean()))
    assert half_width(found) == pytest.approx(1.96 * error, rel=0.08)


def test_with_no_noise_from_the_rows_it_is_the_paired_t_test():
    gaps = np.array([3.0, 5.0, 10.0, 4.0])
    found = difference(gaps.mean(), 4, gaps.var(ddof=1), row_variance=0)
    assert found.level_at(LOW, 0) == pytest.approx(stats.ttest_1samp(gaps, 0).pvalue, rel=1e-4)


def test_identical_runs_do_not_differ_and_few_rows_do_not_prove_them_alike():
    runs = np.random.default_rng(0).random((3, 144)) < 0.8
    for metric in (each for each in BUILT_IN if not (each.reads_probabilities or is_a_gap(each))):
        found = compare(runs, runs, metric=metric)
        assert found.level_at(LOW, 0) == 1
        # The smallest group has 35 rows, and mcc twice the range.
        rows = {"worst_group_accuracy": 35, "mcc": 72}.get(metric.name, 144)
        assert half_width(found) == pytest.approx(100 * 3.69 / rows, rel=0.01)


def test_rows_that_every_fold_scores_count_once():
    ours, theirs = np.random.default_rng(2).random((2, 144)) < 0.8
    once, five_times = (
        compare(*([[Predicted.of_all(side)] * folds] * 3 for side in (ours, theirs))) for folds in (1, 5)
    )
    assert half_width(five_times) == pytest.approx(half_width(once))


def test_rows_of_one_unit_count_once():
    ours, theirs = np.random.default_rng(3).random((2, 144)) < 0.8
    sides = [np.tile(side, (3, 4)) for side in (ours, theirs)]
    copied = pd.concat([ROWS] * 4)
    once = half_width(compare(*(side[:, :144] for side in sides)))
    assert half_width(compare(*sides, copied, units=np.tile(range(144), 4))) == pytest.approx(once)
    assert half_width(compare(*sides, copied)) == pytest.approx(once / 2, rel=0.1)


def test_each_folds_noise_adds_to_the_seeds_variance_and_its_freedom():
    right = np.random.default_rng(4).random((2, 3, 144)) < np.array([0.6, 0.8, 0.7])[:, None]
    folds = [np.arange(fold, 144, 4) for fold in range(4)]
    found = compare(
        *([[Predicted(f, seed[f]) for f in folds] for seed in side] for side in right), pooled=True
    )
    shares = [100 * (right[0][:, fold].sum(1) - right[1][:, fold].sum(1)) / 144 for fold in folds]
    variances = np.array([share.var(ddof=1) for share in shares])
    assert noise(found).folds == pytest.approx(variances.sum() ** 2 / (variances**2).sum(), rel=0.05)
    assert noise(found).variance == pytest.approx(variances.sum(), rel=0.1)


def test_folds_in_which_two_variants_are_the_same_runs_add_no_freedom():
    ours, theirs = np.random.default_rng(5).random((2, 3, 144)) < 0.7
    theirs[:, 36:] = ours[:, 36:]
    folds = np.split(np.arange(144), 4)
    sides = ([[Predicted(fold, seed[fold]) for fold in folds] for seed in side] for side in (ours, theirs))
    assert noise(compare(*sides, pooled=True)).folds == pytest.approx(1, abs=0.05)


def test_more_seeds_help_only_while_the_rows_allow():
    assert judge({"a": difference(3, seed_variance=16, row_variance=0)}, ACCURACY)["a"].seeds_needed == 10
    judged = judge({"few rows": difference(0.5, row_variance=9), "few seeds": difference(6, 3, 40)}, ACCURACY)
    assert [judgement.seeds_can_help for judgement in judged.values()] == [False, True]


def test_equivalent_outranks_better_and_needs_the_whole_interval_inside():
    def verdict(value, margin):
        return judge({"a": difference(value, row_variance=0.25)}, ACCURACY, margin)["a"].verdict

    assert [verdict(1.5, 3), verdict(1.5, None), verdict(2.1, 3), verdict(0, 0.9)] == [
        "equivalent",
        "better",
        "better",
        "not distinguishable",
    ]


def test_seeds_come_three_at_a_time_at_first_and_end_at_the_cap():
    assert batches(3, 30) == [3, 6, 9, 12, 16, 21, 28, 30]
    assert (batches(1, 4), batches(5, 5)) == ([1, 3, 4], [5])


@pytest.mark.parametrize(("seeds", "shares"), [(3, 8), (8, 8), (20, 20)])
def test_by_default_the_seeds_and_the_rows_each_take_a_share_of_the_level(seeds, shares):
    of_seeds = stats.t.isf(0.025 / shares, seeds - 1) * (4 / seeds) ** 0.5
    expected = np.hypot(of_seeds, stats.norm.isf(0.025 / 4))
    assert half_width(difference(0, seeds, 4, is_planned=False)) == pytest.approx(expected)


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
