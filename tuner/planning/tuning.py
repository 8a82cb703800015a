"""The points that `--tune` makes of each row of a study."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import product

from search_spaces import InputError
from search_spaces.baselines import BaselineConfig
from search_spaces.errors import unknown
from trainables.files import digest
from tuner.planning.grid import Grid
from tuner.planning.runs import Point


def check_tuning(grid: Grid) -> None:
    options, fields = grid.options, grid.system.config.model_fields
    for name, values in options.tune.items():
        if name not in fields:
            raise unknown("field to tune", name, fields)
        if name == "model":
            raise InputError("To compare models, repeat --model.")
        if name == "method" and issubclass(grid.system.config, BaselineConfig):
            raise InputError("A row of a table is one method. To compare methods, name them in --variants.")
        if name in (grid.field, *options.set, *options.factorial):
            raise InputError(f"{name} is swept, set or in the factorial, so it cannot be tuned too.")
        if len(set(map(str, values))) < 2:
            raise InputError(f"--tune {name} needs two values or more. For one, use --set.")


def candidates(grid: Grid, point: Point) -> list[Point]:
    """One for each combination that trains differently. A part that the variant turns off stays off."""
    system, settings = grid.system, point.config.model_dump(exclude_unset=True)
    tuned = {name: values for name, values in grid.options.tune.items() if not _is_off(grid, point, name)}
    found: dict[str, Point] = {}
    for values in product(*tuned.values()):
        config = system.resolve(settings, dict(zip(tuned, values, strict=True)))
        taken = config.model_dump(mode="json", include=set(tuned))
        found.setdefault(digest(config.deciding_fields()), replace(point, config=config, tuned=taken))
    return list(found.values())


def tuning_notes(grid: Grid) -> Iterator[str]:
    for variant, settings in grid.variants.items():
        if variant in grid.options.add:
            continue
        for name in grid.options.tune.keys() & settings.keys():
            if name not in grid.system.toggles or settings[name] != grid.system.toggles[name]:
                yield f"--tune {name} overrides the variant {variant}, which has {name}={settings[name]}."


def _is_off(grid: Grid, point: Point, name: str) -> bool:
    toggles = grid.system.toggles
    if name not in toggles or getattr(point.config, name) != toggles[name]:
        return False
    # Where the profile itself has it off, no variant has turned it off.
    return getattr(grid.system.resolve(grid.profile.settings), name) != toggles[name]
