"""Reads the rows to predict in chunks, so that memory does not grow with the file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from search_spaces.errors import InputError
from trainables.data.formats.files import table_chunks
from trainables.data.formats.raw import RawTable
from trainables.data.labels import Meanings, UnclearNumbers, decoded
from trainables.data.reader import RowReader

CHUNK_ROWS = 2_000


class RowStream:
    """A first pass checks every row, so that a bad last row is refused before the first is predicted."""

    def __init__(self, reader: RowReader, path: Path) -> None:
        self.path, self._options = path, reader.options("")
        self.set = reader.start("", next(self._tables()), "prediction")
        self.rows = 0
        self.meanings: Meanings | None = None
        self.gold_labels: set[object] = set()
        self._ids_are_numbers, self._left_out = True, set[str]()
        if self.has_ids:
            self._check_ids()
        labels = self._check()
        reader.check_together()
        if len(labels):
            try:
                self.meanings = self.set.meanings(labels)
                self.gold_labels = set(decoded(labels, self.meanings))
            except UnclearNumbers as error:
                reader.notes.append(f"The gold labels are passed over. {error}")

    @property
    def has_ids(self) -> bool:
        return "id" in self.set.headers

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for _, rows in self._chunks(self.meanings):
            ids = rows["id"] if self._ids_are_numbers else rows["id"].astype(str)
            yield (
                rows.assign(id=ids).drop(columns=list(self._left_out), errors="ignore").reset_index(drop=True)
            )

    def _check(self) -> pd.Series:
        """Returns each label as written, at its first row."""
        labels, layout = pd.Series(dtype=object), self.set.layout
        for cells, rows in self._chunks(None):
            self.rows += len(rows)
            self._ids_are_numbers &= pd.api.types.is_integer_dtype(rows["id"])
            self._left_out |= set(layout.attribute_names) - set(rows.columns)
            if layout.label.name in cells:
                labels = pd.concat([labels, cells[layout.label.name].astype(object)]).drop_duplicates()
        if not self.rows:
            raise InputError(f"{self.path} has no rows.")
        return labels.rename(layout.label.name)

    def _check_ids(self) -> None:
        """By their hashes, which take less memory than they do."""
        ordered = np.sort(
            np.concatenate([_hashed(pd.Series([""])), *(_hashed(ids) for _, ids in self._ids())])
        )
        repeated, seen = ordered[1:][ordered[1:] == ordered[:-1]], {""}
        for table, ids in self._ids() if len(repeated) else ():
            for number, text in ids[np.isin(_hashed(ids), repeated)].items():
                if text not in seen:
                    seen.add(text)
                elif self.set.passes_over_ids():
                    return
                else:
                    raise table.error(
                        number, f"the id {text[:60]!r} is repeated." if text else "the id is empty."
                    )

    def _ids(self) -> Iterator[tuple[RawTable, pd.Series]]:
        return ((table, self.set.cells(table)[1]["id"]) for table in self._tables())

    def _chunks(self, meanings: Meanings | None) -> Iterator[tuple[pd.DataFrame, pd.DataFrame]]:
        done = 0
        for table in self._tables():
            raw, cells = self.set.cells(table)
            if len(cells):
                numbers = pd.Series(range(done, done + len(cells)), cells.index)
                yield cells, self.set.rows(table, raw, cells, meanings, numbers)
                done += len(cells)

    def _tables(self) -> Iterator[RawTable]:
        return table_chunks(self.path, self._options, CHUNK_ROWS)


def _hashed(ids: pd.Series) -> np.ndarray:
    return pd.util.hash_array(ids.astype(str).to_numpy(dtype=object))
