"""Optuna's side of a search. The store keeps the proposals; Optuna's study is rebuilt from it."""

import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Any

import optuna
from optuna import distributions
from optuna.trial import FrozenTrial, TrialState

from search_spaces import Range
from trainables.files import sqlite_uri
from tuner.search_space import Space

RANDOM_POINTS_BEFORE_TPE = 5
TPE_ATTEMPTS, RANDOM_ATTEMPTS = 24, 500
SIGNIFICANT_DIGITS = 3

Params = dict[str, Any]


@dataclass(frozen=True)
class Tried:
    variant: str
    origin: str
    params: Params
    # None for a failed point.
    value: float | None


def propose(
    space: Space, direction: str, tried: Sequence[Tried], count: int, claim: Callable[[Params], bool]
) -> list[Params]:
    """Up to `count` points. `claim` accepts a point that is valid and new, and remembers it."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    trials, proposals = _trials(space, tried), []
    has_grid = any(point.origin == "grid" and point.value is not None for point in tried)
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
            params = next(filter(claim, _candidates(study, space)), None)
        if params is None:
            break
        proposals.append(params)
        trials.append(
            optuna.create_trial(state=TrialState.RUNNING, params=params, distributions=_distributions(space))
        )
    return proposals


def export(database: Path, name: str, space: Space, direction: str, tried: Sequence[Tried]) -> None:
    """Mirrors a search where optuna-dashboard can open it."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    storage = optuna.storages.RDBStorage(sqlite_uri(database))
    study = optuna.create_study(storage=storage, study_name=name, direction=direction, load_if_exists=True)
    trials, held = _trials(space, tried), study.trials
    if [(t.params, t.value) for t in held] != [(t.params, t.value) for t in trials[: len(held)]]:
        # A finished trial cannot change, and a failed point may since have been retried.
        optuna.delete_study(study_name=name, storage=storage)
        study, held = optuna.create_study(storage=storage, study_name=name, direction=direction), []
    study.add_trials(trials[len(held) :])


def _candidates(study: optuna.Study, space: Space) -> Iterator[Params]:
    for attempt in range(TPE_ATTEMPTS + RANDOM_ATTEMPTS):
        if attempt == TPE_ATTEMPTS:
            study.sampler = optuna.samplers.RandomSampler(seed=len(study.trials))
        params = study.ask(_distributions(space)).params
        yield {name: _rounded(value, space[name]) for name, value in params.items()}
    finite = [choices for choices in space.values() if isinstance(choices, tuple)]
    if len(finite) == len(space):
        yield from (dict(zip(space, values, strict=True)) for values in product(*finite))


def _rounded(value: Any, choices: Range | tuple[Any, ...]) -> Any:
    """Short values read well in a table, and can be typed into --set."""
    if isinstance(choices, Range) and isinstance(value, float):
        return min(max(float(f"{value:.{SIGNIFICANT_DIGITS}g}"), choices.low), choices.high)
    return value


def _distributions(space: Space) -> dict[str, distributions.BaseDistribution]:
    def distribution(choices: Range | tuple[Any, ...]) -> distributions.BaseDistribution:
        if isinstance(choices, tuple):
            return distributions.CategoricalDistribution(choices)
        if isinstance(choices.low, int) and isinstance(choices.high, int):
            return distributions.IntDistribution(choices.low, choices.high, log=choices.log)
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
