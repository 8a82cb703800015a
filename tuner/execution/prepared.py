"""Prepares each distinct setting's data once, in the store's cache."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.study.names import TRAIN
from trainables.data.arrow import map_rows
from trainables.encoder.sources import model_files, weight_files
from trainables.files import digest, file_digest, read_json, remove
from trainables.methods.method import method_of
from trainables.sharing import input_identity, reads_ids_or_categories, rows_identity
from trainables.training.preparation import PreparedFacts, Preparer, is_intact, write_table_alone
from tuner.execution.gpu_memory import NO_BATCH, BatchShape
from tuner.listener import Listener
from tuner.planning.plan import Plan
from tuner.planning.work import Work

# For the cost of a run that only predicts. A training step is about three times a prediction's work.
USUAL_TOKENS, PASSES_OF_A_STEP = 100, 3


@dataclass(frozen=True)
class Prepared:
    work: Work
    train: Path | None
    evaluations: dict[str, Path]
    # In proportion to the run's time: tokens times weights.
    cost: float
    batch: BatchShape = NO_BATCH

    @property
    def starts_from_a_run(self) -> bool:
        """Then it takes a kept model, and not the checkpoint."""
        is_scored = not self.work.train and method_of(self.work.run.config).learns
        return is_scored or bool(self.work.starts_from)


class Preparation:
    def __init__(self, plan: Plan, listener: Listener) -> None:
        self.plan, self.listener = plan, listener
        self._fitted: dict[str, dict[str, Any]] = {}
        self._tokenizers: dict[Path, tuple[Any, int]] = {}
        self._tokenizer_digests: dict[Path, str] = {}
        self._checked: set[Path] = set()
        self._said: set[str] = set()

    def prepare(self, work: Work) -> Prepared:
        return self._tokenised(work) if method_of(work.run.config).reads_tokens else self._as_tables(work)

    def _as_tables(self, work: Work) -> Prepared:
        inputs, store, run, method = self.plan.inputs, self.plan.store, work.run, method_of(work.run.config)
        data, most = inputs.data.of(run.fold), run.config.max_train_examples if method.learns else 0

        def table(identity: object, rows: Callable[[], Any]) -> Path:
            if not self._is_whole(folder := store.derived.prepared(digest(["table", identity]))):
                write_table_alone(rows(), folder)
            return folder

        def train() -> pd.DataFrame:
            return inputs.split(run.fold).sets[TRAIN].sample(most).rows if method.learns else pd.DataFrame()

        evaluations = {rows: table(rows, partial(store.rows, rows)) for rows in work.evaluations}
        folder = table([inputs.loaded.code_digest, data.training_set(most)], train) if work.train else None
        if not method.checkpoint:
            return Prepared(work, folder, evaluations, 1.0)
        tokens = USUAL_TOKENS * sum(size for name, size in data.sizes.items() if name != TRAIN)
        cost = tokens * inputs.weight_bytes(method.checkpoint) / PASSES_OF_A_STEP
        return Prepared(work, folder, evaluations, cost)

    def _tokenised(self, work: Work) -> Prepared:
        inputs, store, run, config = self.plan.inputs, self.plan.store, work.run, work.run.config
        recipe, data = self.plan.system.make_recipe(config, run.stream_seed), inputs.data.of(run.fold)
        checkpoint, names = (
            inputs.model(config.model)[0],
            {rows: name for name, rows in data.evaluations.items()},
        )
        setting = digest(
            [
                inputs.loaded.code_digest,
                inputs.loaded.reference,
                self._tokenizer_digest(checkpoint),
                data.read_by(reads_ids_or_categories(recipe))[0],
                config.max_train_examples,
                data.is_sampled(config.max_train_examples) and data.strata,
                config.max_length,
                input_identity(recipe),
            ]
        )

        def source_rows() -> pd.DataFrame:
            return inputs.split(run.fold).sets[TRAIN].sample(config.max_train_examples).rows

        def preparer(name: str) -> Preparer:
            from trainables.encoder.loading import load_tokenizer

            if checkpoint not in self._tokenizers:
                self._tokenizers[checkpoint] = load_tokenizer(checkpoint)
            if setting not in self._fitted:
                self._fitted[setting] = recipe.fit(source_rows())
            return Preparer(recipe, *self._tokenizers[checkpoint], self._fitted[setting], source=name)

        evaluations = {rows: store.derived.prepared(digest([setting, rows])) for rows in work.evaluations}
        training_set = data.training_set(config.max_train_examples)
        for rows_hash, folder in evaluations.items():
            if not self._is_whole(folder):
                scored = source_rows() if rows_hash == training_set else pd.DataFrame(store.rows(rows_hash))
                preparer(names.get(rows_hash, "An earlier evaluation set")).write_evaluation(scored, folder)
            if rows_hash in names:
                self._count_truncated(folder, names[rows_hash])
        size = inputs.weight_bytes(config.model)
        if not work.train:
            return Prepared(work, None, evaluations, size)

        train = store.derived.prepared(digest([setting, rows_identity(recipe)]))
        if not self._is_whole(train):
            with self.listener.counting("Preparing rows", len(source_rows())) as advance:
                preparer("The training rows").write_training(source_rows(), train, advance)
        self._count_truncated(train, "training")
        if not method_of(config).takes_steps:
            return Prepared(work, train, evaluations, size)
        rows = map_rows(train)
        # A first stage's errors add rows, which this estimate does without.
        tokens = rows.lengths()[slice(None) if work.needs else recipe.batches(rows.columns, 0).order].sum()
        longest = max(int(chunk.lengths.max()) for chunk in rows.chunks)
        batch = BatchShape(config.rows_per_step * rows.per_row, longest)
        return Prepared(work, train, evaluations, float(tokens) * config.epochs * size, batch)

    def _is_whole(self, folder: Path) -> bool:
        """A damaged one is removed. Each is checked once in a command."""
        if folder.exists() and folder not in self._checked and not is_intact(folder):
            self.listener.warn(f"The cached rows in {folder} are damaged, and are prepared again.")
            remove(folder)
        self._checked.add(folder)
        return folder.exists()

    def _tokenizer_digest(self, checkpoint: Path) -> str:
        """Encoders with one tokenizer, such as Google's small BERTs, share their prepared data."""
        if checkpoint not in self._tokenizer_digests:
            config = read_json(checkpoint / "config.json")
            files = set(model_files(checkpoint)) - {*weight_files(checkpoint), checkpoint / "config.json"}
            described = [
                config.get(name) for name in ("model_type", "tokenizer_class", "max_position_embeddings")
            ]
            self._tokenizer_digests[checkpoint] = digest([described, sorted(map(file_digest, files))])
        return self._tokenizer_digests[checkpoint]

    def _count_truncated(self, folder: Path, name: str) -> None:
        truncated = PreparedFacts.of(folder).truncated
        # Once for each set, though every fold and setting has its own count.
        if truncated and name not in self._said:
            self._said.add(name)
            self.listener.warn(
                f"{truncated:,} {name} inputs are longer than max_length, or than the encoder takes, and "
                "are cut."
            )
