"""One model's extra points: those proposed earlier, and the next ones."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from search_spaces import InputError
from trainables.files import digest
from tuner.grid import Grid, Point
from tuner.inputs import Inputs
from tuner.objective import Objective
from tuner.search_space import search_space

if TYPE_CHECKING:
    from tuner.proposals import Tried


class Search:
    def __init__(
        self,
        grid: Grid,
        model: str | None,
        inputs: Inputs,
        objective: Objective,
        value: Callable[[Point], float | None],
    ) -> None:
        self.grid, self.model, self.inputs, self.objective, self.value = grid, model, inputs, objective, value
        self.space = search_space(grid, model)
        self.fixed = grid.points(model)
        configs = [grid.config(model, grid.base, {}), *(point.config for point in self.fixed)]
        identity = [
            list(map(inputs.point_key, configs)),
            repr(self.space),
            sorted(grid.options.seeds),
            objective.name,
        ]
        self.name = f"{grid.system.name}-{grid.kind}-{digest(identity)[:8]}"

    def points(self) -> list[Point]:
        return [self._point(params) for params in self.inputs.store.proposals(self.name)[: self.grid.extra]]

    def extend(self, count: int) -> list[Point]:
        """Stores up to `count` new proposals before any of them runs. None means that none is left."""
        from tuner.proposals import propose

        store = self.inputs.store
        known = {self.inputs.point_key(point.config) for point in self.fixed + self.points()}

        def claim(params: dict[str, Any]) -> bool:
            try:
                key = self.inputs.point_key(self._point(params).config)
            except InputError:
                return False
            is_new = key not in known
            known.add(key)
            return is_new

        proposals = propose(self.space, self.objective.direction, self._tried(), count, claim)
        store.save_proposals(self.name, store.proposals(self.name) + proposals)
        return [self._point(params) for params in proposals]

    def export(self) -> None:
        from tuner.proposals import export

        export(
            self.inputs.store.root / "optuna.db",
            self.name,
            self.space,
            self.objective.direction,
            self._tried(),
        )

    def _point(self, params: dict[str, Any]) -> Point:
        return self.grid.varied(self.model, self.grid.base, params, "optuna")

    def _tried(self) -> list["Tried"]:
        from tuner.proposals import Tried

        tried, start = [], self.grid.config(self.model, self.grid.base, {})
        for point in self.fixed + [self._point(params) for params in self.inputs.store.proposals(self.name)]:
            params = {name: getattr(point.config, name) for name in self.space}
            listed = all(
                params[name] in choices for name, choices in self.space.items() if isinstance(choices, tuple)
            )
            # A variant that differs in some other field says nothing about this space.
            if listed and point.config == start.model_copy(update=params):
                tried.append(Tried(point.variant, point.origin, params, self.value(point)))
        return tried
