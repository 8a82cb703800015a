"""Reads Parquet, with the class names that Hugging Face's `datasets` stores in it."""

from collections.abc import Iterator
from itertools import accumulate
from typing import IO, Any

import pandas as pd

from trainables.data.formats.raw import MAX_FILE_BYTES, RawTable, numbered_from, too_large, with_class_names

ROWS_MEASURED_AT_ONCE = 256
# What a cell takes in a data frame, at the least.
BYTES_OF_A_CELL = 8


def parquet_chunks(source: str, file: IO[bytes], size: int) -> Iterator[RawTable]:
    from pyarrow import parquet

    opened, first = parquet.ParquetFile(file, buffer_size=1 << 20, pre_buffer=False), 1
    if _is_too_large(opened):
        raise too_large(source)
    schema, features = opened.schema_arrow, {}
    if b"huggingface" in (schema.metadata or {}):
        import datasets

        features = datasets.Features.from_arrow_schema(schema)
    for part in opened.iter_batches(size) if opened.metadata.num_rows else [opened.read()]:
        frame = with_class_names(part.to_pandas(), features)
        for index in (schema.pandas_metadata or {}).get("index_columns", []):
            # pandas stores an index such as 1, 2, 3 as its start and step, which a part of the file lacks.
            if isinstance(index, dict) and index["name"] and index["name"] not in frame:
                positions = pd.RangeIndex(first - 1, first - 1 + len(frame))
                frame[index["name"]] = (index["start"] + index["step"] * positions).to_numpy()
        yield numbered_from(first, source, frame)
        first += len(frame)


def _is_too_large(opened: Any) -> bool:
    groups = list(map(opened.metadata.row_group, range(opened.num_row_groups)))
    cells = opened.metadata.num_rows * opened.metadata.num_columns
    if max(sum(group.total_byte_size for group in groups), cells * BYTES_OF_A_CELL) > MAX_FILE_BYTES:
        return True
    # The metadata counts a repeated text once, so the rows are measured too, a few at a time.
    sizes = accumulate(batch.get_total_buffer_size() for batch in opened.iter_batches(ROWS_MEASURED_AT_ONCE))
    return any(size > MAX_FILE_BYTES for size in sizes)
