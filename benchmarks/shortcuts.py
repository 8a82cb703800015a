"""Writes NLI data with a known shortcut as its group column: python -m benchmarks.shortcuts --help"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

from search_spaces.acda import CLASSES, SYSTEM
from trainables.data.request import DataRequest
from trainables.data.splitting import fixed_sample

# One for each class, in their order. They say nothing of a pair.
PLANTED = ("amber", "cobalt", "violet")
AGREEMENT, PLANTED_ROWS = 0.85, 12_000
# Those of Sagawa et al. 2020.
NEGATION = r"\b(?:no|never|nobody|nothing)\b"
COLUMNS = ["premise", "hypothesis", "label", "group"]


def planted(rows: pd.DataFrame, agreement: float, rng: np.random.Generator) -> pd.DataFrame:
    """Each hypothesis starts with a word, which with that chance is its label's."""
    shift = np.where(rng.random(len(rows)) < agreement, 0, rng.integers(1, len(CLASSES), len(rows)))
    words = np.array(PLANTED)[(rows["label"].map(CLASSES.index).to_numpy() + shift) % len(CLASSES)]
    return rows.assign(hypothesis=words + " " + rows["hypothesis"], group=words)


def by_negation(rows: pd.DataFrame) -> pd.DataFrame:
    negated = rows["hypothesis"].str.contains(NEGATION, case=False)
    return rows.assign(group=np.where(negated, "negation", "no negation"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shortcut", choices=["planted", "negation"])
    parser.add_argument("source", help="a folder with train.* and validation.*, whose halves become two sets")
    parser.add_argument("target", type=Path)
    options = parser.parse_args()
    dataset, rng = DataRequest.of(SYSTEM, options.source).read(), np.random.default_rng(0)
    rest = dataset.evaluations["validation"]
    # By premise, so that the two sets share none.
    is_test = pd.factorize(rest["premise"])[0] % 2 == 1
    splits = {"train": dataset.train, "validation": rest[~is_test], "test": rest[is_test]}
    options.target.mkdir(parents=True, exist_ok=True)
    for name, rows in splits.items():
        if options.shortcut == "negation":
            rows = by_negation(rows)
        elif name == "train":
            rows = planted(fixed_sample(rows, PLANTED_ROWS), AGREEMENT, rng)
        else:
            rows = planted(rows, 1 / len(CLASSES), rng)
        rows[COLUMNS].to_csv(options.target / f"{name}.csv", index=False)


if __name__ == "__main__":
    main()
