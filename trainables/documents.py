"""The base of every typed JSON file."""

from typing import Any

from pydantic import BaseModel, ConfigDict


class Document(BaseModel):
    """It keeps fields that it does not know, and writes none that it was not given, so it round-trips."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", exclude_unset=True)
