"""Finds the function that `--add` names, and reads its settings from its signature."""

import inspect
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from types import CodeType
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
    code, code_digest = source_of(module, [], f"The function {reference!r}")
    return OwnFunction(
        reference,
        code,
        code_digest,
        [each.name for each in named],
        {each.name: each.default for each in further if type(each.default) in TYPES},
        _names_any(function, group_words, code),
    )


def _names_any(function: Callable[..., Any], words: Collection[str], own: list[Path]) -> bool:
    """In its code, or in whatever that reaches of the user's `own` files."""
    seen, waiting = set[int](), list[Any]([function])
    while waiting:
        if id(reached := waiting.pop()) in seen or not _is_in(reached, own):
            continue
        seen.add(id(reached))
        if not inspect.isfunction(reached := inspect.unwrap(reached)):
            members = vars(reached if inspect.isclass(reached) else type(reached)).values()
            waiting += [getattr(member, "__func__", member) for member in members]
            continue
        names = set(_names_in(reached.__code__))
        if not names.isdisjoint(words):
            return True
        named = [reached.__globals__.get(name) for name in names]
        if any(each in words for value in named for each in _flat(value) if isinstance(each, str)):
            return True
        waiting += [
            *named,
            *(vars(each).get(name) for each in filter(inspect.ismodule, named) for name in names),
        ]
    return False


def _is_in(value: object, own: list[Path]) -> bool:
    file = getattr(inspect.getmodule(value), "__file__", None) if callable(value) else None
    return bool(file) and any(Path(str(file)).resolve().is_relative_to(part.resolve()) for part in own)


def _names_in(code: CodeType) -> Iterator[str]:
    """Its texts too, and those of the functions inside it."""
    yield from code.co_names
    for constant in code.co_consts:
        texts = (each for each in _flat(constant) if isinstance(each, str))
        yield from _names_in(constant) if inspect.iscode(constant) else texts


def _flat(constant: object) -> tuple[object, ...]:
    return constant if isinstance(constant, tuple) else (constant,)
