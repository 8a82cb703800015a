"""Tokenised rows on disk, as Arrow files that all trials on a machine map into memory."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from trainables.data.tokens import Columns, Sequences, TokenisedRows

TOKENS, COLUMNS = "tokens.arrow", "columns.arrow"


def write_rows(folder: Path, chunks: Iterable[tuple[Sequences, Columns]]) -> None:
    batches = ((_token_batch(sequences), pa.record_batch(dict(columns))) for sequences, columns in chunks)
    first = next(batches)
    with (
        pa.ipc.new_file(str(folder / TOKENS), first[0].schema) as tokens,
        pa.ipc.new_file(str(folder / COLUMNS), first[1].schema) as columns,
    ):
        for token_batch, column_batch in chain([first], batches):
            tokens.write_batch(token_batch)
            columns.write_batch(column_batch)


def map_rows(folder: Path) -> TokenisedRows:
    tokens, columns = (
        pa.ipc.open_file(pa.memory_map(str(folder / name))).read_all() for name in (TOKENS, COLUMNS)
    )
    chunks = [
        Sequences(ids.values.to_numpy(), types.values.to_numpy(), ids.offsets.to_numpy())
        for ids, types in zip(tokens["ids"].chunks, tokens["types"].chunks, strict=True)
    ]
    return TokenisedRows(chunks, {name: np.asarray(columns[name]) for name in columns.column_names})


def _token_batch(sequences: Sequences) -> pa.RecordBatch:
    values = {"ids": sequences.ids, "types": sequences.types}
    return pa.record_batch(
        {name: pa.ListArray.from_arrays(sequences.offsets, flat) for name, flat in values.items()}
    )
