"""What `--column` and `--label` say of a set, and the refusals that ask for more of them."""

import re
import shlex
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from search_spaces.errors import InputError, unknown
from search_spaces.layout import Layout

MOST_SHOWN = 20


class Unreadable(InputError):
    """It ends with the options that would mend it."""

    def __init__(self, causes: Sequence[str], options: Sequence[str]) -> None:
        self.causes, self.options = list(causes), list(dict.fromkeys(options))
        ending = [f"Check these against your files, and add: {' '.join(self.options)}"] if options else []
        super().__init__(("\n" if len(causes) > 1 else " ").join([*causes, *ending]))

    @classmethod
    def of_all(cls, errors: Sequence[InputError]) -> "Unreadable":
        parts = [error if isinstance(error, cls) else cls([str(error)], []) for error in errors]
        options = [option for part in parts for option in part.options]
        # A header that several sets need is named once, for all.
        for_all = [re.sub(r"^(--column '?)[\w.-]+:", r"\1", option) for option in options]
        shared = {option for option in for_all if for_all.count(option) > 1 and "=HEADER" not in option}
        names = Counter(option.partition("=")[0] for option in shared)
        options = [
            short if short in shared and names[short.partition("=")[0]] == 1 else option
            for option, short in zip(options, for_all, strict=True)
        ]
        return cls([cause for part in parts for cause in part.causes], options)


def listed(values: Iterable[object]) -> str:
    texts = [repr(str(value)[:30]) for value in values]
    more = f" and {len(texts) - MOST_SHOWN:,} more" if len(texts) > MOST_SHOWN else ""
    return ", ".join(texts[:MOST_SHOWN]) + more


@dataclass(frozen=True)
class SetHints:
    # "" where the command reads one file.
    name: str = ""
    # The user's header for each of our columns: for this set, and for any set that has it.
    columns: Mapping[str, str] = field(default_factory=dict)
    shared_columns: Mapping[str, str] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)

    def option(self, flag: str, left: str, right: str) -> str:
        scope = f"{self.name}:" if self.name else ""
        return f"--{flag} {shlex.quote(f'{scope}{left}={right}')}"


class Hints:
    """Each key is `[SET:]NAME` for a column, and `[SET:]VALUE` for a label."""

    def __init__(
        self, layout: Layout, columns: Mapping[str, str], labels: Mapping[str, str], sets: Collection[str]
    ) -> None:
        ours = {name: column.name for column in layout.columns for name in column.aliases}
        ours |= {"label": layout.label.name} | {name: name for name in layout.column_names}
        self.sets = sets
        self.columns: dict[str, dict[str, str]] = {}
        self.labels: dict[str, dict[str, str]] = {}
        for key, header in columns.items():
            scope, _, name = key.rpartition(":")
            if scope and scope not in sets:
                raise unknown("set in --column", scope, sets)
            if name not in ours:
                raise unknown("column", name, layout.column_names)
            self.columns.setdefault(scope, {})[ours[name]] = header
        for key, meaning in labels.items():
            # A label may hold a colon of its own.
            scope, _, value = key.partition(":")
            scope, value = (scope, value) if scope in sets and ":" in key else ("", key)
            self.labels.setdefault(scope, {})[value] = meaning

    def of(self, name: str) -> SetHints:
        labels = self.labels.get("", {}) | self.labels.get(name, {})
        return SetHints(name, self.columns.get(name, {}), self.columns.get("", {}), labels)
