"""What the values of a label column mean. Nothing is guessed: an unclear one is refused with the options."""

import re
from collections.abc import Mapping
from typing import Any

import pandas as pd

from search_spaces.errors import InputError, Unreadable, unknown
from search_spaces.layout import EITHER, Layout
from trainables.data.cells import MISSING, commonest_spellings, key_of, keys_of, refuse_first
from trainables.data.formats.raw import RawTable
from trainables.data.hints import MOST_SHOWN, SetHints, listed
from trainables.data.label_ranges import classes_by_range, is_a_range, numbers_in

# As a value or a class, it drops the row.
NO_LABEL = "-"
RARE = 0.1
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
    keys = keys_of(cells)
    names = given_classes(table, keys, hints)
    classes = {name: _class_named(name, usual, layout) for name in names.values()}
    given = {key: classes[name] for key, name in names.items()}
    found = set(keys.unique()) - set(absent)
    _refuse_unclear_numbers(table, found, given, layout, hints)
    # Once one number has a meaning of the user's, another cannot have that meaning by default.
    renumbered = [label for key, label in given.items() if key.isdigit() and key in found]
    if not layout.is_open:
        usual = {key: label for key, label in usual.items() if not (key.isdigit() and label in renumbered)}
    meanings = usual | given
    for key in found - meanings.keys() if with_coarse else ():
        # `predict` writes such a label where the gold has it.
        if EITHER in key and all(usual.get(part) in layout.classes for part in key.split(EITHER)):
            meanings[key] = _class_named(key, usual, layout)
    coarse = keys.isin([key for key, label in meanings.items() if layout.covered_by(label)])
    if coarse.any() and not with_coarse:
        cause = f"the label {{value!r}} is none of {listed(layout.classes)}, which training needs."
        remedy = "" if layout.is_open else " To train on such a set, give --system classify."
        refuse_first(table, cells, coarse, cause + remedy)
    if len(new := cells[~keys.isin(meanings) & ~keys.duplicated()]):
        known = listed([*layout.classes, *layout.coarse_labels])
        cause = f"unknown {cells.name} {listed(new)}. The classes are {known}"
        either = f" With a{EITHER}b, either prediction is right." if with_coarse else ""
        raise Unreadable(
            [f"{table.place(new.index[0])}: {cause}, and {NO_LABEL} drops a value's rows.{either}"],
            [
                hints.option("label", value, _likely_class(value, layout, with_coarse))
                for value in new[:MOST_SHOWN]
            ],
        )
    return meanings


def given_classes(table: RawTable, keys: pd.Series, hints: SetHints) -> dict[str, str]:
    """By key, the class that --label names. A label such as `<5` is itself, and no range."""
    distinct, given = keys.drop_duplicates(), {key_of(value): name for value, name in hints.labels.items()}
    ranges = {key: name for key, name in given.items() if is_a_range(key) and not (distinct == key).any()}
    return (classes_by_range(table, distinct[~distinct.isin(given)], ranges) if ranges else {}) | given


def classes_of(table: RawTable, cells: pd.Series, hints: SetHints, only_judges: bool) -> list[str]:
    """Of an open layout's first set. Each has its commonest spelling."""
    keys, fewest = keys_of(cells), 1 if only_judges else 2
    given = given_classes(table, keys, hints)
    named = keys[keys.isin(given)].map(given).astype(str)
    if only_judges:
        named = named.str.split(EITHER, regex=False).explode()
    spelt = pd.concat([cells[~keys.isin(given)], named]).astype(str)
    spelt = spelt[spelt != NO_LABEL]
    classes = sorted(commonest_spellings(spelt).values(), key=str.lower)
    if "+" in classes and NO_LABEL not in given and (keys == NO_LABEL).any():
        raise Unreadable(
            [f"{table.source} has the labels + and -, and - usually means no label."],
            ["--label +=plus", "--label -=minus"],
        )
    column = f"{table.source}: the {cells.name} column"
    if "-1" in classes and "-1" not in given and _may_mean_no_label(classes, (keys == "-1").mean()):
        raise Unreadable(
            [
                f"{column} has -1, which in sets such as SNLI means no gold label. If it is a "
                f"class, give {hints.option('label', '-1', '-1')} instead."
            ],
            [hints.option("label", "-1", NO_LABEL)],
        )
    is_vouched_for = any(key == key_of(name) != NO_LABEL for key, name in given.items())
    if classes and not is_vouched_for:
        option = hints.option("label", classes[0], classes[0])
        vouching = f"If each value is a class of its own after all, say so with {option}."
        _refuse_lists(classes, column, vouching)
        _refuse_amounts(classes, spelt, column, vouching, hints)
        _refuse_slips(spelt, column, vouching, hints)
    if missing := [name for name in classes if name.lower() in MISSING - given.keys()]:
        cause = (
            f"{column} has {listed(missing)}, which R and pandas write for no value. If it is a class, give "
            f"{hints.option('label', missing[0], missing[0])} instead."
        )
        raise Unreadable([cause], [hints.option("label", name, NO_LABEL) for name in missing])
    if not fewest <= len(classes) <= MOST_CLASSES:
        raise InputError(
            f"{column} has {len(classes):,} classes ({listed(classes[:3])}), and {fewest} to "
            f"{MOST_CLASSES:,} are needed."
        )
    return classes


def decoded_attribute(table: RawTable, cells: pd.Series, spellings: Mapping[str, Any]) -> pd.Series:
    keys, known = keys_of(cells), ", ".join(text for text in spellings if text)
    refuse_first(table, cells, ~keys.isin(spellings), f"unknown {cells.name} {{value!r}}. Known: {known}.")
    return decoded(cells, spellings)


def decoded(cells: pd.Series, meanings: Mapping[str, Any]) -> pd.Series:
    return pd.Series([meanings[key] for key in keys_of(cells).tolist()], index=cells.index, dtype=object)


def _class_named(name: str, usual: Meanings, layout: Layout) -> Any:
    if name == NO_LABEL or usual.get(key_of(name)) is not None:
        return usual.get(key_of(name))
    parts = {usual.get(key_of(part)) for part in name.split(EITHER)}
    if not parts <= set(layout.classes):
        raise unknown("class in --label", name, map(layout.name_of, [*layout.classes, *layout.coarse_labels]))
    named = [coarse for coarse, covered in layout.coarse_labels.items() if set(covered) == parts]
    return (
        named[0] if named else EITHER.join(layout.name_of(each) for each in layout.classes if each in parts)
    )


def _likely_class(value: str, layout: Layout, with_coarse: bool) -> str:
    """`non-entailment` is every class but `entailment`."""
    names, negated = (
        list(map(layout.name_of, layout.classes)),
        re.fullmatch(r"no[nt][-_ ]?(.+)", value.lower()),
    )
    others = [name for name in names if negated and name.lower() != negated[1]]
    return (
        EITHER.join(others)
        if len(others) == len(names) - 1 and (with_coarse or len(others) == 1)
        else "CLASS"
    )


def _refuse_unclear_numbers(
    table: RawTable, found: set[str], given: Meanings, layout: Layout, hints: SetHints
) -> None:
    """Three-way sets agree on 0, 1 and 2. Two-way sets do not agree on what their two numbers mean."""
    open_to_doubt = "1" in found - given.keys() or not found & given.keys()
    for coarse, covered in layout.coarse_labels.items():
        if found and found < {"0", "1", "2"} and open_to_doubt and not layout.is_open:
            other = next(layout.name_of(label) for label in layout.classes if label not in covered)
            low, high = sorted(found) if len(found) == 2 else sorted(found | {"0" if "1" in found else "1"})
            raise UnclearNumbers(
                [
                    f"{table.source} has only the labels {' and '.join(sorted(found))}. In some sets {low} "
                    f"is {other} and {high} is {coarse}, and in others they mean something else."
                ],
                [hints.option("label", low, other), hints.option("label", high, coarse)],
            )


def _may_mean_no_label(classes: list[str], share: float) -> bool:
    """Of -1. It is a class in a scale such as -1, 0 and 1, unless it is rare there."""
    if any(name.startswith("-") for name in classes if name != "-1"):
        return False
    has_words = any(re.search(r"[^\W\d]", name) for name in classes)
    return has_words or ("0" in classes and ("2" in classes or share < RARE))


def _is_a_list(name: str, classes: set[str]) -> bool:
    if re.fullmatch(r"\[(\d*|.*[,;|'\" ].*)\]|[({].*,.*[)}]", name):
        return True
    parts = re.split(r"\s*[,;|]\s*", name.lower())
    # A comma is common within one class's name.
    return len(parts) > 1 and (any if re.search("[;|]", name) else all)(part in classes for part in parts)


def _refuse_lists(classes: list[str], column: str, vouching: str) -> None:
    keys = set(map(str.lower, classes))
    if lists := [name for name in classes if _is_a_list(name, keys)]:
        raise InputError(
            f"{column} holds lists of labels, such as {lists[0]!r}. Give each row one label. {vouching}"
        )


def _refuse_slips(cells: pd.Series, column: str, vouching: str, hints: SetHints) -> None:
    """Classes that differ only in a full stop, a hyphen or the like."""
    names = pd.Series(keys_of(cells).value_counts().index).map(commonest_spellings(cells))
    plain = names.str.normalize("NFKC").str.lower().str.replace(r"(?<=[^\d])[ _.-]", "", regex=True)
    usual = names.groupby(plain).transform("first")
    if (slips := names != usual).any():
        cause = (
            f"{column} has classes that look alike: {listed(names[plain.duplicated(keep=False)])}. {vouching}"
        )
        joins = zip(names[slips][:MOST_SHOWN], usual[slips], strict=False)
        raise Unreadable([cause], [hints.option("label", *each) for each in joins])


def _refuse_amounts(
    classes: list[str], cells: pd.Series, column: str, vouching: str, hints: SetHints
) -> None:
    numbers = [name for name in classes if re.fullmatch(r"[-+]?\d*[.,]?\d+(e[-+]?\d+)? ?%?", name.lower())]
    is_whole = all(re.fullmatch(r"[-+]?(\d+|[1-9]\d{0,2}[.,]000)", name) for name in numbers)
    # The rest may be words such as NA.
    if len(numbers) <= max(2, len(classes) / 2):
        return
    if not is_whole or len(classes) > max(MOST_NUMBERS, len(cells) / FEWEST_ROWS_EACH):
        amounts = numbers_in(cells).dropna()
        bound = f"{0.5 if amounts.between(0, 1).all() else amounts.median():.10g}"
        cause = (
            f"{column} looks like a number to regress: it has {len(classes):,} values, such as "
            f"{listed(classes[:3])}. Only classes are learned here, so divide the numbers into ranges. "
            f"{vouching}"
        )
        ranges = [hints.option("label", f">={bound}", "high"), hints.option("label", f"<{bound}", "low")]
        raise Unreadable([cause], ranges if len(amounts) else [])
