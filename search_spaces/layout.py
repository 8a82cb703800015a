"""What a system's rows look like in users' files."""

from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass, field
from typing import Any

Label = str | bool


@dataclass(frozen=True)
class Column:
    """A column, its other names and, for a label, each lower-case spelling with its meaning."""

    name: str
    aliases: tuple[str, ...] = ()
    spellings: Mapping[str, Label] = field(default_factory=dict)


ID = Column("id", ("idx", "uid"))


@dataclass(frozen=True, kw_only=True)
class Layout:
    texts: tuple[Column, ...]
    label: Column
    classes: tuple[Label, ...]
    # Further labels that training needs and evaluation may do without.
    attributes: tuple[Column, ...] = ()
    category: Column = field(default_factory=lambda: Column("category", ("slice",)))
    # A gold label that covers several classes, in evaluation sets only.
    coarse_labels: Mapping[str, tuple[Label, ...]] = field(default_factory=dict)
    # Names a row's condition from its label and attributes. Without it, the condition is the label.
    condition_of: Callable[..., str] | None = None
    conditions: tuple[str, ...] = ()

    @property
    def columns(self) -> list[Column]:
        return [ID, *self.texts, self.label, *self.attributes, self.category]

    @property
    def column_names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def text_names(self) -> list[str]:
        return [column.name for column in self.texts]

    @property
    def attribute_names(self) -> list[str]:
        return [column.name for column in self.attributes]

    @property
    def training_conditions(self) -> tuple[str, ...]:
        return self.conditions or tuple(str(label).lower() for label in self.classes)

    @property
    def label_spellings(self) -> dict[str, Any]:
        plain = {str(label).lower(): label for label in (*self.classes, *self.coarse_labels)}
        return plain | dict(self.label.spellings)

    def coarser(self, gold_labels: Container[Any]) -> dict[Label, str]:
        """Against a two-way set, a predicted class counts as the coarse label that covers it."""
        used = {coarse: covered for coarse, covered in self.coarse_labels.items() if coarse in gold_labels}
        return {label: coarse for coarse, covered in used.items() for label in covered}
