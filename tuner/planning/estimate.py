"""The size of some work: steps, disk and time."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import median

import numpy as np
import pandas as pd

from analysis.study.names import TRAIN
from trainables.data.tokens import Columns
from trainables.methods.columns import EARLIER
from trainables.methods.method import method_of
from trainables.sharing import rows_identity
from trainables.training.preparation import checked_columns
from tuner.planning.plan import Plan
from tuner.planning.runs import Run
from tuner.store.summary import Cost

SAMPLE_ROWS = 2_000
BYTES_PER_PREDICTION = 150
# A token takes five bytes, and stands for about four characters.
TOKEN_BYTES_PER_CHARACTER = 1.25
# The weights, the best epoch's, and AdamW's two moments.
COPIES_IN_A_CHECKPOINT = 4
# Of a model's weights, roughly what adapters and a head come to.
TRAINED_SHARE = 0.02


@dataclass(frozen=True)
class Size:
    run: Run
    steps: int
    examples: float
    # The name of its prepared rows, and their bytes.
    prepared: tuple[object, float]


class Estimator:
    """Exact in steps up to `SAMPLE_ROWS` training rows, and scaled from a sample of that size beyond."""

    def __init__(self, plan: Plan) -> None:
        self.plan = plan
        self._prepared: dict[object, tuple[Columns, float]] = {}
        self._sample = cache(self._rows_and_sample)
        rates = defaultdict(list)
        for record in (record for record in plan.store.records() if record.steps):
            rates[record.decided_by.model].append(
                record.train_seconds / record.train_examples / len(record.history)
            )
        self._seconds_per_example = {model: median(seen) for model, seen in rates.items()}

    def size(self, run: Run, at_most: bool = False) -> Size:
        """A first stage is taken to be right on every row or, `at_most`, on none."""
        if not method_of(run.config).reads_tokens:
            return Size(run, 0, 0.0, (None, 0.0))
        recipe = self.plan.system.make_recipe(run.config, run.stream_seed)
        rows, sample = self._sample(run.fold, run.config.max_train_examples)
        scale, setting = rows / len(sample), (rows_identity(recipe), rows, run.fold)
        if setting not in self._prepared:
            made = recipe.all_training_rows(sample)
            characters = sum(made[name].str.len().sum() for name in recipe.layout.text_names)
            columns = checked_columns(recipe.columns(made, recipe.fit(sample)), len(made))
            self._prepared[setting] = columns, characters * TOKEN_BYTES_PER_CHARACTER * scale
        columns, disk = self._prepared[setting]
        if (method := method_of(run.config)).name:
            classes = len(recipe.layout.classes)
            guesses = np.eye(classes)[(columns["label"] + at_most) % classes]
            if stages := [guesses for each in method.first_stages(recipe.layout) if not each.gives_model]:
                columns = {**columns, EARLIER: np.asarray(method.earlier(recipe.layout, columns, stages))}
            if method.most_rows_read:
                columns, scale = {"label": np.zeros(min(rows, method.most_rows_read))}, 1.0
        epochs = [recipe.batches(columns, epoch) for epoch in range(run.config.epochs)]
        examples = scale * sum(len(epoch.order) for epoch in epochs)
        return Size(run, round(scale * sum(map(len, epochs))), examples, (setting, disk))

    def _rows_and_sample(self, fold: int | None, max_train_examples: int | None) -> tuple[int, pd.DataFrame]:
        rows = self.plan.inputs.split(fold).sets[TRAIN].sample(max_train_examples)
        # At random, because a sample with every rare group in it would not scale.
        chosen = np.sort(np.random.default_rng(0).permutation(len(rows))[:SAMPLE_ROWS])
        return len(rows), rows.part(chosen).rows

    def cost(self, sizes: Sequence[Size]) -> Cost:
        inputs, layout = self.plan.inputs, self.plan.system.layout
        leaving = [size.run.config for size in sizes if method_of(size.run.config).leaves_a_model(layout)]
        models = [
            inputs.weight_bytes(config.model) * (TRAINED_SHARE if config.keeps_the_base_model else 1)
            for config in leaving
        ]
        largest = max(models, default=0)
        # Each point keeps its best model for as long as it may yet be the best point.
        is_undecided = self.plan.options.max_seeds or self.plan.options.tune
        contenders = len({size.run.point for size in sizes}) if is_undecided else 1
        kept = {"all": sum(models), "best": contenders * largest, "none": 0}[self.plan.keep_models]
        prepared = sum(dict(size.prepared for size in sizes).values())
        scored = [inputs.data.of(size.run.fold).sizes for size in sizes]
        predictions = sum(sum(rows.values()) - rows["train"] for rows in scored) * BYTES_PER_PREDICTION
        rates = [
            self._seconds_per_example.get(inputs.model(size.run.config.model)[1], np.nan) for size in sizes
        ]
        seconds = float(np.dot(rates, [size.examples for size in sizes]))
        return Cost(
            runs=len(sizes),
            steps=sum(size.steps for size in sizes),
            disk_bytes=round(kept + COPIES_IN_A_CHECKPOINT * largest + prepared + predictions),
            train_seconds=None if np.isnan(seconds) else seconds,
        )
