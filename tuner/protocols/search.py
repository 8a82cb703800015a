"""Optuna's extra points: for each model, those proposed earlier, and the next once those have ended.

There is no early stopping: a point counts only with all its seeds, and a stopped run is no result.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from search_spaces import InputError
from search_spaces.config import StoredSettings
from tuner.planning.describing import objective_values
from tuner.planning.plan import Plan
from tuner.planning.runs import Point
from tuner.protocols.progress import Progress
from tuner.protocols.protocol import Protocol, Wanted

if TYPE_CHECKING:
    from tuner.protocols.proposals import Tried

# The origin of a point that stands in for one not yet proposed.
UNPROPOSED = "unproposed"


class Search:
    def __init__(self, inner: Protocol, plan: Plan) -> None:
        self.inner, self.plan, self.grid = inner, plan, plan.grid
        self._points: dict[str, Point] = {}

    def ask(self, points: Sequence[Point], progress: Progress) -> Wanted:
        plan = self.plan
        stored = {
            model: plan.store.proposals(name)[: self.grid.extra] for model, name in plan.searches.items()
        }
        so_far = self._ask_with(points, stored, progress)
        if progress.capacity is None or not progress.have_ended(so_far.runs):
            return replace(so_far, possible=self.inner.ask(self._stand_ins(stored), progress).runs)
        new = {
            model: self._propose(model, stored[model], progress)
            for model in stored
            if len(stored[model]) < self.grid.extra
        }
        known = {model: stored[model] + new.get(model, []) for model in stored}
        names = [self._point(model, params).variant for model in new for params in new[model]]
        news = ["Optuna has no untried point left."] if not all(new.values()) else []
        return replace(
            self._ask_with(points, known, progress),
            possible=self.inner.ask(self._stand_ins(known), progress).runs if names else [],
            proposals={plan.searches[model]: proposals for model, proposals in new.items() if proposals},
            news=[*news, f"Optuna proposes {'; '.join(names)}"] if names else news,
        )

    def tried(self, model: str | None, proposals: list[StoredSettings], progress: Progress) -> list["Tried"]:
        from tuner.protocols.proposals import Tried

        space, start = self.plan.spaces[model], self.grid.config(model, self.grid.base, {})
        points = self.grid.points(model) + [self._point(model, params) for params in proposals]
        values = objective_values(self.plan, self.inner.ask(points, progress).runs, progress.validation)
        tried = []
        for point in points:
            params = {name: getattr(point.config, name) for name in space}
            listed = all(
                params[name] in choices for name, choices in space.items() if isinstance(choices, tuple)
            )
            # A variant that differs in some other field says nothing about this space.
            if listed and point.config == start.model_copy(update=params):
                tried.append(Tried(point.variant, point.origin, params, values[point.row]))
        return tried

    def _ask_with(
        self, points: Sequence[Point], proposals: dict[str | None, list[StoredSettings]], progress: Progress
    ) -> Wanted:
        proposed = [self._point(model, params) for model in proposals for params in proposals[model]]
        return self.inner.ask([*points, *proposed], progress)

    def _propose(
        self, model: str | None, stored: list[StoredSettings], progress: Progress
    ) -> list[StoredSettings]:
        """As many as fill the cluster, or none if nothing is left."""
        from tuner.protocols.proposals import propose

        plan, keys = self.plan, self.plan.keys
        known = {keys.of_point(point) for point in self.grid.points(model)}
        known |= {keys.of_point(self._point(model, params)) for params in stored}

        def claim(params: StoredSettings) -> bool:
            try:
                point = self._point(model, params)
                self.inner.ask([point], progress)
            except InputError:
                return False
            is_new = keys.of_point(point) not in known
            known.add(keys.of_point(point))
            return is_new

        def more(proposals: list[StoredSettings], count: int) -> list[StoredSettings]:
            return propose(
                plan.spaces[model],
                plan.objective.direction,
                self.tried(model, proposals, progress),
                count,
                claim,
            )

        # The first needs no Ray, and shows whether anything is left to propose.
        first = more(stored, 1)
        if not first or progress.capacity is None:
            return first
        runs_of_a_point = len(self.inner.ask([self._point(model, first[0])], progress).runs)
        at_once = min(math.ceil(progress.capacity() / runs_of_a_point), self.grid.extra - len(stored))
        return first + more(stored + first, at_once - 1)

    def _point(self, model: str | None, params: StoredSettings) -> Point:
        name = repr([model, params])
        if name not in self._points:
            self._points[name] = self.grid.varied(model, self.grid.base, params, "optuna")
        return self._points[name]

    def _stand_ins(self, proposals: dict[str | None, list[StoredSettings]]) -> list[Point]:
        return [
            Point(f"point {number + 1}", self.grid.config(model, self.grid.base, {}), UNPROPOSED)
            for model in proposals
            for number in range(len(proposals[model]), self.grid.extra)
        ]
