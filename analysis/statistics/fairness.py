"""Whether one variant treats the groups of a set alike."""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import sparse

from analysis.groups import in_a_group, memberships, one_of_each
from analysis.metrics import Counts, Metric
from analysis.metrics.counts import are_the_class
from analysis.metrics.metric import Parts
from analysis.results import Results
from analysis.statistics.differences import LEVEL
from analysis.statistics.levels import Level, Slice

SHUFFLES = 999
# Each variant is asked about two gaps.
LEVEL_OF_A_GAP = LEVEL / 2


@dataclass(frozen=True)
class Chance:
    """The gap that the same predictions have when the rows' groups are shuffled."""

    mean: float
    p: float
    # The groups whose rates are furthest above the overall one, and below it, if beyond chance.
    highest: str | None
    lowest: str | None

    @property
    def is_exceeded(self) -> bool:
        return self.p < LEVEL_OF_A_GAP


class Rates:
    """How often each group's positive rows, or its other rows, are predicted to be positive."""

    def __init__(self, results: Results, evaluation: str, gap: Metric) -> None:
        assert gap.parts and gap.parts.among
        self.results, self.evaluation, (self.positive, of_positives) = results, evaluation, gap.parts.among
        rows = results.rows[evaluation]
        members = in_a_group(memberships(rows))
        counted = are_the_class(rows["label"].to_numpy(), self.positive) == of_positives
        self.members = members[counted[members.index]][["category"]]
        self.sizes = self.members["category"].value_counts().sort_index()
        self._slices = {
            name: Slice(results, evaluation, pd.Series(name, part.index).reindex(range(len(rows))))
            for name, part in self.members.groupby("category")
        }

    def of(self, seeds: pd.DataFrame, group: str) -> Level | None:
        rate = Metric("rate", partial(_rate, positive=self.positive), parts=Parts(()))
        return self._slices[group].level(seeds, rate)

    def chance(self, seeds: pd.DataFrame) -> Chance:
        """A permutation test, on one row of each unit in each group."""
        members = one_of_each(self.members, self.results.units(self.evaluation))
        (places, rows), (groups, names) = pd.factorize(members.index), pd.factorize(members["category"])
        sizes = np.bincount(groups)
        shares = sparse.csr_array((1 / sizes[groups], (groups, places)))
        flagged, rng = self._flagged(seeds)[rows], np.random.default_rng(0)
        orders = (rng.permutation(len(rows)) if number else slice(None) for number in range(1 + SHUFFLES))
        # [1 + shuffles, groups, models]
        rates = np.array([shares @ flagged[order] for order in orders])
        # In proportion to standard errors, so that a tiny group's noise hides nothing.
        excess = (rates.mean(axis=2) - flagged.mean()) * np.sqrt(sizes / (1 - sizes / (len(rows) + 1)))
        furthest = np.abs(excess).max(axis=1)

        def p_of(distance: float) -> float:
            return float(np.mean(furthest >= distance - 1e-9))

        def furthest_of(distances: np.ndarray) -> str | None:
            return names[distances.argmax()] if p_of(distances.max()) < LEVEL_OF_A_GAP else None

        return Chance(
            mean=100 * float(np.ptp(rates[1:], axis=1).mean()),
            p=p_of(furthest[0]),
            highest=furthest_of(excess[0]),
            lowest=furthest_of(-excess[0]),
        )

    def _flagged(self, seeds: pd.DataFrame) -> np.ndarray:
        """[rows, models]. Folds that share the rows between them are one model."""
        is_pooled = self.results.study.data.is_pooled(self.evaluation)
        models = list(seeds["keys"]) if is_pooled else [(key,) for keys in seeds["keys"] for key in keys]
        flagged = np.zeros((len(self.results.rows[self.evaluation]), len(models)))
        for number, keys in enumerate(models):
            for run in (self.results.predictions(key, self.evaluation) for key in keys):
                flagged[run.rows, number] = are_the_class(run.labels, self.positive)
        return flagged


def _rate(counts: Counts, positive: str | None) -> np.ndarray:
    return counts.mean(100 * are_the_class(counts.cells["prediction"], positive))
