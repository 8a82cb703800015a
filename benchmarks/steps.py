"""Training steps, ours against the stock Trainer's: python -m benchmarks.steps --help

Each side has a process of its own, so that peak memory is its own, and they take turns on the same rows.
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks import peer
from benchmarks.shapes import SHAPES, save_shape
from search_spaces.config import BERT_TINY
from trainables.data.raw import numbered_from
from trainables.data.reader import RowReader
from trainables.data.tokens import TokenisedRows, tokenise
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.files import read_json
from trainables.machine.allocator import keep_freed_memory
from trainables.machine.precision import autocast
from trainables.recipe import Batches, Recipe
from trainables.training.kept_model import build_classifier
from trainables.training.stepper import Stepper
from tuner.planning.systems import load_system

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WARM_UP_STEPS = 2
SOURCE_ROWS = 5_000


def now() -> float:
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def recipe_of(name: str) -> Recipe:
    system = load_system(name).system
    return system.make_recipe(system.resolve(system.profile("laptop").settings), 42)


@cache
def ours(name: str, folder: Path, checkpoint: Path) -> Callable[[np.ndarray], float]:
    keep_freed_memory()
    recipe, rows = recipe_of(name), pd.read_pickle(folder / "rows")
    sequences, _ = tokenise(load_tokenizer(checkpoint)[0], recipe.texts(rows, {}), recipe.config.max_length)
    model = build_classifier(load_system(name).system, recipe.config, 42, checkpoint).to(DEVICE)
    stepper = Stepper(model, TokenisedRows([sequences], recipe.columns(rows, {})), 10**6)

    def train(order: np.ndarray) -> float:
        batches, ends = Batches.of_size(order, recipe.config.rows_per_step), []
        for step in range(len(batches)):
            stepper.step(batches[step])
            if step + 1 in (WARM_UP_STEPS, len(batches)):
                ends.append(now())
        return ends[1] - ends[0]

    return train


@cache
def stock(name: str, folder: Path, checkpoint: Path) -> Callable[[np.ndarray], float]:
    recipe, tokenizer = recipe_of(name), load_tokenizer(checkpoint)[0]
    rows = peer.examples(recipe, pd.read_pickle(folder / "rows"), tokenizer)
    ends: list[float] = []

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if state.global_step in (WARM_UP_STEPS, state.max_steps):
                ends.append(now())

    arguments = {"num_train_epochs": 1, "train_sampling_strategy": "sequential"}
    model = peer.MODELS[name](checkpoint, recipe.config)
    trainer = peer.trainer(model, recipe.config, tokenizer, str(folder), arguments, callbacks=[Clock()])

    def train(order: np.ndarray) -> float:
        trainer.train_dataset = [rows[row] for row in order]
        trainer.train()
        return ends[-1] - ends[-2]

    return train


def take_turn(side: str, threads: int, order: np.ndarray, *setting: Any) -> tuple[float, float]:
    """The seconds after the warm-up, and the peak memory so far in MiB."""
    torch.set_num_threads(threads)
    seconds = {"ours": ours, "stock": stock}[side](*setting)(order)
    on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return seconds, (torch.cuda.max_memory_allocated() if DEVICE.type == "cuda" else on_host) / 2**20


def matrix_rate(size: int = 1024) -> float:
    """The best of twenty square products, in operations a second."""
    size *= 4 if DEVICE.type == "cuda" else 1
    matrix, times = torch.randn(size, size, device=DEVICE), []
    for _ in range(20):
        started = now()
        with autocast("auto", DEVICE):
            matrix @ matrix
        times.append(now() - started)
    return 2 * size**3 / min(times)


def operations_per_token(name: str, checkpoint: Path) -> float:
    """In the linear layers that we run for every token, forward and backward."""
    shape = read_json(checkpoint / "config.json")
    width, depth = shape["hidden_size"], shape["num_hidden_layers"]
    top = max(peer.feature_layers(depth)) if name == "mlaci" else depth
    return 6 * (top - 1) * (4 * width**2 + 2 * width * shape["intermediate_size"])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", default="mlaci", choices=peer.MODELS)
    parser.add_argument(
        "--model", default=BERT_TINY, help=f"a hub name, a folder, or a shape: {', '.join(SHAPES)}"
    )
    parser.add_argument("--data", type=Path, help="a file of training rows (default: generated)")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--pairs", type=int, default=5)
    options = parser.parse_args()
    torch.set_num_threads(options.threads)
    recipe = recipe_of(options.system)
    generated = partial(numbered_from, 1, "generated", pd.DataFrame(recipe.sources["generated"]()["train"]))
    source = RowReader(recipe.layout).read_one("", options.data or generated, "training")
    rows = recipe.all_training_rows(source.head(SOURCE_ROWS))
    order, size = recipe.batches(recipe.columns(rows, {}), 0).order, recipe.config.rows_per_step
    turns = np.resize(order, (options.pairs, (WARM_UP_STEPS + options.steps) * size))
    context = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as scratch,
        ProcessPoolExecutor(1, context) as one,
        ProcessPoolExecutor(1, context) as other,
    ):
        folder = checkpoint = Path(scratch)
        rows.to_pickle(folder / "rows")
        if options.model in SHAPES:
            save_shape(options.model, (text for part in recipe.texts(rows, {}) for text in part), folder)
        else:
            checkpoint = locate_model(options.model)
        pairs = [
            [
                process.submit(
                    take_turn, side, options.threads, turn, options.system, folder, checkpoint
                ).result()
                for side, process in (("ours", one), ("stock", other))
            ]
            for turn in turns
        ]
        lengths = tokenise(load_tokenizer(checkpoint)[0], recipe.texts(rows, {}), recipe.config.max_length)[
            0
        ].lengths
        operations = lengths[turns].mean() * operations_per_token(options.system, checkpoint)
    rates = [options.steps * size / median(pair[side][0] for pair in pairs) for side in (0, 1)]
    ratios = [theirs[0] / mine[0] for mine, theirs in pairs]
    print(
        f"{options.system}, {options.model}, {DEVICE}, {options.threads} threads, "
        f"batch {size}, {lengths.mean():.0f} tokens a row"
    )
    for side, name in enumerate(("ours", "Trainer")):
        print(f"{name:8}{rates[side]:9.1f} examples/s{pairs[-1][side][1]:8.0f} MiB at the peak")
    print(f"ratio   {median(ratios):9.2f} ({min(ratios):.2f} to {max(ratios):.2f} over {len(ratios)} pairs)")
    print(f"share of the matrix-product rate: {rates[0] * operations / matrix_rate():.0%}")


if __name__ == "__main__":
    main()
