"""How often the verdicts are right, on simulated studies: python -m benchmarks.simulation --help

Each study goes through the product's own units, bootstrap, estimation and judging.
"""

import argparse
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from analysis.metrics import ACCURACY, Metric, fairness
from analysis.metrics.fairness import with_positive
from analysis.metrics.mlaci import CONTENT_EFFECT, SCORE
from analysis.metrics.standard import BALANCED_ACCURACY, MACRO_F1, MCC, WORST_GROUP_ACCURACY
from analysis.statistics.batches import batches
from analysis.statistics.judging import BETTER, EQUIVALENT, WORSE
from benchmarks.worlds import Rows, Side, World, studies
from search_spaces.system import SEEDS

NOISY, COLLAPSING = Side(deviation=5.0), Side(collapses=0.15)
NOISES = {"deviation 2": Side(), "deviation 5": NOISY, "collapsing": COLLAPSING}
FEW_ROWS, ROWS, FOLDED, GROUPED = Rows(144), Rows(), Rows(folds=5), Rows(second_one_in=2)
# Each with the margin that it is tried with.
SETS = {"144": (FEW_ROWS, 10.0), "960": (ROWS, 5.0), "960 in 5 folds": (FOLDED, 5.0)}
# A user's own metric, which does not say that it takes the worst of several figures.
GAP = Metric(
    "gap",
    lambda counts: abs(counts.where(category="first").accuracy - counts.where(category="second").accuracy),
    lower_is_better=True,
)
FPR_GAP, TPR_GAP = with_positive([fairness.FPR_GAP, fairness.TPR_GAP], "true")
NOISIER = Side(of_variant=0.0, deviation=5.0)


def alike(rows: Rows, side: Side, comparisons: int = 1) -> World:
    return World(rows, side, side, comparisons)


def choosing_among(epochs: int) -> World:
    return World(FEW_ROWS, Side(epochs=epochs, of_epoch=0.05), Side(epochs=epochs, of_epoch=1.0))


# In each, the two sides are truly equal in the metric.
HARD_CASES: dict[str, tuple[World, Metric]] = {
    "Adding seeds, deviation 2": (alike(ROWS, Side()), ACCURACY),
    "Adding seeds, deviation 5": (alike(ROWS, NOISY), ACCURACY),
    "3 rows a premise, correlation 0.5": (alike(Rows(in_a_unit=3, correlation=0.5), Side()), ACCURACY),
    "30 rows a template, correlation 0.1": (alike(Rows(in_a_unit=30, correlation=0.1), Side()), ACCURACY),
    "30 rows a template, correlation 0.5": (alike(Rows(in_a_unit=30, correlation=0.5), Side()), ACCURACY),
    "Worst group, 4 tied against 1": (World(GROUPED, Side(tied=1), Side(tied=4)), WORST_GROUP_ACCURACY),
    "Worst group, 8 tied against 1": (World(GROUPED, Side(tied=1), Side(tied=8)), WORST_GROUP_ACCURACY),
    "Content effect 0, accuracy 70 against 93": (World(ROWS, Side(70), Side(93)), CONTENT_EFFECT),
    "Best of 4 epochs, one side noisier": (choosing_among(4), ACCURACY),
    "Best of 10 epochs, one side noisier": (choosing_among(10), ACCURACY),
    "Worst group, 8 tied, one side noisier": (
        World(GROUPED, Side(of_variant=0.0, deviation=5.0), Side(of_variant=0.55)),
        WORST_GROUP_ACCURACY,
    ),
    "A gap of your own, 0, accuracy 70 against 93": (World(GROUPED, Side(70), Side(93)), GAP),
    "FPR gap 0, accuracy 70 against 93": (World(GROUPED, Side(70), Side(93)), FPR_GAP),
    "TPR gap 0, one small group, one side noisier": (World(Rows(second_one_in=8), Side(), NOISIER), TPR_GAP),
    "FPR gap 10, accuracy 70 against 90": (World(GROUPED, Side(70, harder=10), Side(90, harder=10)), FPR_GAP),
    "Unpaired seeds, deviation 2 against 5": (World(ROWS, Side(), NOISY, pairing="unpaired"), ACCURACY),
    "A system with no seed": (World(ROWS, Side(deviation=0.0), NOISY, pairing="fixed"), ACCURACY),
    "All pairs of 4 variants, 144 rows": (replace(alike(FEW_ROWS, NOISY, 3), all_pairs=True), ACCURACY),
}
BIASED, OF_CLASSES = replace(NOISY, content_effect=20.0), (MACRO_F1, BALANCED_ACCURACY, MCC)
TUNED = replace(NOISY, tuned_over=4)
OTHER_CASES: dict[str, tuple[World, Sequence[Metric]]] = {
    "144 rows, no content effect": (alike(FEW_ROWS, NOISY), (CONTENT_EFFECT, SCORE, WORST_GROUP_ACCURACY)),
    "144 rows, content effect 20": (alike(FEW_ROWS, BIASED), (CONTENT_EFFECT, SCORE)),
    "5 folds, no content effect": (alike(FOLDED, NOISY), (CONTENT_EFFECT, SCORE, WORST_GROUP_ACCURACY)),
    "5 folds, content effect 20": (alike(FOLDED, BIASED), (CONTENT_EFFECT, SCORE)),
    "Score 70, accuracy 70 against 93": (
        World(ROWS, Side(70), Side(93, content_effect=math.expm1(93 / 70 - 1))),
        (SCORE,),
    ),
    "4 groups of 36, tied, deviation 2": (alike(FEW_ROWS, Side()), (WORST_GROUP_ACCURACY,)),
    "4 groups of 240, tied": (alike(ROWS, NOISY), (WORST_GROUP_ACCURACY,)),
    "4 groups of 240, tied, seven comparisons": (alike(ROWS, NOISY, 7), (WORST_GROUP_ACCURACY,)),
    "4 groups of 240, two 20 points harder": (alike(ROWS, BIASED), (WORST_GROUP_ACCURACY, *OF_CLASSES)),
    "4 groups of 240, collapsing": (alike(ROWS, COLLAPSING), (WORST_GROUP_ACCURACY,)),
    "4 groups of 220, and 4 of 20 that are 30 points harder": (
        alike(Rows(second_one_in=12), replace(NOISY, harder=30.0)),
        (WORST_GROUP_ACCURACY,),
    ),
    "One side tuned over 4 values": (World(ROWS, TUNED, NOISY), (ACCURACY,)),
    "One side tuned over 4, in 5 folds": (World(FOLDED, TUNED, NOISY), (ACCURACY,)),
    "One side tuned over 7, in 5 folds": (World(FOLDED, replace(TUNED, tuned_over=7), NOISY), (ACCURACY,)),
}


def false_differences(
    world: World, metrics: Sequence[Metric], planned: int, looks: Sequence[int], count: int, draws: int
) -> list[float]:
    """For each metric, the percentage of studies with any false verdict: planned, and at any of the looks."""
    found = [
        [
            not {BETTER, WORSE}.isdisjoint(seen)
            for metric in metrics
            for seen in (runs.seen(metric, [planned], is_planned=True), runs.seen(metric, looks))
        ]
        for runs in studies(world, metrics, max(planned, *looks), count, draws)
    ]
    return (100 * np.mean(found, axis=0)).tolist()


def false_equivalents(
    world: World, margin: float, looks: Sequence[int], count: int, draws: int
) -> list[float]:
    """The same for any `equivalent`, where each variant is just the margin better."""
    gain = margin / (1 - world.variant.collapses)
    world = replace(world, variant=replace(world.variant, accuracy=world.variant.accuracy + gain))
    found = [
        [
            EQUIVALENT in runs.seen(ACCURACY, looks[-1:], True, margin),
            EQUIVALENT in runs.seen(ACCURACY, looks, False, margin),
        ]
        for runs in studies(world, [ACCURACY], looks[-1], count, draws)
    ]
    return (100 * np.mean(found, axis=0)).tolist()


def power(side: Side, gain: float, looks: Sequence[int], is_planned: bool, count: int, draws: int) -> float:
    """The percentage of studies in five folds that find the gain."""
    world = World(FOLDED, side, replace(side, accuracy=side.accuracy + gain))
    drawn = studies(world, [ACCURACY], looks[-1], count, draws)
    return 100 * float(np.mean([BETTER in runs.seen(ACCURACY, looks, is_planned) for runs in drawn]))


def print_hard(count: int, draws: int) -> None:
    print("| Case | Planned, 12 seeds | A look after every seed, up to 48 |")
    for name, (world, metric) in HARD_CASES.items():
        _print_row([name], false_differences(world, [metric], 12, range(2, 49), count, draws))


def print_errors(count: int, draws: int) -> None:
    print("| Rows | Noise | Comparisons | Planned, 3 seeds | Growing to 12 | Equivalent: planned | growing |")
    for name, (rows, margin) in SETS.items():
        for noise, side in NOISES.items():
            for world in (alike(rows, side), alike(rows, side, 7)):
                shares = false_differences(world, [ACCURACY], 3, batches(3, 12), count, draws)
                shares += false_equivalents(world, margin, batches(3, 12), count, draws)
                _print_row([name, noise, world.comparisons], shares)


def print_others(count: int, draws: int) -> None:
    print("| Case | Metrics | For each: planned, 3 seeds | growing to 12 |")
    for name, (world, metrics) in OTHER_CASES.items():
        shares = false_differences(world, metrics, 3, batches(3, 12), count, draws)
        _print_row([name, ", ".join(metric.name for metric in metrics)], shares)


def print_power(count: int, draws: int) -> None:
    print("| Deviation | Difference | Found by 10 planned seeds | By default, within 15 |")
    for side in (Side(70), Side(70, deviation=5.0)):
        low, high = 3.0, 7.0
        for _ in range(5):
            gain = (low + high) / 2
            is_found = power(side, gain, [10], True, count // 2, draws + 1) >= 95
            low, high = (low, gain) if is_found else (gain, high)
        gain, plans = round((low + high) / 2, 1), (([10], True), (batches(len(SEEDS), 15), False))
        _print_row([side.deviation, gain], (power(side, gain, *plan, count, draws) for plan in plans))


def _print_row(labels: Sequence[object], shares: Iterable[float]) -> None:
    print("| " + " | ".join([*map(str, labels), *(f"{share:.1f}%" for share in shares)]) + " |", flush=True)


def main() -> None:
    tables: dict[str, Callable[[int, int], None]] = {
        "hard": print_hard,
        "power": print_power,
        "errors": print_errors,
        "others": print_others,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tables", nargs="+", choices=tables, default=list(tables))
    parser.add_argument("--studies", type=int, default=2000, help="for each figure")
    parser.add_argument("--draws", type=int, default=0, help="the seed of the simulation")
    options = parser.parse_args()
    for name in options.tables:
        tables[name](options.studies, options.draws)


if __name__ == "__main__":
    main()
