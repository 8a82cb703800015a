"""Deletes the temporary models of a study's runs once no study wants them."""

from collections.abc import Mapping, Sequence

from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.planning.work import Work


class KeptModels:
    def __init__(self, plan: Plan) -> None:
        self.plan, self.store, earlier = plan, plan.store, plan.store.study(plan.name)
        others = (study for study in self.store.studies() if study.name != plan.name)
        self._wanted_by_others = {key for study in others for key in study.models_wanted}
        # Its earlier best stay until they are beaten.
        self._unbeaten = set(earlier.models_kept if earlier else ())
        self._seen = set(earlier.models_needed if earlier else ())
        self.needed: set[str] = set()
        # For each encoder, the merit and the key of the best run that has a model.
        self._best: dict[str, tuple[float, str]] = {}

    @property
    def best(self) -> list[str]:
        return sorted({*self._unbeaten, *(key for _, key in self._best.values())})

    def expect(self, work: Sequence[Work]) -> None:
        """A model stays until it has been scored, or a second stage has started from it."""
        self.needed = {each.key for each in work if not each.train or each.gives_model}
        self.needed |= {each.need.key for each in work if each.need and each.need.rows is None}
        self._seen |= self.needed

    def consider(self, run: Run, validation: Mapping[str, float] | None) -> None:
        plan, key = self.plan, self.plan.keys.of_run(run)
        if not self.store.model(key):
            return
        self._seen.add(key)
        if plan.keep_models == "all":
            self.store.keep_for_good(key)
        if plan.keep_models == "best" and validation:
            self._unbeaten.discard(key)
            entry, encoder = (plan.objective.merit(validation), key), run.config.model
            self._best[encoder] = max(entry, self._best.get(encoder, entry))

    def delete_unwanted(self) -> None:
        unwanted = self._seen - self._wanted_by_others - self.needed - set(self.best)
        for key in filter(self.store.is_temporary, unwanted):
            self.store.remove_model(key)
        self._seen -= unwanted
