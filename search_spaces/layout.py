"""What a system's rows look like in users' files."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self

from typing_extensions import TypedDict

Label = str | bool


@dataclass(frozen=True)
class Column:
    """A column, its other names and, for a label, each lower-case spelling with its meaning."""

    name: str
    aliases: tuple[str, ...] = ()
    spellings: Mapping[str, Label] = field(default_factory=dict)
    # Headers that win over its name, and over a --column that is for every file.
    preferred: tuple[str, ...] = ()


ID = Column("id", ("idx", "uid"))
# One more name for every layout's category column.
GROUP = "group"
# Between the classes of a gold label that accepts either.
EITHER = "|"


class Shape(TypedDict):
    """What an open layout takes from the training rows."""

    classes: list[str]
    texts: list[str]


@dataclass(frozen=True, kw_only=True)
class Layout:
    texts: tuple[Column, ...]
    label: Column
    classes: tuple[Label, ...]
    # The training rows give the classes, as they spell them, and may lack the second text.
    is_open: bool = False
    # Further labels that training needs and evaluation may do without.
    attributes: tuple[Column, ...] = ()
    category: Column = field(default_factory=lambda: Column("category", ("slice",)))
    # A gold label that covers several classes, in evaluation sets only.
    coarse_labels: Mapping[str, tuple[Label, ...]] = field(default_factory=dict)
    # Names a row's condition from its label and attributes. Without it, the condition is the label.
    condition_of: Callable[..., str] | None = None
    conditions: tuple[str, ...] = ()
    # For a prompt: the task, and the words for the classes whose names would tell a language model little.
    question: str = ""
    class_words: Mapping[Label, str] = field(default_factory=dict)

    @property
    def columns(self) -> list[Column]:
        columns = [ID, *self.texts, self.label, *self.attributes]
        category = self.category
        if all(GROUP not in (column.name, *column.aliases) for column in (*columns, category)):
            category = replace(category, aliases=(*category.aliases, GROUP))
        return [*columns, category]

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
        return self.conditions or tuple(map(self.name_of, self.classes))

    @property
    def label_spellings(self) -> dict[str, Any]:
        plain = {str(label).lower(): label for label in (*self.classes, *self.coarse_labels)}
        return plain | dict(self.label.spellings)

    def name_of(self, label: Label) -> str:
        """A class as a condition, or among the probabilities."""
        return str(label) if self.is_open else str(label).lower()

    def shaped(self, shape: Shape) -> Self:
        texts = tuple(column for column in self.texts if column.name in shape["texts"])
        return replace(self, classes=tuple(shape["classes"]), texts=texts)

    @property
    def shape(self) -> Shape | None:
        return Shape(classes=list(map(str, self.classes)), texts=self.text_names) if self.is_open else None

    def covered_by(self, label: Any) -> tuple[Label, ...]:
        """The classes that a coarse gold label accepts, such as `a|b`. Any other label covers none."""
        if label in self.coarse_labels:
            return self.coarse_labels[label]
        if EITHER not in str(label) or label in self.classes:
            return ()
        names = str(label).split(EITHER)
        covered = tuple(each for each in self.classes if self.name_of(each) in names)
        return covered if len(covered) == len(names) else ()

    def as_judged(
        self, predictions: Iterable[Any], gold: list[Any], of_the_set: Iterable[Any] = ()
    ) -> list[Any]:
        """A predicted class counts as the coarse label that covers it. `of_the_set` is every gold label."""
        labels = {*gold, *of_the_set}
        covers = {label: self.covered_by(label) for label in labels}
        coarse = [label for label in labels if covers[label]]
        claims = {each: [label for label in coarse if each in covers[label]] for each in self.classes}
        # A class that is a gold label too, or is in two coarse ones, stays itself where it is wrong.
        coarser = {each: by[0] for each, by in claims.items() if len(by) == 1 and each not in labels}
        return [
            label if prediction in covers[label] else coarser.get(prediction, prediction)
            for prediction, label in zip(predictions, gold, strict=True)
        ]
