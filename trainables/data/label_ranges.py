"""Turns `--label '>=0.5=good'` and its like into a class for each number in a label column."""

import operator
import re
from collections.abc import Mapping

import pandas as pd

from search_spaces.errors import InputError
from trainables.data.cells import refuse_first
from trainables.data.formats.raw import RawTable
from trainables.data.hints import listed

_RANGE = re.compile(r"([<>]=?) ?([-+]?\d*\.?\d+)")
_COMPARISONS = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}


def is_a_range(value: str) -> bool:
    return bool(_RANGE.fullmatch(value))


def numbers_in(keys: pd.Series) -> pd.Series:
    """A comma is a decimal point, unless it may mark thousands. What is no number is NaN."""
    plain = keys.mask(~keys.str.fullmatch(r"-?[1-9]\d{0,2},\d{3}"), keys.str.replace(",", "."))
    return pd.to_numeric(plain, errors="coerce")


def classes_by_range(table: RawTable, keys: pd.Series, ranges: Mapping[str, str]) -> dict[str, str]:
    """By key. Of the bounds on one side of a number, the nearest decides."""
    numbers = numbers_in(keys).dropna()
    bounds = [
        (found[1], float(found[2]), name)
        for text, name in ranges.items()
        if (found := _RANGE.fullmatch(text))
    ]
    sides = {side: pd.Series(None, numbers.index, object) for side in "<>"}
    for sign, bound, name in sorted(bounds, key=lambda each: each[1] if ">" in each[0] else -each[1]):
        sides[sign[0]][_COMPARISONS[sign](numbers, bound)] = name
    below, above = sides["<"], sides[">"]
    clash = below.notna() & above.notna() & (below != above)
    refuse_first(table, keys, clash, "the label {value} is in two of the ranges that --label gives.")
    classes = below.where(below.notna(), above)
    refuse_first(
        table, keys, classes.isna(), "the label {value} is in none of the ranges that --label gives."
    )
    if numbers.nunique() > 1 and classes.nunique() == 1 < len(set(ranges.values())):
        raise InputError(
            f"{table.source} has the labels {listed(sorted(keys[classes.index]))}, and the ranges of --label "
            f"make them all {classes.iloc[0]!r}. The ranges may be meant for another file. Say what each of "
            "these means, as --label SET:VALUE=CLASS."
        )
    return dict(zip(keys[classes.index], classes, strict=True))
