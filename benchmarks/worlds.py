"""Made-up runs whose true differences are known. A run is right on the rows easier than its skill."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from scipy import special

from analysis.metrics import ACCURACY, Metric
from analysis.metrics.counts import Predicted
from analysis.metrics.mlaci import CELLS
from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.scores import Measured
from analysis.statistics.selection import best_of, best_without_each_seed, by_halves, epochs_for_halves
from benchmarks.procedure import Pairing, Runs
from trainables.data.units import find_units

# The share of a row's difficulty that all runs have in common.
COMMON = 0.4
TUNING_SEEDS, VALIDATION_ROWS, WORDS = 3, 144, 9


@dataclass(frozen=True)
class Side:
    accuracy: float = 75.0
    # Of a run's accuracy, in points, and the share of runs that end at chance instead.
    deviation: float = 2.0
    collapses: float = 0.0
    content_effect: float = 0.0
    # Points that the rows of the second category are harder by.
    harder: float = 0.0
    # If given, this many groups have `accuracy`, and the others 15 points more.
    tied: int = 0
    # The share of a row's difficulty that its runs have in common. The rest is each run's own.
    of_variant: float = 0.2
    # Equally good values that it is tuned over, and equally good epochs that the judged rows choose among.
    tuned_over: int = 1
    epochs: int = 1
    # The share of a run's own part that each epoch draws anew.
    of_epoch: float = 0.0


@dataclass(frozen=True)
class Rows:
    count: int = 960
    folds: int = 1
    # One row in this many is of a second category.
    second_one_in: int = 0
    # Rows that share a premise or a template, and the correlation of their difficulties.
    in_a_unit: int = 1
    correlation: float = 0.0
    finds_units: bool = True

    @property
    def units(self) -> np.ndarray:
        """Each is within one condition."""
        turn, cell = np.divmod(np.arange(self.count), len(CELLS))
        return turn // self.in_a_unit * len(CELLS) + cell


@dataclass(frozen=True)
class World:
    rows: Rows
    reference: Side
    variant: Side
    comparisons: int = 1
    pairing: Pairing = "paired"
    all_pairs: bool = False


def studies(world: World, metrics: Sequence[Metric], seeds: int, count: int, draws: int) -> Iterator[Runs]:
    rng, bootstrap = np.random.default_rng([draws, world.comparisons]), evaluation_set(world.rows)[1]
    for _ in range(count):
        variants = [
            [Measured(bootstrap, runs, True, metrics) for runs in readings]
            for readings in drawn_runs(world, seeds, rng)
        ]
        yield Runs(variants, bootstrap, world.pairing, world.all_pairs)


def drawn_runs(world: World, seeds: int, rng: np.random.Generator) -> list[list[list[list[Predicted]]]]:
    """[variants][readings][seeds][folds]"""
    common = _noise(world.rows, rng)
    sides = [world.reference, *[world.variant] * world.comparisons]
    return [_readings(side, world.rows, seeds, common, rng) for side in sides]


@cache
def evaluation_set(rows: Rows) -> tuple[pd.DataFrame, Bootstrap]:
    """The units are found from the texts, as they are in a user's table."""
    conditions = np.resize(CELLS, rows.count)
    table = pd.DataFrame({"condition": conditions, "label": np.isin(conditions, ("pv", "iv"))})
    if rows.second_one_in:
        is_first = np.arange(rows.count) // len(CELLS) % rows.second_one_in
        table["category"] = np.where(is_first, "first", "second")
    rng = np.random.default_rng(0)
    shared, own = (
        [" ".join(map(hex, row)) for row in rng.integers(10**6, size=(rows.count, WORDS))] for _ in "12"
    )
    # A few rows share a premise, and many a template with one word to fill in.
    texts = pd.DataFrame({"text": [f"{shared[unit]} x{row}" for row, unit in enumerate(rows.units)]})
    if rows.in_a_unit < WORDS:
        texts = pd.DataFrame({"text": [shared[unit] for unit in rows.units], "text_pair": own})
    return table.assign(**texts), Bootstrap(table, find_units(texts) if rows.finds_units else None)


def _readings(
    side: Side, rows: Rows, seeds: int, common: np.ndarray, rng: np.random.Generator
) -> list[list[list[Predicted]]]:
    fold_of_row = np.arange(rows.count) // len(CELLS) % rows.folds
    folds = [np.flatnonzero(fold_of_row == fold) for fold in range(rows.folds)]
    values = [_value(side, rows, seeds, common, fold_of_row, rng) for _ in range(side.tuned_over)]
    skills, predictions = map(np.array, zip(*values, strict=True))
    # [readings, seeds, folds]: the value that each run takes.
    taken = np.zeros((1 + (side.tuned_over > 1), seeds, rows.folds), int)
    if side.tuned_over > 1:
        merits = rng.binomial(VALIDATION_ROWS, skills[:, :TUNING_SEEDS].clip(0, 100) / 100).astype(float)
        for fold in range(rows.folds):
            taken[:, :, fold] = best_of(merits[:, :, fold])
            taken[1, :TUNING_SEEDS, fold] = best_without_each_seed(merits[:, :, fold])
    return [
        [
            [Predicted(fold, predictions[value, seed, fold]) for fold, value in zip(folds, row, strict=True)]
            for seed, row in enumerate(reading)
        ]
        for reading in taken
    ]


def _value(
    side: Side, rows: Rows, seeds: int, common: np.ndarray, fold_of_row: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One tuned value's skills, [seeds, folds], and predictions, [seeds, rows]."""
    skill = side.accuracy + side.deviation * rng.standard_normal((seeds, rows.folds))
    own = _noise(rows, rng, seeds, 1)
    if side.epochs > 1:
        own = (1 - side.of_epoch) ** 0.5 * own + side.of_epoch**0.5 * _noise(rows, rng, seeds, side.epochs)
    shared = COMMON**0.5 * common + side.of_variant**0.5 * _noise(rows, rng)
    difficulty = shared + (1 - COMMON - side.of_variant) ** 0.5 * own
    labels, (leanings, leaning_of_row) = evaluation_set(rows)[0]["label"].to_numpy(), _leanings(side, rows)
    bars = special.ndtri((skill[..., None] + leanings).clip(0.1, 99.9) / 100)[:, fold_of_row, leaning_of_row]
    collapsed = rng.random(skill.shape) < side.collapses
    epochs = (labels == (difficulty < bars[:, None])) | collapsed[:, None, fold_of_row]
    predictions = epochs[:, 0] if side.epochs == 1 else np.array([_judged(each, rows) for each in epochs])
    return np.where(collapsed, 50, skill), predictions


def _judged(predictions: np.ndarray, rows: Rows) -> np.ndarray:
    epochs, second = list(map(Predicted.of_all, predictions)), rows.units // len(CELLS) % 2 == 1
    chosen = epochs_for_halves(epochs, second, evaluation_set(rows)[1].tally, ACCURACY)
    return by_halves(epochs, second, chosen).labels


@cache
def _leanings(side: Side, rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The points that a kind of row is easier by, and each row's kind."""
    table = evaluation_set(rows)[0]
    leaning = np.where(table["condition"].isin(("pv", "ii")), side.content_effect, -side.content_effect) / 2
    if rows.second_one_in:
        leaning -= side.harder * table["category"].eq("second").to_numpy()
    if side.tied:
        leaning += 15 * (table.groupby(["condition", "category"]).ngroup().to_numpy() >= side.tied)
    return np.unique(leaning, return_inverse=True)


def _noise(rows: Rows, rng: np.random.Generator, *shape: int) -> np.ndarray:
    own = rng.standard_normal((*shape, rows.count), np.float32)
    if not rows.correlation:
        return own
    shared = rng.standard_normal((*shape, rows.count // rows.in_a_unit), np.float32)[..., rows.units]
    return rows.correlation**0.5 * shared + (1 - rows.correlation) ** 0.5 * own
