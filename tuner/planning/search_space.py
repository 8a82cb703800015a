"""What Optuna may vary in each kind of study."""

from typing import Any

from search_spaces import InputError, Layout, Range
from search_spaces.baselines import BaselineConfig
from search_spaces.errors import unknown
from trainables.methods.method import method_of
from tuner.planning.grid import Grid

Space = dict[str, Range | tuple[Any, ...]]


def search_space(grid: Grid, model: str | None, layout: Layout) -> Space:
    system, options = grid.system, grid.options
    start = grid.config(model, grid.base, {})
    if grid.field:
        values = [getattr(point.config, grid.field) for point in grid.points(model)]
        if len(values) < 2 or any(type(value) not in (int, float) for value in values):
            raise InputError(
                "--extra-trials searches between the sweep's values, so it needs two numbers or more."
            )
        return {grid.field: Range(min(values), max(values), knots=tuple(sorted(values)))}
    toggles: Space = {
        name: (getattr(start, name), off)
        for name, off in system.toggles.items()
        if getattr(start, name) != off
    }
    space = toggles if grid.kind == "ablate" else toggles | dict(system.ranges)
    if grid.kind == "search" and isinstance(start, BaselineConfig) and start.method:
        ranged = system.optional_ranges.keys()
        own = {
            name: system.optional_ranges[name]
            for name in method_of(start).fields_in_effect(layout)
            if name in ranged
        }
        if idle := start.methods_fields().intersection(options.fields, ranged) - own.keys():
            raise InputError(
                f"{min(idle)} has no effect in {start.method} as it is set, so it cannot be searched."
            )
        space = {name: choices for name, choices in (space | own).items() if name not in start.inert_fields()}
    if options.fields:
        known = space | dict(system.optional_ranges)
        for name in options.fields:
            if name not in known:
                raise unknown("field to search", name, known)
        space = {name: known[name] for name in options.fields}
    elif grid.kind == "search":
        # Some variants fix a field: `formal` allows no adversary.
        ranges = {name: choices for name, choices in space.items() if isinstance(choices, Range)}
        fixed = [
            name for name, span in ranges.items() if not grid.allows(model, grid.base, {name: span.high})
        ]
        space = {name: choices for name, choices in space.items() if name not in fixed}
    space = {name: choices for name, choices in space.items() if name not in (*options.set, *options.tune)}
    if not space:
        raise InputError(
            f"Nothing is left to search: {system.name} has no toggle or range that is not set or tuned."
        )
    return space
