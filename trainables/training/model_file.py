"""The file that says how to use a kept model. Reading it needs no torch."""

from pathlib import Path

from pydantic import Field, JsonValue

from search_spaces.config import StoredSettings
from search_spaces.errors import InputError
from search_spaces.layout import Shape
from trainables.documents import Document
from trainables.encoder.kinds import Token
from trainables.encoder.sources import identity_of, locate_model

MODEL_FORMAT = 2
MODEL_FILE = "debias-tune.json"


class Base(Document):
    """The checkpoint that a kept model needs beside its own weights."""

    # On the hub, or a folder's whole path.
    name: str
    # The fingerprint of its files.
    identity: str


class ModelFile(Document):
    format: int
    # As "module:attribute".
    system: str
    config: StoredSettings
    seed: int
    # What the recipe's `fit` learned.
    fitted: dict[str, JsonValue]
    token: Token = "first"
    # The classes and texts, where the training rows gave them.
    shape: Shape | None = None
    # The training file's header for each column that the model reads, where it is not our name.
    headers: dict[str, str] = Field(default_factory=dict)
    # Given where the folder holds only what trained.
    base: Base | None = None

    def checkpoint(self, folder: Path) -> Path:
        """The folder with the tokenizer and the encoder of the model that is kept in `folder`."""
        if not self.base:
            return folder
        needs = f"{folder} holds only the weights that trained, and needs {self.base.name} for the rest."
        try:
            found = locate_model(self.base.name)
        except InputError as error:
            raise InputError(f"{needs} {error}") from None
        if identity_of(found) != self.base.identity:
            raise InputError(f"{needs} Its files have changed since, so the answers would be wrong.")
        return found
