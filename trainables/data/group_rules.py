"""`--group NAME=RULE`: groups that rules make of a set's rows, in place of a group column."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

import numpy as np
import pandas as pd

from analysis.metrics.counts import BOTH, NO_CATEGORY, STRATUM
from analysis.shortcuts.cues import Cue, HasWords, Length, Overlap, Texts
from analysis.shortcuts.words import spaced
from search_spaces.errors import InputError, unknown
from trainables.data.cells import keys_of, refuse_first
from trainables.data.formats.raw import RawTable
from trainables.data.headers import column_at
from trainables.data.reading_line import in_counts
from trainables.data.rows import SetReader

OTHER = "other"
RULES = "words:a,b, words:@FILE, column:HEADER, overlap:SHARE or length:N"
TRUTH = dict.fromkeys(("true", "t", "yes", "y"), 1.0) | dict.fromkeys(("false", "f", "no", "n"), 0.0)
# As in CivilComments, where a row that nobody rated for an identity is not counted as mentioning it.
UNRATED = dict.fromkeys(("", "nan", "na", "n/a", "none", "null"), 0.0)


@dataclass(frozen=True)
class GroupRule:
    name: str
    # A header, or a cue of the texts.
    test: str | Cue
    # As the user names the text that has the words.
    text: str = ""

    @property
    def option(self) -> str:
        return f"--group {self.name}"


def parse_rules(typed: Mapping[str, str], encoding: str) -> list[GroupRule]:
    if OTHER in map(str.lower, typed):
        raise InputError(
            f"--group: {OTHER!r} is the group of the rows that no rule takes. Give another name."
        )
    return [_parse(name, rule, encoding) for name, rule in typed.items()]


class Grouper:
    """Applies some rules to each set that a command reads."""

    def __init__(self, rules: Sequence[GroupRule]) -> None:
        self.rules = rules
        # By rule, the rows that it has taken, where any set had its column.
        self._taken: Counter[str] = Counter()

    def grouped(self, rows: pd.DataFrame, reader: SetReader) -> pd.DataFrame:
        """A row's category names all its groups. Its own is kept, so that a rule changes no split."""
        members = _members(self.rules, rows, reader)
        self._taken.update({name: int(has.sum()) for name, has in members.items()})
        return _grouped(self.rules, rows, members, reader)

    def check(self, table: RawTable) -> None:
        """Once every set is read. `table` is the first."""
        for rule in self.rules:
            if rule.name not in self._taken:
                raise unknown(f"column of {table.source}", str(rule.test), map(str, table.cells.columns[:50]))
            if not self._taken[rule.name]:
                raise InputError(f"{rule.option} takes no row of any set.")


def without_rules(rows: pd.DataFrame) -> pd.DataFrame:
    """As they were read."""
    if STRATUM not in rows:
        return rows
    plain = rows.drop(columns=[STRATUM, "category"], errors="ignore")
    return plain if (rows[STRATUM] == NO_CATEGORY).all() else plain.assign(category=rows[STRATUM])


def _parse(name: str, rule: str, encoding: str) -> GroupRule:
    kind, _, value = rule.partition(":")
    text, _, kind = kind.rpartition(".")
    if kind == "words":
        return GroupRule(name, HasWords(_phrases(name, value, encoding)), text)
    if not text and kind == "column" and value:
        return GroupRule(name, value)
    if not text and kind == "overlap" and re.fullmatch(r"0?\.\d*[1-9]\d*|1(\.0*)?", value):
        return GroupRule(name, Overlap(float(value)))
    if not text and kind == "length" and re.fullmatch(r"[1-9]\d{0,8}", value):
        return GroupRule(name, Length(int(value)))
    raise InputError(f"--group {name}: {rule!r} is no rule. Give {RULES}. A share is above 0 and at most 1.")


def _phrases(name: str, typed: str, encoding: str) -> tuple[str, ...]:
    if typed.startswith("@"):
        try:
            typed = Path(typed[1:]).expanduser().read_text("utf-8-sig" if encoding == "utf-8" else encoding)
        except OSError as error:
            raise InputError(f"--group {name}: {typed[1:]} cannot be read: {error.strerror}.") from None
        except UnicodeError:
            raise InputError(f"--group {name}: {typed[1:]} is not {encoding}. Save it as that.") from None
    entries = [entry for entry in map(str.strip, re.split(r"[,;\t\r\n]", typed)) if entry]
    phrases = spaced(entries).to_pylist()
    if not entries or "" in phrases or "\0" in typed:
        raise InputError(
            f"--group {name} needs words or phrases, between commas or on lines. Punctuation is no word."
        )
    return tuple(dict.fromkeys(phrases))


def _members(rules: Sequence[GroupRule], rows: pd.DataFrame, reader: SetReader) -> dict[str, np.ndarray]:
    """It leaves out a rule whose column the set lacks."""
    names, found = [name for name in reader.layout.text_names if name in rows], {}
    texts = Texts(rows, names)
    for rule in rules:
        if isinstance(rule.test, str):
            if (cells := reader.further_column(rule.test)) is not None:
                found[rule.name] = _are_true(cells, rule, reader)
                reader.further_headers += [] if column_at(reader.table, rule.test) is None else [rule.test]
            continue
        if len(names) <= isinstance(rule.test, Overlap):
            raise InputError(
                f"{rule.option} needs {'two texts' if names else 'texts'} in {reader.table.source}."
            )
        cue = rule.test
        if rule.text and isinstance(cue, HasWords):
            cue = HasWords(cue.phrases, _place_of(rule.text, names, reader))
        found[rule.name] = cue.rows_of(texts)
    return found


def _place_of(text: str, names: list[str], reader: SetReader) -> int:
    spellings = {
        spelling: place
        for place, column in enumerate(each for each in reader.layout.texts if each.name in names)
        for spelling in (*column.aliases, column.name, str(reader.headers[column.name]))
    }
    if text not in spellings:
        raise unknown(f"text of {reader.table.source}", text, names)
    return spellings[text]


def _are_true(cells: pd.Series, rule: GroupRule, reader: SetReader) -> np.ndarray:
    keys, rows = keys_of(cells), reader.kept
    # A share is never a thousand, so a comma in it is a decimal one.
    numbers = pd.to_numeric(keys.str.replace(",", "."), errors="coerce")
    numbers = keys.map(TRUTH | UNRATED).astype(float).fillna(numbers)
    cause = (
        f"{rule.option} takes true, false or a number, and the column {rule.test!r} has {{value!r}}. "
        f"For one group of each value, give --column group={quote(str(rule.test))} instead."
    )
    refuse_first(reader.table, cells.set_axis(rows), numbers.isna().set_axis(rows), cause)
    return (numbers >= 0.5).to_numpy()


def _grouped(
    rules: Sequence[GroupRule], rows: pd.DataFrame, members: dict[str, np.ndarray], reader: SetReader
) -> pd.DataFrame:
    plain = rows.drop(columns="category", errors="ignore").assign(
        **{STRATUM: rows.get("category", NO_CATEGORY)}
    )
    if lacking := [str(rule.test) for rule in rules if rule.name not in members]:
        if any(isinstance(rule.test, str) and rule.name in members for rule in rules):
            headers = map(str, reader.table.cells.columns[:50])
            raise unknown(f"column of {reader.table.source}", lacking[0], headers)
        reader.grouping = [f"no column {lacking[0]!r} for --group, so the groups are the classes"]
        return plain
    names = np.array(sorted(members), object)
    combinations, numbers = np.unique(
        np.column_stack([members[n] for n in names]), axis=0, return_inverse=True
    )
    categories = np.array([BOTH.join(names[has]) or OTHER for has in combinations], object)[numbers.ravel()]
    sizes = {name: int(has.sum()) for name, has in members.items()} | {
        OTHER: int((categories == OTHER).sum())
    }
    replaced = ", in place of the group column" if "category" in rows else ""
    reader.grouping = [
        f"groups by --group{replaced}{', which may overlap' * (len(rules) > 1)}: {in_counts(sizes)}"
    ]
    return plain.assign(category=categories.tolist())
