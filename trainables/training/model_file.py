"""The file that says how to use a kept model. Reading it needs no torch."""

from pydantic import Field, JsonValue

from search_spaces.config import StoredSettings
from search_spaces.layout import Shape
from trainables.documents import Document
from trainables.encoder.kinds import Token

MODEL_FORMAT = 2
MODEL_FILE = "debias-tune.json"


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
