"""What `audit` costs, and how often it finds something in shuffled labels: python -m benchmarks.audit"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

from analysis.shortcuts.cues import Texts
from analysis.shortcuts.search import search
from analysis.study.names import TRAIN
from benchmarks.timing import COMMAND, seconds_and_peak
from trainables.data.request import DataRequest
from tuner.planning.systems import load_system

# As in SNLI: three hypotheses a premise, and a validation set of 10,000.
VOCABULARY, PREMISE_WORDS, HYPOTHESIS_WORDS, VALIDATION_ROWS = 30_000, 14, 8, 10_000


def pairs(rows: int, seed: int) -> pd.DataFrame:
    """Random texts, whose words follow Zipf's law. A hypothesis has some of its premise's words."""
    rng, frequency = np.random.default_rng(seed), 1 / np.arange(1, VOCABULARY + 1)
    words, shares = (
        np.array([f"w{number:x}" for number in range(VOCABULARY)], object),
        frequency / frequency.sum(),
    )
    premises = rng.choice(VOCABULARY, (rows // 3 + 1, PREMISE_WORDS), p=shares).repeat(3, axis=0)[:rows]
    labels, own = np.arange(rows) % 3, rng.choice(VOCABULARY, (rows, HYPOTHESIS_WORDS), p=shares)
    is_copied = rng.random(own.shape) < 0.3 + 0.1 * labels[:, None]
    texts = {"premise": premises, "hypothesis": np.where(is_copied, premises[:, :HYPOTHESIS_WORDS], own)}
    frame = pd.DataFrame({name: list(map(" ".join, words[numbers])) for name, numbers in texts.items()})
    return frame.assign(label=np.array(["contradiction", "neutral", "entailment"])[labels])


def share_with_a_finding(texts: Texts, units: np.ndarray, audits: int, by_unit: bool) -> float:
    """In percent. With `by_unit`, the rows of a unit all get the label of one row."""
    found, rows = 0, texts.rows
    for seed in range(audits):
        labels = np.random.default_rng(seed).permutation(rows["label"].to_numpy())
        shuffled = Texts(rows.assign(label=labels[units] if by_unit else labels), texts.names)
        found += bool(search(shuffled, units, ["category"]).findings)
    return 100 * found / audits


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rows", type=int, nargs="+", default=[55_000, 550_000])
    parser.add_argument("--shuffle", metavar="DATA", help="audit this data with shuffled labels instead")
    options = parser.parse_args()
    if options.shuffle:
        dataset = DataRequest.of(load_system("classify").system, options.shuffle).read()
        texts, units = Texts(dataset.train, dataset.layout.text_names), dataset.sets[TRAIN].units
        for by_unit, name in ((False, "rows"), (True, "units")):
            print(f"Shuffled among {name}: {share_with_a_finding(texts, units, 200, by_unit):.1f}% of 200")
        return
    with tempfile.TemporaryDirectory() as folder:
        for rows in options.rows:
            pairs(rows, 0).to_csv(Path(folder, "train.csv"), index=False)
            pairs(VALIDATION_ROWS, 1).to_csv(Path(folder, "validation.csv"), index=False)
            seconds, peak = seconds_and_peak(
                [*COMMAND, "audit", "--data", folder, "--out", f"{folder}/.runs"]
            )
            print(f"{rows:,} pairs: {seconds:.1f} s, {peak:,.0f} MB", flush=True)


if __name__ == "__main__":
    main()
