"""How many rows of each kind got each prediction."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

if TYPE_CHECKING:
    import pandas as pd

Trait = Literal["condition", "category", "label", "prediction"]
# The category of a set that has no such column, and of a row whose cell there is empty.
NO_CATEGORY, NO_GROUP = "none", "(no group)"
# Stands for a prediction that is none of the task's classes, such as a refusal to answer.
NO_CLASS = "(no class)"
# Between the groups of a row that is in several.
BOTH = " ∩ "
# Where rules gave the rows their categories, this column has the file's own, by which they are split.
STRATUM = "stratum"
GROUP: tuple[Trait, Trait] = ("condition", "category")
# With a class's name, it names that class's column of probabilities.
PROBABILITIES = "probabilities_"


def groups_in(category: Any) -> list[Any]:
    return category.split(BOTH) if isinstance(category, str) else [category]


def are_the_class(labels: np.ndarray, name: str | None) -> np.ndarray:
    spellings = {label for label in set(labels.tolist()) if name and str(label).lower() == name.lower()}
    return np.array([label in spellings for label in labels.tolist()], bool)


@dataclass(frozen=True)
class Counts:
    """The counts of many runs and resamples at once. So each figure is an array, with one entry for each."""

    # For each cell, its condition, category, gold label and prediction. For a metric that reads
    # probabilities, a cell is one row of one run, and has those too.
    cells: Mapping[str, np.ndarray]
    # [..., cells]
    values: np.ndarray

    def where(self, **traits: Any) -> "Counts":
        """The rows with this `condition`, `category`, `label` or `prediction`, or with all those given."""
        return self.only(np.logical_and.reduce([self.cells[name] == value for name, value in traits.items()]))

    def by(self, trait: Trait) -> dict[Any, "Counts"]:
        """The rows of each value of a trait, in sorted order."""
        cells: dict[Any, list[int]] = {}
        for cell, value in enumerate(self.cells[trait].tolist()):
            cells.setdefault(value, []).append(cell)
        return {value: self.only(np.array(cells[value])) for value in sorted(cells, key=str)}

    def totals(self, *traits: Trait, like: "Counts | None" = None) -> np.ndarray:
        """[..., kinds]: the rows of each combination of these traits that occurs here, or in `like`."""
        numbers = {kind: number for number, kind in enumerate((like or self).kinds(*traits))}
        return self.sums(np.array([numbers[kind] for kind in self._traits(traits)], int), len(numbers))

    def sums(self, parts: np.ndarray, count: int, of_cells: np.ndarray | None = None) -> np.ndarray:
        """[..., count]: the rows, or their sum of a figure, in the part that each cell is numbered with."""
        from scipy import sparse

        weights = np.ones(len(parts)) if of_cells is None else of_cells
        members = sparse.csr_array((weights, (parts, np.arange(len(parts)))), (count, len(parts)))
        flat = self.values.reshape(math.prod(self.values.shape[:-1]), len(parts))
        return (members @ flat.T).T.reshape(*self.values.shape[:-1], count)

    @property
    def in_each_group(self) -> "Counts":
        """A row that is in several groups counts once in each, under that group's name alone."""
        groups = list(map(groups_in, self.cells["category"].tolist()))
        if sum(map(len, groups)) == len(groups):
            return self
        repeated = self.only(np.repeat(np.arange(len(groups)), list(map(len, groups))))
        names = np.array([name for each in groups for name in each], object)
        return Counts({**repeated.cells, "category": names}, repeated.values)

    @property
    def undefined(self) -> np.ndarray:
        """What a metric gives for rows that cannot have it."""
        return np.full(self.values.shape[:-1], np.nan)

    def kinds(self, *traits: Trait) -> list[tuple[Any, ...]]:
        return sorted(set(self._traits(traits)), key=str)

    def accuracies(self, *traits: Trait) -> np.ndarray:
        """[..., kinds], in percent. It is NaN where there are no rows."""
        return 100 * self.correct.totals(*traits, like=self) / self.totals(*traits)

    @property
    def correct(self) -> "Counts":
        return self.only(self.cells["label"] == self.cells["prediction"])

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

    @property
    def probabilities(self) -> dict[str, np.ndarray]:
        """By the class's name, [cells]."""
        return {
            name.removeprefix(PROBABILITIES): values
            for name, values in self.cells.items()
            if name.startswith(PROBABILITIES)
        }

    def mean(self, of_cells: np.ndarray) -> np.ndarray:
        """The mean over the rows of a figure that each cell has."""
        return self.values @ np.asarray(of_cells, float) / self.total

    def _traits(self, traits: Sequence[Trait]) -> Iterator[tuple[Any, ...]]:
        return zip(*(self.cells[trait].tolist() for trait in traits), strict=True)

    def only(self, chosen: np.ndarray) -> "Counts":
        return Counts({name: values[chosen] for name, values in self.cells.items()}, self.values[..., chosen])


@dataclass(frozen=True)
class Predicted:
    """One run's predictions, and the positions of their rows in the evaluation set."""

    rows: np.ndarray
    labels: np.ndarray
    # By the class's name. They are read only for a metric that needs them.
    probabilities: Mapping[str, np.ndarray] = field(default_factory=dict)

    @classmethod
    def of_all(cls, labels: np.ndarray) -> "Predicted":
        return cls(np.arange(len(labels)), labels)

    @classmethod
    def together(cls, runs: Sequence["Predicted"]) -> "Predicted":
        shared = [name for name in runs[0].probabilities if all(name in run.probabilities for run in runs)]
        return cls(
            np.concatenate([run.rows for run in runs]),
            np.concatenate([run.labels for run in runs]),
            {name: np.concatenate([run.probabilities[name] for run in runs]) for name in shared},
        )

    def part(self, chosen: np.ndarray) -> "Predicted":
        probabilities = {name: values[chosen] for name, values in self.probabilities.items()}
        return Predicted(self.rows[chosen], self.labels[chosen], probabilities)

    def agrees_with(self, other: "Predicted", in_probabilities: bool = True) -> bool:
        names = self.columns if in_probabilities else ["prediction"]
        return all(np.array_equal(self.columns[name], other.columns.get(name, ())) for name in names)

    @property
    def columns(self) -> dict[str, np.ndarray]:
        """As `evaluate` takes them."""
        probabilities = {PROBABILITIES + name: values for name, values in self.probabilities.items()}
        return {"prediction": self.labels, **probabilities}


class Tally:
    """Counts runs' predictions on one evaluation set."""

    def __init__(self, rows: "pd.DataFrame") -> None:
        traits = rows.reindex(columns=[*GROUP, "label"], fill_value=NO_CATEGORY)
        self._kind_of_row = np.zeros(len(rows), int)
        for _, column in traits.items():
            codes = column.factorize(use_na_sentinel=False)[0]
            self._kind_of_row = self._kind_of_row * (codes.max(initial=0) + 1) + codes
        _, firsts, numbers = np.unique(self._kind_of_row, return_index=True, return_inverse=True)
        # Kinds are numbered by their first rows.
        self._kind_of_row = np.argsort(np.argsort(firsts))[numbers]
        self._kinds = traits.iloc[np.sort(firsts)].to_numpy(object)

    def most_cells(self, runs: int) -> int:
        return min(runs * len(self._kind_of_row), len(self._kinds) * len(set(self._kinds[:, -1])))

    def count(
        self, runs: Sequence[Predicted], weights: np.ndarray | None = None, by_row: bool = False
    ) -> Counts:
        """[runs, cells], or with `weights` of [rows, draws], [draws, runs, cells].

        Every kind of row in the set has a cell, even if these runs saw none, so that groups line up.
        """
        import pandas as pd

        seen = Predicted.together(runs)
        kinds, size = self._kind_of_row[seen.rows], len(seen.rows)
        unseen = np.flatnonzero(np.bincount(kinds, minlength=len(self._kinds)) == 0)
        kinds, sources = np.append(kinds, unseen), np.append(np.arange(size), np.zeros_like(unseen))
        answers = pd.factorize(seen.labels)[0][sources]
        names = np.arange(len(kinds)) if by_row else kinds * (answers.max() + 1) + answers
        cell, found = pd.factorize(names, sort=True)
        example = np.empty(len(found), int)
        example[cell] = np.arange(len(cell))
        cells = dict(zip(("condition", "category", "label"), self._kinds[kinds[example]].T, strict=True))
        columns = seen.part(sources[example]).columns
        cells |= (columns if by_row else {}) | {"prediction": columns["prediction"].astype(object)}
        slots = np.repeat(np.arange(len(runs)) * len(found), [len(run.rows) for run in runs]) + cell[:size]
        shape = len(runs), len(found)
        if weights is None:
            return Counts(cells, np.bincount(slots, minlength=math.prod(shape)).astype(float).reshape(shape))
        from scipy import sparse

        members = sparse.csr_array(
            (np.ones(size, weights.dtype), (slots, seen.rows)), shape=(math.prod(shape), len(weights))
        )
        return Counts(cells, (members @ weights).T.astype(float).reshape(-1, *shape))
