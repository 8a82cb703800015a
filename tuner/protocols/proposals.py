"""Optuna's side of a search. The store keeps the proposals; Optuna's study is rebuilt from it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import optuna
from optuna import distributions
from optuna.trial import FrozenTrial, TrialState

from search_spaces import Range
from search_spaces.config import StoredSettings
from trainables.files import sqlite_uri
from tuner.planning.objective import Direction
from tuner.planning.search_space import Space

RANDOM_POINTS_BEFORE_TPE = 5
TPE_ATTEMPTS, RANDOM_ATTEMPTS = 24, 500
SIGNIFICANT_DIGITS = 3
# A point within this share of every range from a tried one is its twin. It shrinks as the points grow many.
NEAR = 0.05

Params = StoredSettings


@dataclass(frozen=True)
class Tried:
    variant: str
    origin: str
    params: Params
    # None for a failed point.
    value: float | None


def propose(
    space: Space, direction: Direction, tried: Sequence[Tried], count: int, claim: Callable[[Params], bool]
) -> list[Params]:
    """Up to `count` points. `claim` accepts a point that is valid and new, and remembers it."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    spaced: Space = {name: Range(0.0, 1.0) if _knots(choices) else choices for name, choices in space.items()}
    trials = _trials(spaced, [replace(point, params=_to_sampler(point.params, space)) for point in tried])
    has_grid = any(point.origin == "grid" and point.value is not None for point in tried)
    proposals = []
    for _ in range(count):
        # The seed moves on with the study, or a rebuilt study would repeat its suggestion.
        with warnings.catch_warnings(action="ignore"):
            sampler = optuna.samplers.TPESampler(
                seed=len(trials),
                n_startup_trials=1 if has_grid else RANDOM_POINTS_BEFORE_TPE,
                constant_liar=True,
            )
            study = optuna.create_study(direction=direction, sampler=sampler)
            study.add_trials(trials)
            drawn = (_from_sampler(params, space) for params in _draws(study, spaced))
            apart = (
                params for params in drawn if not _has_a_twin(_to_sampler(params, space), trials, spaced)
            )
            params = next(filter(claim, apart), None)
        if params is None:
            break
        proposals.append(params)
        running = {"params": _to_sampler(params, space), "distributions": _distributions(spaced)}
        trials.append(optuna.create_trial(state=TrialState.RUNNING, **running))  # type: ignore[arg-type]
    return proposals


def export(database: Path, name: str, space: Space, direction: Direction, tried: Sequence[Tried]) -> None:
    """Mirrors a search where optuna-dashboard can open it."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    # SQLite would make it writable by its owner alone, whatever the umask.
    database.touch()
    storage = optuna.storages.RDBStorage(sqlite_uri(database))
    study = optuna.create_study(storage=storage, study_name=name, direction=direction, load_if_exists=True)
    trials, held = _trials(space, tried), study.trials
    if [(t.params, t.value) for t in held] != [(t.params, t.value) for t in trials[: len(held)]]:
        # A finished trial cannot change, and a failed point may since have been retried.
        optuna.delete_study(study_name=name, storage=storage)
        study, held = optuna.create_study(storage=storage, study_name=name, direction=direction), []
    study.add_trials(trials[len(held) :])


def _draws(study: optuna.Study, space: Space) -> Iterator[Params]:
    for attempt in range(TPE_ATTEMPTS + RANDOM_ATTEMPTS):
        if attempt == TPE_ATTEMPTS:
            study.sampler = optuna.samplers.RandomSampler(seed=len(study.trials))
        yield study.ask(_distributions(space)).params
    finite = [choices for choices in space.values() if isinstance(choices, tuple)]
    if len(finite) == len(space):
        yield from (dict(zip(space, values, strict=True)) for values in product(*finite))


def _has_a_twin(params: dict[str, Any], trials: Sequence[FrozenTrial], space: Space) -> bool:
    near = min(NEAR, 1 / (3 * len(trials) + 3))

    def is_near(name: str, other: Any) -> bool:
        choices = space[name]
        if isinstance(choices, tuple):
            return params[name] == other
        ends = [params[name], other, choices.low, choices.high]
        ours, theirs, low, high = np.log(ends) if choices.log else ends
        return abs(ours - theirs) < near * (high - low)

    return any(all(is_near(name, trial.params[name]) for name in space) for trial in trials)


def _knots(choices: Range | tuple[Any, ...]) -> tuple[float, ...]:
    return choices.knots if isinstance(choices, Range) else ()


def _to_sampler(params: dict[str, Any], space: Space) -> dict[str, Any]:
    """TPE takes a crowd of points for a bad region, so it sees a sweep's grid evenly spaced."""
    return {
        name: float(np.interp(value, knots, np.linspace(0, 1, len(knots))))
        if (knots := _knots(space[name]))
        else value
        for name, value in params.items()
    }


def _from_sampler(drawn: dict[str, Any], space: Space) -> Params:
    params = dict(drawn)
    for name, choices in space.items():
        if isinstance(choices, Range):
            value = drawn[name]
            if choices.knots:
                value = np.interp(value, np.linspace(0, 1, len(choices.knots)), choices.knots)
            # Short values read well in a table, and can be typed into --set.
            short = round(value) if choices.is_whole else float(f"{value:.{SIGNIFICANT_DIGITS}g}")
            params[name] = min(max(short, choices.low), choices.high)
    return params


def _distributions(space: Space) -> dict[str, distributions.BaseDistribution]:
    def distribution(choices: Range | tuple[Any, ...]) -> distributions.BaseDistribution:
        if isinstance(choices, tuple):
            return distributions.CategoricalDistribution(choices)
        if choices.is_whole:
            return distributions.IntDistribution(int(choices.low), int(choices.high), log=choices.log)
        return distributions.FloatDistribution(choices.low, choices.high, log=choices.log)

    return {name: distribution(choices) for name, choices in space.items()}


def _trials(space: Space, tried: Sequence[Tried]) -> list[FrozenTrial]:
    return [
        optuna.create_trial(
            state=TrialState.FAIL if point.value is None else TrialState.COMPLETE,
            value=point.value,
            params=point.params,
            distributions=_distributions(space),
            user_attrs={"variant": point.variant, "origin": point.origin},
        )
        for point in tried
    ]
