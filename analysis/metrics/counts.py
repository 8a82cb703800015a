"""How many rows of each kind got each prediction."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Trait = Literal["condition", "category", "label", "prediction"]
# The category of a set that has no such column, and of a row whose cell there is empty.
NO_CATEGORY, NO_GROUP = "none", "(no group)"
GROUP: tuple[Trait, Trait] = ("condition", "category")


@dataclass(frozen=True)
class Counts:
    """The counts of many runs and resamples at once. So each figure is an array, with one entry for each."""

    # For each cell, its condition, category, gold label and prediction.
    cells: Mapping[str, np.ndarray]
    # [..., cells]
    values: np.ndarray

    def where(self, **traits: Any) -> "Counts":
        """The rows with this `condition`, `category`, `label` or `prediction`, or with all those given."""
        return self._only(
            np.logical_and.reduce([self.cells[name] == value for name, value in traits.items()])
        )

    def by(self, trait: Trait) -> dict[Any, "Counts"]:
        """The rows of each value of a trait, in sorted order."""
        cells: dict[Any, list[int]] = {}
        for cell, value in enumerate(self.cells[trait].tolist()):
            cells.setdefault(value, []).append(cell)
        return {value: self._only(np.array(cells[value])) for value in sorted(cells, key=str)}

    def totals(self, *traits: Trait, like: "Counts | None" = None) -> np.ndarray:
        """[..., kinds]: the rows of each combination of these traits that occurs here, or in `like`."""
        from scipy import sparse

        numbers = {kind: number for number, kind in enumerate((like or self).kinds(*traits))}
        kinds = [numbers[kind] for kind in self._traits(traits)]
        members = sparse.csr_array(
            (np.ones(len(kinds)), (kinds, range(len(kinds)))), (len(numbers), len(kinds))
        )
        flat = self.values.reshape(math.prod(self.values.shape[:-1]), len(kinds))
        return (members @ flat.T).T.reshape(*self.values.shape[:-1], len(numbers))

    def kinds(self, *traits: Trait) -> list[tuple[Any, ...]]:
        return sorted(set(self._traits(traits)), key=str)

    def accuracies(self, *traits: Trait) -> np.ndarray:
        """[..., kinds], in percent. It is NaN where there are no rows."""
        return 100 * self.correct.totals(*traits, like=self) / self.totals(*traits)

    @property
    def correct(self) -> "Counts":
        return self._only(self.cells["label"] == self.cells["prediction"])

    @property
    def total(self) -> np.ndarray:
        return self.values.sum(axis=-1)

    @property
    def right(self) -> np.ndarray:
        return self.correct.total

    @property
    def accuracy(self) -> np.ndarray:
        """In percent. It is NaN where there are no rows."""
        return 100 * self.right / self.total

    def _traits(self, traits: Sequence[Trait]) -> Iterator[tuple[Any, ...]]:
        return zip(*(self.cells[trait].tolist() for trait in traits), strict=True)

    def _only(self, chosen: np.ndarray) -> "Counts":
        return Counts({name: values[chosen] for name, values in self.cells.items()}, self.values[..., chosen])


@dataclass(frozen=True)
class Predicted:
    """One run's predictions, and the positions of their rows in the evaluation set."""

    rows: np.ndarray
    labels: np.ndarray

    @classmethod
    def of_all(cls, labels: np.ndarray) -> "Predicted":
        return cls(np.arange(len(labels)), labels)


class Tally:
    """Counts runs' predictions on one evaluation set."""

    def __init__(self, rows: "pd.DataFrame") -> None:
        categories = rows["category"].tolist() if "category" in rows else [NO_CATEGORY] * len(rows)
        traits = zip(rows["condition"].tolist(), categories, rows["label"].tolist(), strict=True)
        kinds: dict[tuple[Any, ...], int] = {}
        self._kind_of_row = np.array([kinds.setdefault(kind, len(kinds)) for kind in traits])
        self._kinds = np.array(list(kinds), dtype=object)

    def count(self, runs: Sequence[Predicted], weights: np.ndarray | None = None) -> Counts:
        """[runs, cells], or with `weights` of [rows, draws], [draws, runs, cells]."""
        import pandas as pd

        rows = np.concatenate([run.rows for run in runs])
        answers, labels = pd.factorize(np.concatenate([run.labels for run in runs]))
        cell, found = pd.factorize(self._kind_of_row[rows] * len(labels) + answers, sort=True)
        kinds = self._kinds[found // len(labels)]
        cells = dict(zip(("condition", "category", "label"), kinds.T, strict=True))
        cells["prediction"] = labels.astype(object)[found % len(labels)]
        slots = np.repeat(np.arange(len(runs)) * len(found), [len(run.rows) for run in runs]) + cell
        size = len(runs) * len(found)
        if weights is None:
            return Counts(cells, np.bincount(slots, minlength=size).astype(float).reshape(len(runs), -1))
        from scipy import sparse

        members = sparse.csr_array(
            (np.ones(len(rows), weights.dtype), (slots, rows)), shape=(size, len(weights))
        )
        return Counts(cells, (members @ weights).T.astype(float).reshape(-1, len(runs), len(found)))
