"""What the values of a label column mean. Nothing is guessed: an unclear one is refused with the options."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from search_spaces.errors import InputError, unknown
from search_spaces.layout import Layout
from trainables.data.cells import key_of, keys_of, refuse_first
from trainables.data.hints import MOST_SHOWN, SetHints, Unreadable, listed
from trainables.data.raw import RawTable

# As a value or a class, it drops the row.
NO_LABEL = "-"
MOST_CLASSES = 1_000
# More whole numbers than this, with under five rows each on average, are amounts and not classes.
MOST_NUMBERS, FEWEST_ROWS_EACH = 20, 5
# By key. None is a row with no gold label.
Meanings = dict[str, Any]


class UnclearNumbers(Unreadable):
    pass


def meanings_of(
    table: RawTable,
    cells: pd.Series,
    layout: Layout,
    hints: SetHints,
    absent: tuple[str, ...],
    with_coarse: bool,
) -> Meanings:
    """Of every value in `cells`. Those in `absent` stand for no label, unless they are a class."""
    usual = dict.fromkeys(absent) | {key_of(text): label for text, label in layout.label_spellings.items()}
    given = {key_of(value): _class_named(name, usual, layout) for value, name in hints.labels.items()}
    keys = keys_of(cells)
    found = set(keys) - set(absent)
    _refuse_unclear_numbers(table, found, given, layout, hints)
    # Once one number has a meaning of the user's, another cannot have that meaning by default.
    renumbered = [label for key, label in given.items() if key.isdigit() and key in found]
    if not layout.is_open:
        usual = {key: label for key, label in usual.items() if not (key.isdigit() and label in renumbered)}
    meanings = usual | given
    coarse = keys.map(meanings).isin(layout.coarse_labels)
    if coarse.any() and not with_coarse:
        cause = f"the label {{value!r}} is none of {listed(layout.classes)}, which training needs."
        refuse_first(table, cells, coarse, f"{cause} To train on such a set, give --system classify.")
    refuse_first(table, cells, (cells == "") & ~keys.isin(meanings), f"the {cells.name} is empty.")
    if len(new := cells[~keys.isin(meanings) & ~keys.duplicated()]):
        known = "The classes of the training rows are" if layout.is_open else "The classes are"
        cause = (
            f"unknown {cells.name} {listed(new)}. {known} {listed([*layout.classes, *layout.coarse_labels])}"
        )
        raise Unreadable(
            [f"{table.place(new.index[0])}: {cause}, and {NO_LABEL} drops a value's rows."],
            [hints.option("label", value, "CLASS") for value in new[:MOST_SHOWN]],
        )
    return meanings


def classes_of(table: RawTable, cells: pd.Series, hints: SetHints, fewest: int) -> list[str]:
    """Of an open layout's training rows. Each has its commonest spelling."""
    given = {key_of(value): name for value, name in hints.labels.items()}
    refuse_first(table, cells, (cells == "") & ("" not in given), f"the {cells.name} is empty.")
    keys = keys_of(cells)
    spelt = cells.mask(keys.isin(given), keys.map(given).astype(str)).str.replace(
        r"^(-?\d+)[.,]0+$", r"\1", regex=True
    )
    counts = spelt[spelt != NO_LABEL].value_counts().sort_index().sort_values(ascending=False, kind="stable")
    names = pd.Series(counts.index)
    classes = sorted(names[~keys_of(names).duplicated()], key=str.lower)
    if "+" in classes and NO_LABEL not in given and (keys == NO_LABEL).any():
        raise Unreadable(
            [f"{table.source} has the labels + and -, and - usually means no label."],
            ["--label +=plus", "--label -=minus"],
        )
    column = f"{table.source}: the {cells.name} column"
    is_vouched_for = any(key == key_of(name) != NO_LABEL for key, name in given.items())
    if not is_vouched_for and (cause := _why_no_classes(classes, int(counts.sum()))):
        vouching = hints.option("label", classes[0], classes[0])
        raise InputError(f"{column} {cause} If each value is one class after all, say so with {vouching}.")
    if not fewest <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{column} has {len(classes):,} classes ({listed(classes[:3])}), and {fewest} to "
            f"{MOST_CLASSES:,} are needed."
        )
    return classes


def alike_classes(classes: list[str]) -> list[str]:
    """Those that differ only in a full stop, a hyphen or the like, as a slip of the pen would."""
    names = pd.Series(classes)
    plain = names.str.normalize("NFKC").str.lower().str.replace(r"(?<=[^\d])[ _.-]", "", regex=True)
    return names[plain.duplicated(keep=False)].tolist()


def decoded_attribute(table: RawTable, cells: pd.Series, spellings: Mapping[str, Any]) -> pd.Series:
    keys, known = keys_of(cells), ", ".join(text for text in spellings if text)
    refuse_first(table, cells, ~keys.isin(spellings), f"unknown {cells.name} {{value!r}}. Known: {known}.")
    return decoded(cells, spellings)


def decoded(cells: pd.Series, meanings: Mapping[str, Any]) -> pd.Series:
    return pd.Series([meanings[key] for key in keys_of(cells).tolist()], index=cells.index, dtype=object)


def _class_named(name: str, usual: Meanings, layout: Layout) -> Any:
    if name != NO_LABEL and usual.get(key_of(name)) is None:
        raise unknown("class in --label", name, map(layout.name_of, [*layout.classes, *layout.coarse_labels]))
    return usual.get(key_of(name))


def _refuse_unclear_numbers(
    table: RawTable, found: set[str], given: Meanings, layout: Layout, hints: SetHints
) -> None:
    """Three-way sets agree on 0, 1 and 2. Two-way sets do not agree on 0 and 1."""
    open_to_doubt = "1" in found - given.keys() or not found & given.keys()
    for coarse, covered in layout.coarse_labels.items():
        if found and found <= {"0", "1"} and open_to_doubt:
            other = next(layout.name_of(label) for label in layout.classes if label not in covered)
            raise UnclearNumbers(
                [
                    f"{table.source} has only the labels {' and '.join(sorted(found))}. In some sets 0 is "
                    f"{other} and 1 is {coarse}, and in others it is the other way round."
                ],
                [hints.option("label", "0", other), hints.option("label", "1", coarse)],
            )


def _is_a_list(name: str, classes: set[str]) -> bool:
    if re.fullmatch(r"\[(\d*|.*[,;|'\" ].*)\]|[({].*,.*[)}]", name):
        return True
    parts = re.split(r"\s*[,;|]\s*", name.lower())
    # A comma is common within one class's name.
    return len(parts) > 1 and (any if re.search("[;|]", name) else all)(part in classes for part in parts)


def _why_no_classes(classes: list[str], rows: int) -> str | None:
    keys = set(map(str.lower, classes))
    if lists := [name for name in classes if _is_a_list(name, keys)]:
        return f"holds lists of labels, such as {lists[0]!r}. Give each row one label."
    numbers = [name for name in classes if re.fullmatch(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)? ?%?", name.lower())]
    # The rest may be words such as NA.
    if len(numbers) > max(2, len(classes) / 2):
        is_whole = all(re.fullmatch(r"[-+]?\d+", name) for name in numbers)
        if not is_whole or len(classes) > max(MOST_NUMBERS, rows / FEWEST_ROWS_EACH):
            return (
                f"looks like a number to regress: it has {len(classes):,} values, such as "
                f"{listed(classes[:3])}. Only classes are learned here. Put the numbers into bins."
            )
    return None
