import numpy as np
import pytest

from analysis.differences import Difference, compare, holm
from benchmarks.simulation import CONDITIONS, share_found


def test_few_verdicts_find_a_difference_that_is_not_there():
    assert max(share_found((80, 0), (80, 0), studies=1000).values()) <= 7


def test_ten_points_of_accuracy_are_mostly_found():
    assert share_found((75, 0), (85, 0), studies=300)["accuracy"] >= 60


def test_seeds_that_agree_leave_the_paired_error_of_the_rows():
    ours, theirs = np.random.default_rng(1).random((2, 144)) < 0.8
    found = compare(np.tile(ours, (3, 1)), np.tile(theirs, (3, 1)), CONDITIONS)["accuracy"]
    gaps = 100.0 * ours - 100.0 * theirs
    variance = (
        sum(gaps[cell == CONDITIONS].var(ddof=1) * (cell == CONDITIONS).sum() for cell in set(CONDITIONS))
        / 144**2
    )
    assert found.interval == pytest.approx(gaps.mean() + np.array([-1.96, 1.96]) * variance**0.5, abs=0.01)


def test_identical_runs_do_not_differ():
    runs = np.random.default_rng(0).random((3, 144)) < 0.8
    assert [found.p_value for found in compare(runs, runs, CONDITIONS).values()] == [1, 1, 1]


def test_more_seeds_help_only_while_the_rows_allow():
    def seeds_needed(row_variance):
        return Difference(3, 3, seed_variance=16, interaction=0, row_variance=row_variance).seeds_to_settle(
            0.05
        )

    assert seeds_needed(0) == 10
    assert seeds_needed(4) is None


def test_holm():
    assert holm([0.04, 0.01, 0.03, 0.9]) == pytest.approx([0.09, 0.04, 0.09, 0.9])
