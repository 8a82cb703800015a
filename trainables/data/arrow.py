"""Tokenised rows on disk, where all trials on a machine map the tokens into memory."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path

import numpy as np
import pyarrow as pa

from trainables.data.tokens import Columns, Sequences, TokenisedRows

TOKENS, COLUMNS = "tokens.arrow", "columns.npz"


def write_rows(folder: Path, chunks: Iterable[tuple[Sequences, Columns]]) -> None:
    remaining, columns = iter(chunks), []
    first = next(remaining)
    with pa.ipc.new_file(str(folder / TOKENS), _token_batch(first[0]).schema) as tokens:
        for sequences, of_chunk in chain([first], remaining):
            tokens.write_batch(_token_batch(sequences))
            columns.append(of_chunk)
    # Joined last, so that a column of integers in one chunk and of floats in another becomes floats.
    joined = [np.concatenate([chunk[name] for chunk in columns]) for name in first[1]]
    np.savez(folder / COLUMNS, list(first[1]), *joined)


def map_rows(folder: Path) -> TokenisedRows:
    tokens = pa.ipc.open_file(pa.memory_map(str(folder / TOKENS))).read_all()
    chunks = [
        Sequences(ids.values.to_numpy(), types.values.to_numpy(), ids.offsets.to_numpy())
        for ids, types in zip(tokens["ids"].chunks, tokens["types"].chunks, strict=True)
    ]
    with np.load(folder / COLUMNS) as arrays:
        names, *columns = arrays.values()
    return TokenisedRows(chunks, dict(zip(names.tolist(), columns, strict=True)))


def _token_batch(sequences: Sequences) -> pa.RecordBatch:
    values = {"ids": sequences.ids, "types": sequences.types}
    return pa.record_batch(
        {name: pa.ListArray.from_arrays(sequences.offsets, flat) for name, flat in values.items()}
    )
