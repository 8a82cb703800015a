"""How a baseline's cost grows with rows and groups, and predict's with rows: python -m benchmarks.growth"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch

from analysis.metrics import evaluate
from benchmarks.timing import COMMAND, seconds_and_peak
from search_spaces.classify import SYSTEM
from trainables.classify.generator import generate
from trainables.data.arrow import map_rows
from trainables.data.request import DataRequest
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.training.kept_model import build_classifier, save_classifier
from trainables.training.loop import Loop
from trainables.training.preparation import Preparer

REFERENCE = "search_spaces.classify:SYSTEM"
# Rows, and values of the group column. With two classes, there are twice as many groups.
SIZES = ((5_000, 2), (50_000, 2), (5_000, 500), (50_000, 500))


def reviews(rows: int, values: int, file: Path) -> Path:
    sample = generate()["validation"]
    numbers = np.arange(rows)
    repeated = sample.iloc[numbers % len(sample)]
    groups = np.random.default_rng(0).integers(values, size=rows)
    repeated.assign(
        id=[f"row-{n}" for n in numbers], text=repeated["text"] + [f" No. {n}" for n in numbers], group=groups
    ).to_csv(file, index=False)
    return file


def train(file: Path, kept: Path) -> tuple[float, float]:
    """The CPU seconds to read and prepare the rows, and for one epoch of group_dro with its metrics."""
    config = SYSTEM.resolve({"method": "group_dro", "epochs": 1})
    checkpoint = locate_model(config.model)
    tokenizer, started = load_tokenizer(checkpoint), time.process_time()
    dataset = DataRequest.of(SYSTEM, str(file)).read()
    system, validation = SYSTEM.shaped(dataset.layout.shape), dataset.evaluations["validation"]
    recipe, folder = system.make_recipe(config, 0), kept.with_suffix(".rows")
    Preparer(recipe, *tokenizer, {}).write_training(dataset.train, folder, lambda _: None)
    preparing, model = time.process_time() - started, build_classifier(system, config, 0, checkpoint)
    started = time.process_time()
    Loop(model, recipe, map_rows(folder), lambda: evaluate(validation.assign(prediction="positive"))).finish()
    training = time.process_time() - started
    save_classifier(model, checkpoint, kept, REFERENCE, {}, dataset.layout.shape)
    return preparing, training


def peak_of_predict(model: Path, file: Path) -> float:
    """In MB."""
    command = [*COMMAND, "predict", str(model), str(file), "--output", str(file.with_suffix(".json"))]
    return seconds_and_peak(command)[1]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--predict", type=int, nargs="*", default=[10_000, 1_000_000], help="numbers of rows")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as scratch:
        file, model = Path(scratch, "rows.csv"), Path(scratch, "warm")
        train(reviews(500, 2, file), model)
        for rows, values in SIZES:
            preparing, training = train(reviews(rows, values, file), Path(scratch, f"{rows}-{values}"))
            print(
                f"{rows:,} rows, {2 * values:,} groups: preparing {preparing:.2f}, training {training:.1f} "
                "CPU s",
                flush=True,
            )
        for rows in options.predict:
            print(
                f"predict on {rows:,} rows: {peak_of_predict(model, reviews(rows, 2, file)):,.0f} MB at the "
                "peak",
                flush=True,
            )


if __name__ == "__main__":
    main()
