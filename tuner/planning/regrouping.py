"""Finds a run's stored predictions for rows that differ from a study's only in their groups."""

from collections.abc import Iterable
from functools import cache

import pandas as pd

from analysis.metrics.counts import STRATUM
from trainables.data.fingerprints import fingerprint
from trainables.methods.method import method_of
from trainables.sharing import reads_ids_or_categories
from tuner.planning.inputs import Inputs
from tuner.planning.runs import Run


class Regrouping:
    def __init__(self, inputs: Inputs) -> None:
        self.inputs, self.store = inputs, inputs.store
        self._of_stored, self._of_wanted = cache(self._stored), cache(self._wanted)

    def sources(self, key: str, run: Run, lacking: Iterable[str]) -> dict[str, str]:
        """For each lacking set, the hash of the rows whose predictions serve, if all have one."""
        method = method_of(run.config)
        recipe = self.inputs.loaded.system.make_recipe(run.config, 0)
        if not method.producer or (method.reads_tokens and reads_ids_or_categories(recipe)):
            return {}
        scored = {
            self._of_stored(rows): rows
            for rows in self.store.evaluated_on(key)
            if self.store.metrics(key, rows)
        }
        names = {rows: name for name, rows in self.inputs.data.of(run.fold).evaluations.items()}
        wanted = {rows: self._of_wanted(run.fold, names[rows]) if rows in names else "" for rows in lacking}
        return (
            {rows: scored[plain] for rows, plain in wanted.items()} if {*wanted.values()} <= {*scored} else {}
        )

    def _stored(self, rows_hash: str) -> str | None:
        return None if (rows := self.store.rows(rows_hash)) is None else _without_groups(rows)

    def _wanted(self, fold: int | None, name: str) -> str:
        return _without_groups(self.inputs.split(fold).sets[name].rows)


def _without_groups(rows: pd.DataFrame) -> str:
    return fingerprint(rows.drop(columns=["category", STRATUM], errors="ignore"))
