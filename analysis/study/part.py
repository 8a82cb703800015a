"""The base of a study's records."""

from pydantic import BaseModel, ConfigDict


class Part(BaseModel):
    """A field with a default may be absent from a file, and is then not written back."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)
