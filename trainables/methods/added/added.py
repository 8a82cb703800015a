"""What the kinds of added variant share."""

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

from search_spaces import Layout
from search_spaces.added import Addition
from search_spaces.layout import Label
from trainables.data.cells import key_of
from trainables.methods.method import Method


class Added(Method):
    # The fields of every system that it reads, if it does not fine-tune.
    usual_fields: ClassVar[tuple[str, ...]] = ()

    @property
    def added(self) -> Addition:
        return self.config.added

    @property
    def settings(self) -> dict[str, Any]:
        return {name: getattr(self.config, name) for name in self.added.settings}

    @property
    def fields_read(self) -> tuple[str, ...]:
        return *self.added.settings, *self.usual_fields

    @property
    def own_seeds(self) -> Sequence[int] | None:
        return () if self.added.is_fixed else None

    def fields_in_effect(self, layout: Layout) -> list[str]:
        return list(self.added.settings)


def classes_by_name(layout: Layout) -> Mapping[str, Label]:
    """By `key_of`. A system may number its classes, but a number from elsewhere may mean another."""
    spelt = {name: label for name, label in layout.label.spellings.items() if not name.isdigit()}
    named = spelt | {layout.name_of(label): label for label in layout.classes}
    return {key_of(name): label for name, label in named.items() if label in layout.classes}
