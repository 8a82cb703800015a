"""Holds the models that a study wants, and lets go of the others."""

from collections.abc import Iterable, Mapping
from functools import cached_property

from tuner.planning.keeping import as_best, as_needed
from tuner.planning.plan import Plan
from tuner.planning.runs import Run


class KeptModels:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.store = plan, plan.store
        # For each encoder, the merit and the key of the best run that has a model.
        self._best: dict[str, tuple[float, str]] = {}

    def consider(self, run: Run, validation: Mapping[str, float] | None) -> None:
        plan, key = self.plan, self.plan.keys.of_run(run)
        if plan.keep_models == "all" and self.store.holders(key):
            self.store.set_holders(key, None)
        if plan.keep_models != "best" or not validation or not self.store.model(key):
            return
        entry, encoder = (plan.objective.merit(validation), key), run.config.model
        beaten, self._best[encoder] = sorted([entry, self._best.get(encoder, entry)])
        self._hold(self._best[encoder][1], as_best(plan))
        if beaten[1] != self._best[encoder][1]:
            # A released study held its model under its whole name.
            for holder in (as_best(plan), plan.name):
                self._let_go(beaten[1], holder)

    def hold_as_needed(self, keys: Iterable[str]) -> None:
        for key in keys:
            self._hold(key, as_needed(self.plan))

    def let_go_of_needed(self) -> None:
        """Also of those that an interrupted command left."""
        for key in self.store.held_models():
            self._let_go(key, as_needed(self.plan))

    def _hold(self, key: str, holder: str) -> None:
        if (holders := self.store.holders(key)) is not None and holder not in holders:
            self.store.set_holders(key, holders | {holder})

    def _let_go(self, key: str, holder: str) -> None:
        if holder in (holders := self.store.holders(key) or set()):
            self.store.set_holders(key, None if key in self._wanted_for_good else holders - {holder})

    @cached_property
    def _wanted_for_good(self) -> set[str]:
        studies = (study for study in self.store.studies() if study.wants_every_model)
        return {key for study in studies for point in study.points for key in point.keys}
