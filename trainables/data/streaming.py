"""Reads the rows to predict in chunks, so that memory does not grow with the file."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from search_spaces.errors import InputError
from trainables.data.labels import Meanings, UnclearNumbers, decoded
from trainables.data.raw import RawTable
from trainables.data.reader import RowReader
from trainables.data.tables import table_chunks

CHUNK_ROWS = 2_000


class RowStream:
    """A first pass checks every row, so that a bad last row is refused before the first is predicted."""

    def __init__(self, reader: RowReader, path: Path) -> None:
        self.path, self._header_score = path, reader.header_score("")
        self.set = reader.start("", next(self._tables()), "prediction")
        self.rows = 0
        self.meanings: Meanings | None = None
        self.gold_labels: set[object] = set()
        self._ids_are_numbers, self._left_out = True, set[str]()
        labels = self._check()
        reader.check_hints_were_used()
        if len(labels):
            try:
                self.meanings = self.set.meanings(labels)
                self.gold_labels = set(decoded(labels, self.meanings))
            except UnclearNumbers as error:
                reader.notes.append(f"The gold labels are passed over. {error}")
        reader.readings.append(self.set.summary(self.rows))

    def __iter__(self) -> Iterator[pd.DataFrame]:
        for _, _, rows in self._chunks(self.meanings):
            ids = rows["id"] if self._ids_are_numbers else rows["id"].astype(str)
            yield (
                rows.assign(id=ids).drop(columns=list(self._left_out), errors="ignore").reset_index(drop=True)
            )

    def _check(self) -> pd.Series:
        """Returns each label as written, at its first row."""
        hashes, labels, layout = [], pd.Series(dtype=object), self.set.layout
        for _, cells, rows in self._chunks(None):
            self.rows += len(rows)
            self._ids_are_numbers &= pd.api.types.is_integer_dtype(rows["id"])
            self._left_out |= set(layout.attribute_names) - set(rows.columns)
            hashes.append(_hashed(rows["id"]))
            if layout.label.name in cells:
                labels = pd.concat([labels, cells[layout.label.name].astype(object)]).drop_duplicates()
        if not self.rows:
            raise InputError(f"{self.path} has no rows.")
        ordered = np.sort(np.concatenate(hashes))
        if len(repeated := ordered[1:][ordered[1:] == ordered[:-1]]):
            self._refuse_repeated(repeated)
        return labels.rename(layout.label.name)

    def _refuse_repeated(self, hashes: np.ndarray) -> None:
        seen: set[str] = set()
        for table, _, rows in self._chunks(None):
            for number, text in rows["id"][np.isin(_hashed(rows["id"]), hashes)].astype(str).items():
                if text in seen:
                    raise table.error(number, f"the id {text[:60]!r} is repeated.")
                seen.add(text)

    def _chunks(self, meanings: Meanings | None) -> Iterator[tuple[RawTable, pd.DataFrame, pd.DataFrame]]:
        done = 0
        for table in self._tables():
            raw, cells = self.set.cells(table)
            if len(cells):
                yield table, cells, self.set.rows(table, raw, cells, meanings, done)
                done += len(cells)

    def _tables(self) -> Iterator[RawTable]:
        return table_chunks(self.path, self._header_score, CHUNK_ROWS)


def _hashed(ids: pd.Series) -> np.ndarray:
    return pd.util.hash_array(ids.astype(str).to_numpy(dtype=object))
