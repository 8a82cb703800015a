"""A metric's one declaration. Verdicts, tables, figures, objectives and MLflow all take it from here."""

import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass

import numpy as np

from analysis.metrics.counts import Counts, Trait


@dataclass(frozen=True)
class Parts:
    """A metric is the least or the mean of a figure for each combination of these traits."""

    traits: tuple[Trait, ...]
    are_averaged: bool = False
    # Given where only some rows count: a class, and whether they are those of that class or the others.
    among: tuple[str | None, bool] | None = None


@dataclass(frozen=True)
class Metric:
    name: str
    # None where only a store's copy of the declaration is at hand, without the system's code.
    function: Callable[[Counts], np.ndarray | Sequence[np.ndarray]] | None
    _: KW_ONLY
    lower_is_better: bool = False
    # The function gives several figures, and the metric is the worst of them. Noise makes a worst figure
    # look worse, and verdicts then allow for that exactly.
    takes_worst: bool = False
    # Its counts then have `probabilities`.
    reads_probabilities: bool = False
    # Past so many classes, reading the probabilities would cost too much, and a set does not have it.
    most_classes: float = math.inf
    # The least and the most that it can be.
    limits: tuple[float, float] = (0.0, 100.0)
    # With `report_epoch=best`, it chooses the epoch in place of the metrics before it.
    chooses_epoch: bool = False
    # If given, only a set with just these conditions has the metric, and tables list them in this order.
    conditions: tuple[str, ...] = ()
    # What those conditions' names mean.
    legend: str = ""
    # Its mean for a model with no bias, from the accuracy and the conditions' sizes.
    by_chance: Callable[[float, Mapping[str, int]], float] | None = None
    # False leaves it out of the terminal and of the summary table, unless it is the primary metric.
    in_brief: bool = True
    # Given where a small part of the rows can move it far. No interval claims more than that part allows.
    parts: Parts | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-z][a-z0-9_]*", self.name) or self.name.startswith("accuracy_"):
            raise ValueError(
                f"A metric's name is like_this, and does not start with accuracy_: {self.name!r}"
            )

        if not -np.inf < self.limits[0] < self.limits[1] < np.inf:
            raise ValueError(
                f"The limits of the metric {self.name} must be two finite numbers, the lower first."
            )

    def measure(self, counts: Counts) -> np.ndarray | None:
        """None for a set that cannot have it. The first entry of `counts` is of the rows as they are."""
        figures = self.figures(counts)
        return None if figures is None else self.worst(figures)

    def figures(self, counts: Counts) -> np.ndarray | None:
        """[figures, ...]: those that it is the worst of, or else itself alone."""
        is_possible = not self.conditions or set(self.conditions) == set(counts.cells["condition"])
        if self.reads_probabilities:
            is_possible = is_possible and 0 < len(counts.probabilities) <= self.most_classes
        if not (self.function and is_possible):
            return None
        with np.errstate(invalid="ignore", divide="ignore"):
            values = np.asarray(self.function(counts), dtype=float)
        figures = values if self.takes_worst else values[None]
        if figures.shape[1:] != counts.values.shape[:-1]:
            raise ValueError(
                f"The metric {self.name} must give one value for each entry of its counts"
                f"{', in each of a list of arrays' if self.takes_worst else ''}. Use NumPy's "
                "elementwise functions, such as np.minimum(a, b), and none that reduces a whole array."
            )
        return figures if np.isfinite(self.worst(figures.reshape(len(figures), -1)[:, 0])) else None

    def worst(self, figures: np.ndarray) -> np.ndarray:
        """A figure that is NaN, such as that of a group with no rows, is passed over."""
        return (np.fmax if self.lower_is_better else np.fmin).reduce(figures)

    @property
    def reads_groups(self) -> bool:
        return bool(self.parts and "category" in self.parts.traits)

    def merit(self, value: float) -> float:
        return -value if self.lower_is_better else value


ACCURACY = Metric("accuracy", lambda counts: counts.accuracy, chooses_epoch=True)
