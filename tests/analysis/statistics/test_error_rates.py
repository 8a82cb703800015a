"""Small runs of the benchmark's simulation, on other draws than those whose figures the manual gives."""

import numpy as np
import pytest

from analysis.metrics import ACCURACY
from analysis.statistics.batches import batches
from benchmarks.simulation import (
    COLLAPSING,
    FEW_ROWS,
    HARD_CASES,
    NOISY,
    OTHER_CASES,
    alike,
    false_differences,
    false_equivalents,
    power,
)
from benchmarks.worlds import Side

DRAWS = 7
LOOKS = batches(3, 12)


def test_few_studies_find_a_difference_that_is_not_there():
    """With 300 studies, a true rate of 5% stays under 8%."""
    world = alike(FEW_ROWS, NOISY)
    assert max(false_differences(world, [ACCURACY], 3, range(2, 25), 300, DRAWS)) <= 8
    assert max(false_differences(alike(FEW_ROWS, COLLAPSING, 7), [ACCURACY], 3, LOOKS, 100, DRAWS)) <= 8
    assert max(false_equivalents(world, 10.0, LOOKS, 200, DRAWS)) <= 8


@pytest.mark.parametrize(
    "case",
    [
        "30 rows a template, correlation 0.5",
        "Worst group, 8 tied against 1",
        "Content effect 0, accuracy 70 against 93",
        "Best of 10 epochs, one side noisier",
    ],
)
def test_the_cases_that_mislead_a_plain_test_do_not_mislead_ours(case):
    """A plain test errs in a sixth to a half of these studies."""
    world, metric = HARD_CASES[case]
    assert max(false_differences(world, [metric], 12, LOOKS, 60, DRAWS)) <= 10


def test_the_side_that_tries_more_values_does_not_win_by_luck():
    """Judged by the chosen runs alone, three in ten of these studies find a difference."""
    world, metrics = OTHER_CASES["One side tuned over 7, in 5 folds"]
    assert np.max(false_differences(world, metrics, 3, [3], 100, DRAWS)) <= 9


def test_a_real_difference_is_found():
    assert power(Side(70), 5.0, batches(5, 15), False, 60, DRAWS) >= 90
