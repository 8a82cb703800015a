"""What `--column` and `--label` say of a set."""

import shlex
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field

from search_spaces.errors import unknown
from search_spaces.layout import Layout
from trainables.data.formats.raw import is_position

MOST_SHOWN = 20
# The column that says which split a row is in. To --label it is a set, whose classes are the splits.
SPLIT = "split"
# As a header, it says that a file's column of that name is not to be read.
ABSENT = "-"


def listed(values: Iterable[object]) -> str:
    texts = [repr(str(value)[:30]) for value in values]
    more = f" and {len(texts) - MOST_SHOWN:,} more" if len(texts) > MOST_SHOWN else ""
    return ", ".join(texts[:MOST_SHOWN]) + more


@dataclass(frozen=True)
class SetHints:
    # As an option names the set. It is "" where the command reads one file.
    scope: str = ""
    # The user's header for each of our columns: for this set, and for any set that has it.
    columns: Mapping[str, str] = field(default_factory=dict)
    shared_columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)

    @property
    def headers(self) -> dict[str, str]:
        return {**self.shared_columns, **self.columns}

    @property
    def by_position(self) -> bool:
        return any(map(is_position, self.headers.values()))

    def option(self, flag: str, left: str, right: str) -> str:
        scope = f"{self.scope}:" if self.scope else ""
        return f"--{flag} {shlex.quote(f'{scope}{left}={right}')}"


class Hints:
    """Each key is `[SET:]NAME` for a column, and `[SET:]VALUE` for a label."""

    def __init__(
        self, layout: Layout, columns: Mapping[str, str], labels: Mapping[str, str], sets: Collection[str]
    ) -> None:
        ours = {name: column.name for column in layout.columns for name in column.aliases}
        ours |= {"label": layout.label.name, SPLIT: SPLIT} | {name: name for name in layout.column_names}
        self.sets = sets
        self.columns: dict[str, dict[str, str]] = {}
        self.labels: dict[str, dict[str, str]] = {}
        for key, header in columns.items():
            scope, _, name = key.rpartition(":")
            if scope and scope not in sets:
                raise unknown("set in --column", scope, sets)
            if name not in ours:
                raise unknown("column", name, [*layout.column_names, SPLIT])
            self.columns.setdefault(scope, {})[ours[name]] = header
        for key, meaning in labels.items():
            scope, value = scoped(key, [*sets, SPLIT])
            self.labels.setdefault(scope, {})[value] = meaning

    def of(self, name: str) -> SetHints:
        labels = self.labels.get("", {}) | self.labels.get(name, {})
        return SetHints(name, self.columns.get(name, {}), self.columns.get("", {}), labels)


def scoped(text: str, sets: Collection[str]) -> tuple[str, str]:
    """The two parts of `[SET:]VALUE`. A value may hold a colon of its own."""
    scope, colon, value = text.partition(":")
    return (scope, value) if colon and scope in sets else ("", text)
