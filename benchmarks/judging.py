"""The seconds until `judge` has its verdicts on ten files: python -m benchmarks.judging [ROWS]"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

CLASSES, WORDS_IN_A_TEXT = np.array(["entailment", "neutral", "contradiction"]), 20


def write_files(folder: Path, rows: int) -> None:
    rng = np.random.default_rng(0)
    texts = [
        " ".join(f"w{word}" for word in words) for words in rng.integers(0, 5_000, (rows, WORDS_IN_A_TEXT))
    ]
    gold = pd.DataFrame({"id": range(rows), "text": texts, "label": rng.choice(CLASSES, rows)})
    gold.assign(group=rng.choice(list("abcd"), rows)).to_csv(folder / "gold.csv", index=False)
    for name, skill in (("a", 0.70), ("b", 0.72)):
        for seed in range(5):
            answers = gold["label"].where(rng.random(rows) < skill, rng.choice(CLASSES, rows))
            predictions = gold[["id"]].assign(prediction=answers).sample(frac=1, random_state=seed)
            predictions.to_csv(folder / f"{name}-{seed}.csv", index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", type=int, nargs="?", default=30_000)
    with tempfile.TemporaryDirectory() as folder:
        write_files(Path(folder), parser.parse_args().rows)
        command = [sys.executable, "-m", "tuner", "judge", "gold.csv", "a=a-*.csv", "b=b-*.csv", "--json"]
        started = time.perf_counter()
        with subprocess.Popen(
            [*command, "--directory", folder], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as judge:
            assert judge.stdout and judge.stdout.readline()
            print(f"Verdicts after {time.perf_counter() - started:.1f} s.")
        print(f"MLflow and the report after {time.perf_counter() - started:.1f} s.")


if __name__ == "__main__":
    main()
