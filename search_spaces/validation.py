"""Builds a pydantic model from users' values, with one readable error."""

from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ValidationError

from search_spaces.errors import InputError, unknown

Model = TypeVar("Model", bound=BaseModel)


def validated(model: type[Model], values: Mapping[str, Any], kind: str, context: str | None = None) -> Model:
    for name in values:
        if name not in model.model_fields:
            raise unknown(kind, name, model.model_fields)
    try:
        return model.model_validate(values, context=context)
    except ValidationError as error:
        first = error.errors()[0]
        reason = first["msg"].removeprefix("Value error, ")
        if not first["loc"]:
            raise InputError(f"{reason}.") from None
        raise InputError(f"Bad value {first['input']!r} for {kind} {first['loc'][0]}: {reason}.") from None
