"""The size of the work in a plan: steps, disk and time."""

from collections import defaultdict
from dataclasses import dataclass
from statistics import median

import numpy as np

from trainables.data.splitting import fixed_sample
from trainables.files import digest
from tuner.inputs import Inputs
from tuner.plan import Work

SAMPLE_ROWS = 2_000
BYTES_PER_PREDICTION = 150
# A token takes five bytes, and stands for about four characters.
TOKEN_BYTES_PER_CHARACTER = 1.25
# The weights, the best epoch's, and AdamW's two moments.
COPIES_IN_A_CHECKPOINT = 4


@dataclass(frozen=True)
class Estimate:
    steps: dict[str, int]
    disk_bytes: int
    # Of training on one worker, where the store has earlier runs of each model.
    seconds: float | None


def estimate(work: list[Work], inputs: Inputs, keep_models: str) -> Estimate:
    """Exact in steps up to `SAMPLE_ROWS` training rows, and scaled from a sample of that size beyond."""
    rates = defaultdict(list)
    for record in inputs.store.records():
        examples = record["train_examples"] * len(record["history"])
        rates[record["decided_by"]["model"]].append(record["train_seconds"] / examples)
    prepared: dict[str, dict[str, np.ndarray]] = {}
    steps, model_sizes, seconds, disk = {}, [], [], 0.0
    for run in filter(lambda run: run.train, work):
        recipe = inputs.recipe(run.config, run.seed)
        rows = fixed_sample(inputs.corpus.train, run.config.max_train_examples)
        sample = fixed_sample(rows, SAMPLE_ROWS)
        scale = len(rows) / len(sample)
        setting = digest([recipe.rows_setting(), recipe.input_setting(), len(rows)])
        if setting not in prepared:
            made, fitted = recipe.all_training_rows(sample), recipe.fit(sample)
            prepared[setting] = recipe.columns(made, fitted)
            characters = sum(made[name].str.len().sum() for name in recipe.layout.text_names)
            disk += characters * TOKEN_BYTES_PER_CHARACTER * scale
        epochs = [recipe.batches(prepared[setting], epoch) for epoch in range(run.config.epochs)]
        steps[run.key] = round(scale * sum(map(len, epochs)))
        identity = inputs.model(run.config.model)[1]
        model_sizes.append(inputs.weight_bytes(run.config.model))
        examples = scale * sum(len(epoch.order) for epoch in epochs)
        seconds.append(examples * median(rates[identity]) if rates[identity] else np.nan)
    largest = max(model_sizes, default=0)
    disk += {"all": sum(model_sizes), "best": largest, "none": 0}[
        keep_models
    ] + COPIES_IN_A_CHECKPOINT * largest
    disk += len(work) * sum(map(len, inputs.corpus.evaluations.values())) * BYTES_PER_PREDICTION
    return Estimate(steps, round(disk), None if np.isnan(sum(seconds)) else sum(seconds))
