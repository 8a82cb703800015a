"""A table of cells as a file holds them, before any has a meaning."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pandas as pd

from search_spaces.errors import InputError

HEADER_WITHIN_ROWS = 50
MAX_FILE_BYTES = 2 * 1024**3
# It ends the refusal of a layout that has no reader.
USE_A_DATA_FRAME = (
    "For any other layout, read it with pandas and pass the data frame: "
    'tuner.api.run_study(system="classify", data={"train": frame, "test": other_frame}).'
)


@dataclass(frozen=True)
class ReadOptions:
    # Says how many of the wanted columns a row names.
    header_score: Callable[[Sequence[Any]], int]
    encoding: str = "utf-8"
    # Whether --column names a column by its number, so that the first row may be data.
    by_position: bool = False


@dataclass(frozen=True)
class RawTable:
    """`cells` is indexed by what the user sees: a line, a sheet's row, a list's item or a file's name."""

    source: str
    unit: str
    cells: pd.DataFrame
    quotes_are_text: bool = False
    # The sheets and files beside it that were not read.
    passed_over: tuple[str, ...] = ()
    # By header, the names that the file itself has for the numbers 0, 1, 2 and so on.
    numberings: Mapping[Any, Sequence[Any]] = field(default_factory=dict)

    def place(self, number: Any) -> str:
        return f"{self.source}, {self.unit} {number}"

    def error(self, number: Any, cause: str) -> InputError:
        return InputError(f"{self.place(number)}: {cause}")


def too_large(source: object) -> InputError:
    return InputError(f"{source} holds more than the limit of {MAX_FILE_BYTES:,} bytes, once unpacked.")


def header_key(name: Any) -> str:
    return re.sub(r"[\s_-]+", "", str(name)).lower()


def positions(width: int) -> list[str]:
    """The headers of a table that has none."""
    return [f"#{number}" for number in range(1, width + 1)]


def is_position(header: object) -> bool:
    return bool(re.fullmatch(r"#\d+", str(header)))


def numbered_from(first: int, source: str, frame: pd.DataFrame) -> RawTable:
    """An index becomes columns, unless it only numbers the rows. `pd.concat` puts splits' names there."""
    levels = [
        number
        for number, name in enumerate(frame.index.names)
        if name not in frame and (name or frame.index.get_level_values(number).dtype.kind not in "iu")
    ]
    frame = frame.reset_index(levels, allow_duplicates=True) if levels else frame
    numberings = {header: list(cells.cat.categories) for header, cells in frame.items() if _is_coded(cells)}
    cells = frame.astype(dict.fromkeys(numberings, object)).set_axis(range(first, first + len(frame)))
    return RawTable(source, "row", cells, numberings=numberings)


def _is_coded(cells: pd.Series) -> bool:
    return isinstance(cells.dtype, pd.CategoricalDtype)


def with_class_names(frame: pd.DataFrame, features: Any) -> pd.DataFrame:
    """A Hugging Face data set's own names say what its numbers mean; they differ between sets."""
    for column, feature in features.items():
        if names := getattr(feature, "names", None):
            named = frame[column].map(dict(enumerate(names)) | {-1: "-"})
            frame[column] = pd.Categorical(named, list(dict.fromkeys([*names, "-"])))
    return frame


def in_chunks(numbered: Iterable[tuple[int, Any]], size: int) -> Iterator[dict[int, Any]]:
    """There is always a first, even if it is empty."""
    remaining = iter(numbered)
    yield dict(islice(remaining, size))
    while chunk := dict(islice(remaining, size)):
        yield chunk
