"""Finds the function that `--add` names, and reads its settings from its signature."""

import inspect
from collections.abc import Callable, Collection
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator

from search_spaces import InputError
from tuner.planning.systems import imported, source_of

OF_A_FUNCTION = ("train", "validation", "sets", "seed")


def _as_typed(value: Any) -> Any:
    """To scikit-learn, 1 is a count and 1.0 a share."""
    if isinstance(value, str):
        for kind in (int, float):
            with suppress(ValueError):
                return kind(value)
        return {"true": True, "false": False}.get(value.lower(), value)
    return value


# By a setting's default, the values that it takes. A whole number is often short for a float.
TYPES: dict[type, Any] = {
    bool: bool,
    int: Annotated[int | float, BeforeValidator(_as_typed)],
    float: float,
    # Naming them keeps a text such as "none" from becoming None.
    str: str | Literal["none", "None", "null"],
    type(None): Annotated[int | float | bool | str, BeforeValidator(_as_typed)],
}


@dataclass(frozen=True)
class OwnFunction:
    # As "module:function".
    reference: str
    code: list[Path]
    code_digest: str
    arguments: list[str]
    # Each with its default.
    settings: dict[str, Any]
    names_the_groups: bool


def own_function(kind: str, typed: str, group_words: Collection[str]) -> OwnFunction:
    module, _, name = typed.rpartition(":")
    if not (module and name):
        raise InputError(f"Give {kind}:MODULE:FUNCTION, such as {kind}:my_file:my_function for my_file.py.")
    if module.endswith(".py") and not Path(module).is_absolute():
        module = ".".join(Path(module).with_suffix("").parts)
    reference = f"{module}:{name}"
    function = imported(reference, f"The function {reference!r}")
    if not callable(function):
        raise InputError(f"{reference} is a {type(function).__name__}, not a function.")
    every = inspect.signature(function).parameters.values()
    named = [each for each in every if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    given = [each.name for each in named[:2]] if kind == "loss" else OF_A_FUNCTION
    further = [each for each in named if each.name not in given]
    if kind == "loss" and len(named) < 2:
        raise InputError(f"{reference} must take `output` and `batch`.")
    if kind == "function" and "sets" not in [each.name for each in named]:
        raise InputError(
            f"{reference} must take `sets`, the rows to predict, and may take train, validation and seed."
        )
    if lacking := [each.name for each in further if each.default is each.empty]:
        raise InputError(
            f"{reference} is given only {', '.join(given)}, so its `{lacking[0]}` needs a default."
        )
    return OwnFunction(
        reference,
        *source_of(module, [], f"The function {reference!r}"),
        [each.name for each in named],
        {each.name: each.default for each in further if type(each.default) in TYPES},
        _names_any(function, group_words),
    )


def _names_any(function: Callable[..., Any], words: Collection[str]) -> bool:
    """In its own code, or in that of the functions of its module that it calls."""
    seen, codes = set[str](), [getattr(inspect.unwrap(function), "__code__", None)]
    beside = getattr(inspect.unwrap(function), "__globals__", {})
    while codes:
        if (code := codes.pop()) is None:
            continue
        texts = [each for constant in code.co_consts for each in _flat(constant) if isinstance(each, str)]
        if not set(words).isdisjoint([*code.co_names, *texts]):
            return True
        called = [beside.get(name) for name in set(code.co_names) - seen]
        seen.update(code.co_names)
        codes += filter(inspect.iscode, code.co_consts)
        codes += [each.__code__ for each in called if inspect.isfunction(each) and each.__globals__ is beside]
    return False


def _flat(constant: object) -> tuple[object, ...]:
    return constant if isinstance(constant, tuple) else (constant,)
