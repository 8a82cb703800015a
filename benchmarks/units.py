"""What finding units and dealing folds cost, in a first dry run: python -m benchmarks.units"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.timing import COMMAND, seconds_and_peak

VOCABULARY, FEWEST_WORDS, MOST_WORDS = 50_000, 8, 32
# Of the rows: exact copies of another, copies with one word replaced, and copies of one and the same text.
COPIES, NEAR_COPIES, ONE_TEXT = 0.1, 0.1, 0.01


def table(rows: int, with_copies: bool, file: Path) -> Path:
    """Random texts, whose words follow Zipf's law."""
    rng, frequency = np.random.default_rng(0), 1 / np.arange(1, VOCABULARY + 1)
    words = np.array([f"w{number:x}" for number in range(VOCABULARY)], object)
    numbers = rng.choice(VOCABULARY, (rows, MOST_WORDS), p=frequency / frequency.sum())
    lengths, sources = rng.integers(FEWEST_WORDS, MOST_WORDS + 1, rows), np.arange(rows)
    kinds = rng.choice(4, rows, p=[COPIES, NEAR_COPIES, ONE_TEXT, 1 - COPIES - NEAR_COPIES - ONE_TEXT])
    if with_copies:
        sources = np.select([kinds < 2, kinds == 2], [rng.integers(rows, size=rows), 0], sources)
        numbers, lengths = numbers[sources], lengths[sources]
        numbers[kinds == 1, FEWEST_WORDS // 2] = rng.integers(VOCABULARY, size=(kinds == 1).sum())
    texts = [" ".join(words[row[:length]]) for row, length in zip(numbers, lengths, strict=True)]
    columns = {"text": texts, "label": rng.choice(["good", "bad"], rows), "group": rng.integers(4, size=rows)}
    pd.DataFrame(columns).to_csv(file, index=False)
    return file


def first_dry_run(file: Path, checkout: Path | None = None) -> tuple[float, float]:
    options = [
        "--system",
        "classify",
        "--data",
        str(file),
        "--folds",
        "5",
        "--out",
        str(file.parent / "runs"),
    ]
    return seconds_and_peak([*COMMAND, "ablate", "--dry-run", *options], checkout)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[100_000, 1_000_000])
    parser.add_argument("--against", type=Path, help="another checkout, to time on the rows without copies")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        file = Path(scratch, "rows.csv")
        first_dry_run(table(1_000, False, file))
        base, peak = first_dry_run(table(options.rows[0], False, file), options.against)
        print(f"{options.rows[0]:,} rows without copies: {base:.1f} s, {peak:,.0f} MB", flush=True)
        for rows in options.rows:
            seconds, peak = first_dry_run(table(rows, True, file))
            print(f"{rows:,} rows with copies: {seconds:.1f} s ({seconds / base:.1f} times), {peak:,.0f} MB")


if __name__ == "__main__":
    main()
