"""How often the verdicts are right, on simulated studies: python -m benchmarks.simulation --help

Each study goes through the product's own bootstrap, looks and judging.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd
from scipy import special

from analysis.metrics import ACCURACY, Metric
from analysis.metrics.counts import Predicted
from analysis.metrics.mlaci import CELLS, CONTENT_EFFECT, SCORE
from analysis.metrics.standard import BALANCED_ACCURACY, MACRO_F1, MCC, WORST_GROUP_ACCURACY
from analysis.statistics.bootstrap import Bootstrap, Measured
from analysis.statistics.judging import BETTER, EQUIVALENT, WORSE
from analysis.statistics.looks import Looks
from analysis.statistics.selection import best_of, best_without_each_seed
from benchmarks.procedure import run_study

# The shares of a row's difficulty that all runs have in common, and that the runs of one variant have.
COMMON, OF_VARIANT = 0.4, 0.2
COLLAPSING = 0.15
FIRST_SEEDS, VALIDATION_ROWS = 3, 144
GROWING, TWELVE, THREE = Looks.planned(3, 12), Looks((12,)), Looks((3,))
NOISES = {"deviation 2": (2.0, 0.0), "deviation 5": (5.0, 0.0), "collapsing": (2.0, COLLAPSING)}


@dataclass(frozen=True)
class World:
    rows: int = 144
    comparisons: int = 1
    # Of a run's accuracy, in points, and the share of runs that end at chance instead.
    deviation: float = 2.0
    collapses: float = 0.0
    # The reference's accuracy and content effect, and how much more accurate every variant truly is.
    accuracy: float = 75.0
    bias: float = 0.0
    gain: float = 0.0
    folds: int = 1
    # Equally good values that the reference is tuned over. No variant is, which is the least fair case.
    tuned_over: int = 1
    # One row in this many is of a second category, which is this much harder.
    rare_one_in: int = 0
    harder: float = 0.0


@cache
def evaluation_set(size: int, rare_one_in: int = 0) -> tuple[pd.DataFrame, Bootstrap]:
    conditions = np.resize(CELLS, size)
    rows = pd.DataFrame({"condition": conditions, "label": np.isin(conditions, ("pv", "iv"))})
    if rare_one_in:
        rows["category"] = np.where(np.arange(size) // len(CELLS) % rare_one_in, "usual", "rare")
    return rows, Bootstrap(rows)


@dataclass
class SimulatedStudy:
    world: World
    seeds: int
    rng: np.random.Generator

    @cached_property
    def variants(self) -> list[list[Measured]]:
        """The first is the reference. Under tuning, each has its cross-fitted runs too."""
        world, common = self.world, self.rng.standard_normal(self.world.rows)
        gain = world.gain / (1 - world.collapses)
        reference = self._variant(world.accuracy, common, world.tuned_over)
        return [
            reference,
            *(self._variant(world.accuracy + gain, common, 1) for _ in range(world.comparisons)),
        ]

    def run(
        self, looks: Looks, metric: Metric = ACCURACY, margin: float | None = None
    ) -> tuple[list[str], int]:
        return run_study(
            self.variants, evaluation_set(self.world.rows, self.world.rare_one_in)[1], looks, metric, margin
        )

    def _variant(self, accuracy: float, common: np.ndarray, values: int) -> list[Measured]:
        world, bootstrap = self.world, evaluation_set(self.world.rows, self.world.rare_one_in)[1]
        fold_of_row = np.arange(world.rows) // len(CELLS) % world.folds
        folds = [np.flatnonzero(fold_of_row == fold) for fold in range(world.folds)]
        skills, predictions = map(
            np.array, zip(*self._candidates(accuracy, common, fold_of_row, values), strict=True)
        )
        # [readings, seeds, folds]: the value that each run takes.
        taken = np.zeros((1 + (values > 1), self.seeds, world.folds), int)
        if values > 1:
            merits = self.rng.binomial(VALIDATION_ROWS, skills[:, :FIRST_SEEDS].clip(0, 100) / 100).astype(
                float
            )
            for fold in range(world.folds):
                taken[:, :, fold] = best_of(merits[:, :, fold])
                taken[1, :FIRST_SEEDS, fold] = best_without_each_seed(merits[:, :, fold])
        return [
            Measured(
                bootstrap,
                [
                    [
                        Predicted(rows, predictions[value, seed, rows])
                        for rows, value in zip(folds, of_seed, strict=True)
                    ]
                    for seed, of_seed in enumerate(reading)
                ],
                pooled=True,
            )
            for reading in taken
        ]

    def _candidates(
        self, accuracy: float, common: np.ndarray, fold_of_row: np.ndarray, values: int
    ) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Each value's skills and predictions. A run is right on the rows easier than its skill."""
        world, rng, rows = self.world, self.rng, evaluation_set(self.world.rows, self.world.rare_one_in)[0]
        leaning = np.where(rows["condition"].isin(("pv", "ii")), world.bias, -world.bias) / 2
        if world.rare_one_in:
            leaning = leaning - world.harder * rows["category"].eq("rare").to_numpy()
        for _ in range(values):
            skill = accuracy + world.deviation * rng.standard_normal((self.seeds, world.folds))
            difficulty = (
                COMMON**0.5 * common
                + OF_VARIANT**0.5 * rng.standard_normal(world.rows)
                + (1 - COMMON - OF_VARIANT) ** 0.5 * rng.standard_normal((self.seeds, world.rows))
            )
            right = difficulty < special.ndtri((skill[:, fold_of_row] + leaning).clip(0.1, 99.9) / 100)
            collapsed = rng.random(skill.shape) < world.collapses
            yield (
                np.where(collapsed, 50, skill),
                (rows["label"].to_numpy() == right) | collapsed[:, fold_of_row],
            )


def studies(world: World, count: int, draws: int, seeds: int = 12) -> Iterator[SimulatedStudy]:
    rng = np.random.default_rng([draws, world.rows, world.comparisons])
    return (SimulatedStudy(world, seeds, rng) for _ in range(count))


def false_differences(
    world: World, count: int, draws: int, plans: Sequence[tuple[Looks, Metric]]
) -> list[float]:
    """For each plan, the percentage of studies of equal variants that call any of them better or worse."""
    found = [
        [not {BETTER, WORSE}.isdisjoint(study.run(*plan)[0]) for plan in plans]
        for study in studies(world, count, draws)
    ]
    return (100 * np.mean(found, axis=0)).tolist()


def false_equivalents(world: World, count: int, draws: int, margin: float) -> float:
    """The percentage of growing studies that call any variant equivalent, each being the margin better."""
    at_the_margin = studies(replace(world, gain=margin), count, draws)
    return 100 * float(
        np.mean([EQUIVALENT in study.run(GROWING, margin=margin)[0] for study in at_the_margin])
    )


def power(world: World, count: int, draws: int) -> tuple[float, float, float]:
    """In percent: what twelve fixed seeds find, what growing finds, and growing's share of the runs."""
    ends = [(study.run(TWELVE), study.run(GROWING)) for study in studies(world, count, draws)]
    fixed, growing = (100 * float(np.mean([end[side][0] == [BETTER] for end in ends])) for side in (0, 1))
    return fixed, growing, 100 * sum(end[1][1] for end in ends) / sum(end[0][1] for end in ends)


def gain_found_95_times_in_100(world: World, count: int, draws: int) -> float:
    """By twelve fixed seeds."""
    low, high = 2.0, 14.0
    for _ in range(6):
        gain = (low + high) / 2
        found = [
            study.run(TWELVE)[0] == [BETTER] for study in studies(replace(world, gain=gain), count, draws)
        ]
        low, high = (gain, high) if np.mean(found) < 0.95 else (low, gain)
    return round((low + high) / 2, 1)


def print_errors(count: int, draws: int, sets: Sequence[tuple[int, int, float]]) -> None:
    """Each set is its rows, its folds and the margin."""
    print("| Rows | Seeds' noise | Comparisons | One look at 3 | Growing to 12 | Falsely equivalent |")
    print("|--:|---|--:|--:|--:|--:|")
    for rows, folds, margin in sets:
        for noise, (deviation, collapses) in NOISES.items():
            for comparisons in (1, 7):
                world = World(rows, comparisons, deviation, collapses, folds=folds)
                shares = false_differences(world, count, draws, [(THREE, ACCURACY), (GROWING, ACCURACY)])
                shares.append(false_equivalents(world, count, draws, margin))
                _print_row([f"{rows} in {folds} folds" if folds > 1 else rows, noise, comparisons], shares)


def print_metrics(count: int, draws: int) -> None:
    others = (CONTENT_EFFECT, SCORE)
    print(f"| Rows | Content effect | {' | '.join(f'{m.name}: one look | growing' for m in others)} |")
    for rows, folds in ((144, 1), (960, 5)):
        for bias in (0.0, 20.0):
            plans = [(looks, metric) for metric in others for looks in (THREE, GROWING)]
            world = World(rows, deviation=5.0, bias=bias, folds=folds)
            _print_row([rows, bias], false_differences(world, count, draws, plans))


def print_groups(count: int, draws: int) -> None:
    """A minimum is least like a normal where groups tie, and where they are small."""
    worlds = {
        "4 of 36, tied": World(144),
        "4 of 36, tied, deviation 5": World(144, deviation=5.0),
        "4 of 240, tied, deviation 5": World(960, deviation=5.0),
        "4 of 240, two 20 points harder, deviation 5": World(960, deviation=5.0, bias=20.0),
        "4 of 240, tied, collapsing": World(960, collapses=COLLAPSING),
        "4 of 240 in 5 folds, tied, deviation 5": World(960, deviation=5.0, folds=5),
        "4 of 220 and 4 of 20, 30 points harder": World(960, deviation=5.0, rare_one_in=12, harder=30.0),
        "4 of 240, tied, seven comparisons": World(960, comparisons=7, deviation=5.0),
    }
    print("| Groups | Worst group: one look | growing | Others: one look | growing |")
    for name, world in worlds.items():
        others = (MACRO_F1, BALANCED_ACCURACY, MCC) if world.bias else ()
        plans = [(looks, m) for m in (WORST_GROUP_ACCURACY, *others) for looks in (THREE, GROWING)]
        shares = false_differences(world, count, draws, plans)
        _print_row([name], shares[:2] + ([max(shares[2::2]), max(shares[3::2])] if shares[2:] else []))


def print_tuning(count: int, draws: int) -> None:
    print("| Rows | Values tried by one side | One look at 3 | Growing to 12 |")
    for folds, values in ((1, 4), (5, 4), (5, 7)):
        world = World(960, deviation=5.0, folds=folds, tuned_over=values)
        shares = false_differences(world, count, draws, [(THREE, ACCURACY), (GROWING, ACCURACY)])
        _print_row([f"960 in {folds} folds" if folds > 1 else 960, values], shares)


def print_power(count: int, draws: int) -> None:
    print("| Rows | Seeds' noise | Difference | Found by 12 seeds | Found by growing | Runs used |")
    for rows in (144, 960):
        for deviation in (2.0, 5.0):
            world = World(rows, deviation=deviation, accuracy=70.0)
            gain = gain_found_95_times_in_100(world, count // 2, draws + 1)
            _print_row(
                [rows, f"deviation {deviation:g}", gain], power(replace(world, gain=gain), count, draws)
            )


def _print_row(labels: Sequence[object], shares: Sequence[float]) -> None:
    print("| " + " | ".join([*map(str, labels), *(f"{share:.1f}%" for share in shares)]) + " |", flush=True)


def main() -> None:
    tables: dict[str, Callable[[int, int], None]] = {
        "errors": partial(print_errors, sets=[(144, 1, 10.0), (960, 1, 5.0)]),
        "folds": partial(print_errors, sets=[(960, 5, 5.0)]),
        "metrics": print_metrics,
        "groups": print_groups,
        "tuning": print_tuning,
        "power": print_power,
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
