"""acda's data preparation at the size of SNLI: python -m benchmarks.scale FILE"""

import argparse
import resource
import tempfile
import time
from pathlib import Path

import numpy as np

from search_spaces.acda import SYSTEM
from trainables.data.arrow import map_rows
from trainables.data.reader import RowReader
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.training.preparation import Preparer


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path, help="sentence pairs, repeated up to each size")
    parser.add_argument("--sizes", type=int, nargs="+", default=[55_000, 550_000])
    options = parser.parse_args()
    config, sample = SYSTEM.resolve(), RowReader(SYSTEM.layout).read(options.file, "training")
    recipe = SYSTEM.make_recipe(config, 42)
    preparer = Preparer(recipe, *load_tokenizer(locate_model(config.model)), {})
    for state, pairs in (("cold", sample), ("warm", sample[:3000])):
        started = time.process_time()
        made = sum(len(chunk) for chunk, _ in recipe.training_rows(pairs))
        rate = len(pairs) / (time.process_time() - started)
        print(f"{state}: {len(pairs):,} pairs to {made:,} rows, at {rate:,.0f} pairs a CPU second")
    for size in options.sizes:
        pairs = sample.iloc[np.arange(size) % len(sample)].assign(id=range(size))
        with tempfile.TemporaryDirectory() as scratch:
            started = time.process_time()
            preparer.write_training(pairs, Path(scratch, "rows"), lambda _: None)
            rows = map_rows(Path(scratch, "rows"))
            batches = recipe.batches(rows.columns, 0)
            tokens = sum(len(rows.sequences(batches[step]).ids) for step in range(len(batches)))
            peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
            print(
                f"{size:,} pairs: {len(rows):,} rows and {tokens:,} tokens prepared and batched "
                f"in {time.process_time() - started:.0f} CPU seconds; {peak:.2f} GiB at the peak",
                flush=True,
            )


if __name__ == "__main__":
    main()
