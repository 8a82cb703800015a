"""Training steps, ours against the stock Trainer's: python -m benchmarks.steps --help

Each side has a process of its own, so that peak memory is its own, and they take turns on the same rows.
"""

import argparse
import multiprocessing
import resource
import tempfile
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import pandas as pd
import torch
import transformers

from benchmarks import peer
from benchmarks.limit import DEVICE, matrix_rates, now, operations_per_token
from benchmarks.profiles import shares_of
from benchmarks.shapes import SHAPES, save_shape
from search_spaces.config import BERT_TINY
from trainables.data.request import DataRequest
from trainables.data.tokens import TokenisedRows, tokenise
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.machine.allocator import collect_garbage_rarely, keep_freed_memory
from trainables.machine.precision import compute_type
from trainables.machine.processor import this_processor
from trainables.recipe import Batches, Recipe
from trainables.training.kept_model import build_classifier, moved
from trainables.training.stepper import Stepper
from tuner.planning.systems import load_system

WARM_UP_STEPS = 2
SOURCE_ROWS = 5_000


@dataclass(frozen=True)
class Setting:
    system: str
    # Each as FIELD=VALUE.
    changes: tuple[str, ...]
    threads: int
    folder: Path = Path()
    checkpoint: Path = Path()

    def recipe(self) -> Recipe:
        system, changes = load_system(self.system).system, dict(each.split("=") for each in self.changes)
        return system.make_recipe(system.resolve(system.profile("laptop").settings, changes), 42)


@cache
def our_stepper(setting: Setting) -> Stepper:
    collect_garbage_rarely()
    keep_freed_memory()
    recipe, rows, checkpoint = setting.recipe(), pd.read_pickle(setting.folder / "rows"), setting.checkpoint
    sequences, _ = tokenise(load_tokenizer(checkpoint)[0], recipe.texts(rows, {}), recipe.config.max_length)
    model = build_classifier(load_system(setting.system).system, recipe.config, 42, checkpoint)
    return Stepper(moved(model, DEVICE), TokenisedRows([sequences], recipe.columns(rows, {})), 10**6)


def ours(setting: Setting) -> Callable[[np.ndarray], float]:
    stepper = our_stepper(setting)

    def train(order: np.ndarray) -> float:
        batches, ends = Batches.of_size(order, stepper.config.rows_per_step), []
        for step in range(len(batches)):
            stepper.step(batches[step])
            if step + 1 in (WARM_UP_STEPS, len(batches)):
                ends.append(now())
        return ends[1] - ends[0]

    return train


@cache
def stock(setting: Setting) -> Callable[[np.ndarray], float]:
    recipe, tokenizer = setting.recipe(), load_tokenizer(setting.checkpoint)[0]
    # A decoder's has no token for padding.
    tokenizer.pad_token, tokenizer.padding_side = tokenizer.pad_token or tokenizer.eos_token, "right"
    rows = peer.examples(recipe, pd.read_pickle(setting.folder / "rows"), tokenizer)
    ends: list[float] = []

    class Clock(transformers.TrainerCallback):
        def on_step_end(self, args: Any, state: Any, control: Any, **_: Any) -> None:
            if state.global_step in (WARM_UP_STEPS, state.max_steps):
                ends.append(now())

    arguments = {"num_train_epochs": 1, "train_sampling_strategy": "sequential"}
    model = peer.MODELS[setting.system](setting.checkpoint, recipe.config)
    for part in model.modules():
        if isinstance(part, transformers.PreTrainedModel):
            part.config.pad_token_id, part.config.use_cache = tokenizer.pad_token_id, False
    folder = str(setting.folder)
    trainer = peer.trainer(model, recipe.config, tokenizer, folder, arguments, callbacks=[Clock()])

    def train(order: np.ndarray) -> float:
        trainer.train_dataset = [rows[row] for row in order]
        trainer.train()
        return ends[-1] - ends[-2]

    return train


def take_turn(side: str, setting: Setting, order: np.ndarray) -> tuple[float, float]:
    """The seconds after the warm-up, and the peak memory so far in MiB."""
    torch.set_num_threads(setting.threads)
    seconds = (ours if side == "ours" else stock)(setting)(order)
    on_host = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    return seconds, (torch.cuda.max_memory_allocated() if DEVICE.type == "cuda" else on_host) / 2**20


def describe(setting: Setting, turns: np.ndarray, rate: float, with_profile: bool) -> list[str]:
    """Lines on our side, which trains on `rate` rows a second."""
    stepper = our_stepper(setting)
    dtype, tokens = compute_type(stepper.config.precision, DEVICE), stepper.rows.lengths()[turns].mean()
    limits, achieved = matrix_rates(dtype), rate * tokens * operations_per_token(stepper.model)
    lines = [
        f"{tokens:.0f} tokens a row; {dtype} through the {stepper.model.encoder.backend(dtype)} back end",
        f"limit: {', '.join(f'{name} {limit / 1e9:.0f}' for name, limit in limits.items())} GFLOP/s; "
        f"our share of the best: {achieved / max(limits.values()):.0%}",
    ]
    shares = shares_of(partial(ours(setting), turns[0])) if with_profile else {}
    return lines + [f"{share:5.0%} {kind}" for kind, share in shares.items()]


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--system", default="mlaci", choices=peer.MODELS)
    parser.add_argument(
        "--model", default=BERT_TINY, help=f"a hub name, a folder, or a shape: {', '.join(SHAPES)}"
    )
    parser.add_argument("--data", type=Path, help="a file of training rows (default: generated)")
    setting: dict[str, Any] = {"action": "append", "default": [], "metavar": "FIELD=VALUE"}
    parser.add_argument("--set", **setting, help="for both sides")
    parser.add_argument("--set-trainer", **setting, help="for the Trainer alone, such as precision=fp32")
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--steps", type=int, default=40)
    parser.add_argument("--pairs", type=int, default=5)
    parser.add_argument("--profile", action="store_true", help="say where our step's time goes on the CPU")
    return parser.parse_args()


def main() -> None:
    options = parse()
    setting = Setting(options.system, tuple(options.set), options.threads)
    recipe = setting.recipe()
    request = DataRequest(recipe.layout, str(options.data or "generated"), recipe.sources)
    source = request.read().train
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
        setting = replace(setting, folder=folder, checkpoint=checkpoint)
        theirs = replace(setting, changes=(*options.set, *options.set_trainer))
        pairs = [
            (
                one.submit(take_turn, "ours", setting, turn).result(),
                other.submit(take_turn, "stock", theirs, turn).result(),
            )
            for turn in turns
        ]
        rates = [options.steps * size / median(pair[side][0] for pair in pairs) for side in (0, 1)]
        lines = one.submit(describe, setting, turns, rates[0], options.profile).result()
    ratios = [stock_turn[0] / our_turn[0] for our_turn, stock_turn in pairs]
    place = this_processor().name if DEVICE.type == "cpu" else torch.cuda.get_device_name()
    print(f"{options.system}, {options.model}, {place}, {options.threads} threads, batch {size}")
    for side, name in enumerate(("ours", "Trainer")):
        print(f"{name:8}{rates[side]:9.1f} examples/s{pairs[-1][side][1]:8.0f} MiB at the peak")
    print(f"ratio   {median(ratios):9.2f} ({min(ratios):.2f} to {max(ratios):.2f} over {len(ratios)} pairs)")
    print("\n".join(lines))


if __name__ == "__main__":
    main()
