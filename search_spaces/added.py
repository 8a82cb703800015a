"""The config of a study with variants from `--add`. Any system's config can be extended to one."""

import pkgutil
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from pydantic import BaseModel, ConfigDict, create_model

from search_spaces.config import Precision, StoredSettings, TrainingConfig

# Each is a `Method`.
KINDS = {
    "loss": "trainables.methods.added.loss:AddedLoss",
    "function": "trainables.methods.added.function:AddedFunction",
    "pretrained": "trainables.methods.added.pretrained:AddedClassifier",
    "prompt": "trainables.methods.added.prompt:AddedPrompt",
    "predictions": "trainables.methods.added.predictions:AddedPredictions",
}
RECIPE = "trainables.methods.recipe:BaselineRecipe"


class Addition(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: str
    what: str
    # Of its source or its files, and of what the options say of them. It stands for all this in a key.
    identity: str
    is_fixed: bool = False
    # The user's top-level modules that its code is in, each with the digest of its code.
    modules: dict[str, str] = {}
    # The fields that it reads, and whether its code names the groups.
    settings: tuple[str, ...] = ()
    takes_validation: bool = False
    reads_groups: bool = False
    # What --label says of a model's labels.
    labels: dict[str, str] = {}
    # For each run, the file of each set that has one.
    files: tuple[dict[str, str], ...] = ()
    file_digests: tuple[str, ...] = ()


# For mypy it is a config. As one, it would put its own defaults in place of the system's.
class WithAdditions(TrainingConfig if TYPE_CHECKING else object):  # type: ignore[misc]
    """An added variant answers through its method, and any other as the system's own config does."""

    if TYPE_CHECKING:
        added: Addition | None

    @property
    def _method(self) -> Any:
        return pkgutil.resolve_name(KINDS[self.added.kind])(self) if self.added else super()._method

    @property
    def recipe_around(self) -> str | None:
        return RECIPE if self.added else super().recipe_around

    @property
    def groups_read(self) -> str | None:
        return self._method.groups_read if self.added else super().groups_read

    @property
    def inference_precision(self) -> Precision:
        return self.precision if self.added else super().inference_precision

    @property
    def chooses_its_epoch(self) -> bool:
        return super().chooses_its_epoch and (not self.added or self._method.takes_steps)

    @property
    def keeps_the_base_model(self) -> bool:
        return super().keeps_the_base_model and (not self.added or self._method.takes_steps)

    def inert_fields(self) -> set[str]:
        if not self.added:
            return super().inert_fields() | self._added_fields()
        fields = type(self).model_fields.keys()
        inert = super().inert_fields() | {"method"} if self._method.takes_steps else set(fields)
        return (inert | self._added_fields()) & fields - {"added", *self._method.fields_read}

    def deciding_fields(self) -> dict[str, Any]:
        added = {"added": f"{self.added.kind} {self.added.identity}"} if self.added else {}
        # A function's own setting may have the name of a field that is otherwise left out.
        own = (
            self.model_dump(mode="json", include=set(self.added.settings), exclude_defaults=True)
            if self.added
            else {}
        )
        return super().deciding_fields() | own | added

    def stored(self) -> StoredSettings:
        """A run is the same in every study, so it has no field of another variant's."""
        own = {"added", *self.added.settings} if self.added else set()
        return self.model_dump(mode="json", exclude=self._added_fields() - own)

    def _added_fields(self) -> set[str]:
        own: Any = type(self).__bases__[-1]
        return set(type(self).model_fields) - set(own.model_fields)


def with_additions(config: type[TrainingConfig], settings: Mapping[str, Any]) -> type[TrainingConfig]:
    """`settings` has each one's type. Those that the config lacks become its fields."""
    fields: dict[str, Any] = {
        name: (kind | None, None) for name, kind in settings.items() if name not in config.model_fields
    }
    bases: Any = WithAdditions, config
    return create_model(config.__name__, __base__=bases, added=(Addition | None, None), **fields)


def addition_of(config: TrainingConfig) -> Addition | None:
    return config.added if isinstance(config, WithAdditions) else None
