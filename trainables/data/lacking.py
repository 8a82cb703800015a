"""The refusal of a table that lacks a column, with the options that probably mend it."""

from collections.abc import Collection, Iterator
from typing import Any

import numpy as np
import pandas as pd

from search_spaces.errors import Unreadable
from search_spaces.layout import ID, Layout
from trainables.data.cells import as_text, is_one_value
from trainables.data.formats.raw import USE_A_DATA_FRAME, RawTable, header_key, is_position, positions
from trainables.data.hints import SPLIT, SetHints, listed

ROWS_LOOKED_AT = 200
# A column looks like a text if its usual cell has this many words, or this many characters not in ASCII.
FEWEST_WORDS, FEWEST_CHARACTERS = 3, 8
LABEL_WORDS = ("label", "class", "target", "gold", "choices")
HALVES_OF_A_PAIR = "text1 text2 texta textb question query claim context passage".split()
NO_LABELS = "Rows with no gold labels cannot be scored; `debias-tune predict` labels them."


def lacking_columns(
    table: RawTable, layout: Layout, hints: SetHints, found: dict[str, Any], lacking: Collection[str]
) -> Unreadable:
    sample = table.cells[:ROWS_LOOKED_AT]
    names = listed(hints.headers.get(name, name) for name in lacking)
    cause = f"{table.source} has no column {names}; its columns are {listed(sample.columns)}."
    if not found and _starts_with_data(sample):
        cause = f"{table.source} has no header, so name its columns by their numbers."
        sample = sample.set_axis(positions(sample.shape[1]), axis=1)
    if table.unit == "item" and len(sample) == 1 and not any(map(is_one_value, sample.iloc[0])):
        return Unreadable([f"{table.source} is one JSON object, not a list of rows. {USE_A_DATA_FRAME}"], [])
    # A label may have been taken for the group, as a column named `category` is.
    taken = [header for name, header in found.items() if name != layout.category.name]
    spare = _flattened(sample.loc[:, ~sample.columns.isin(taken)])
    texts, guesses = [name for name in lacking if name in layout.text_names], {}
    if len(looking_so := text_like(spare)) == len(texts):
        guesses = dict(zip(texts, looking_so, strict=True))
    if layout.label.name in lacking:
        if (label := _likeliest_label(spare.drop(columns=looking_so))) is not None:
            guesses[layout.label.name] = label
        elif not texts and hints.scope not in ("", "train"):
            cause += f" {NO_LABELS}"
    options = [hints.option("column", name, str(guesses.get(name, "HEADER"))) for name in lacking]
    return Unreadable([cause], options)


def refuse_half_a_pair(table: RawTable, layout: Layout, hints: SetHints, found: dict[str, Any]) -> None:
    """A header such as `sentence` is taken for the text only if no other column is one, as in QNLI."""
    name = layout.text_names[0]
    if name in hints.headers or name not in found:
        return
    others = [each for each in text_like(table.cells) if each not in found.values()]
    if header_key(found[name]) == name:
        # Beside `text`, a title or a translation is no reason to ask.
        others = [each for each in others if header_key(each) in HALVES_OF_A_PAIR]
    texts = [each for each in table.cells if each == found[name] or each in others]
    if len(texts) > 1:
        cause = (
            f"{table.source} has texts in the columns {listed(texts)}. If they are no pair, give only "
            f"{hints.option('column', name, str(found[name]))}."
        )
        pair = zip(layout.text_names, map(str, texts), strict=False)
        raise Unreadable([cause], [hints.option("column", *each) for each in pair])


def refuse_an_unclear_text(table: RawTable, layout: Layout, hints: SetHints, found: dict[str, Any]) -> None:
    """A text may have another header than in training only where no other column could be meant."""
    for column in layout.texts:
        trained_on, header = header_key(hints.headers.get(column.name, column.name)), found[column.name]
        if header_key(header) == trained_on or (column.name not in hints.headers and len(layout.texts) > 1):
            continue
        others = [other for other in layout.texts if other is not column]
        is_swapped = any(trained_on in map(header_key, (other.name, *other.aliases)) for other in others)
        rivals = [each for each in text_like(table.cells) if is_swapped or each not in found.values()]
        if rivals := [each for each in rivals if each != header]:
            cause = (
                f"{table.source} has no column {hints.headers.get(column.name, column.name)!r}, and has "
                f"texts in {listed([header, *rivals])}. Name the one that the model is to read."
            )
            raise Unreadable([cause], [hints.option("column", column.name, "HEADER")])


def text_like(cells: pd.DataFrame) -> list[Any]:
    """The headers of the columns that look like texts."""

    def is_a_text(cell: object) -> bool:
        text = cell.strip() if isinstance(cell, str) else ""
        return len(text.split()) >= FEWEST_WORDS or (len(text) >= FEWEST_CHARACTERS and not text.isascii())

    return [
        header
        for header, column in cells[:ROWS_LOOKED_AT].items()
        if "parse" not in header_key(header) and column.map(is_a_text).mean() >= 0.5
    ]


def _starts_with_data(sample: pd.DataFrame) -> bool:
    """Whether what was taken for the header is a row: its label occurs again, or it is one whole sentence."""
    if any(map(is_position, sample.columns)):
        return False
    if sample.shape[1] == 1:
        return bool(text_like(sample.columns.to_frame()))
    return any(as_text(header) in set(column.map(as_text)) - {""} for header, column in sample.items())


def _likeliest_label(columns: pd.DataFrame) -> Any:
    """Of the full columns, one that is named like a label, and then the one with the fewest values."""
    unlikely = {header_key(name) for name in (ID.name, *ID.aliases, SPLIT, "")}
    ranks = {
        header: (not any(word in header_key(header) for word in LABEL_WORDS), values.nunique())
        for header, values in columns.map(as_text).items()
        if header_key(header) not in unlikely and (values != "").mean() >= 0.9
    }
    return min(ranks, key=lambda header: (ranks[header][1] < 2, ranks[header]), default=None)


def _flattened(cells: pd.DataFrame) -> pd.DataFrame:
    """With a column for each path into nested JSON."""
    rows = [dict(_leaves(dict(zip(cells.columns, row, strict=True)))) for row in cells.to_numpy().tolist()]
    return pd.DataFrame(rows, dtype=object)


def _leaves(value: Any, path: str = "") -> Iterator[tuple[str, Any]]:
    if isinstance(value, list | np.ndarray):
        value = dict(enumerate(value[:1]))
    if not isinstance(value, dict):
        yield path, value
        return
    for step, inner in value.items():
        yield from _leaves(inner, f"{path}.{step}" if path else str(step))
