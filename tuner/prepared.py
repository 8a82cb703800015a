"""Prepares each distinct setting's data once, in the store's cache."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from trainables.data.arrow import map_rows
from trainables.data.preparation import Preparer
from trainables.data.splitting import fixed_sample
from trainables.encoder.sources import model_files, weight_files
from trainables.files import digest, file_digest, read_json
from trainables.job import SUMMARY
from tuner.inputs import Inputs
from tuner.plan import Work
from tuner.terminal import Terminal


@dataclass(frozen=True)
class Prepared:
    work: Work
    model: Path
    train: Path | None
    evaluations: dict[str, Path]
    # In proportion to the run's time: tokens times weights.
    cost: float


class Preparation:
    def __init__(self, inputs: Inputs, terminal: Terminal) -> None:
        self.inputs, self.terminal = inputs, terminal
        self._preparers: dict[str, tuple[Any, int, dict[str, Any]]] = {}
        self._tokenizer_digests: dict[Path, str] = {}
        self._said: set[str] = set()

    def prepare(self, work: Work) -> Prepared:
        inputs, config = self.inputs, work.config
        recipe, checkpoint = inputs.recipe(config, work.seed), inputs.model(config.model)[0]
        setting = [
            inputs.loaded.code_digest,
            inputs.loaded.reference,
            self._tokenizer_digest(checkpoint),
            inputs.data["train"],
            config.max_train_examples,
            config.max_length,
            recipe.input_setting(),
        ]

        def source_rows() -> pd.DataFrame:
            return fixed_sample(inputs.corpus.train, config.max_train_examples)

        def preparer() -> Preparer:
            from trainables.encoder.loading import load_tokenizer

            if digest(setting) not in self._preparers:
                self._preparers[digest(setting)] = (*load_tokenizer(checkpoint), recipe.fit(source_rows()))
            return Preparer(recipe, *self._preparers[digest(setting)])

        evaluations = {rows_hash: self._folder([setting, rows_hash]) for rows_hash in work.evaluations}
        for rows_hash, folder in evaluations.items():
            if not folder.exists():
                preparer().write_evaluation(pd.DataFrame(inputs.store.rows(rows_hash)), folder)
        for name, rows_hash in inputs.data["evaluations"].items():
            if rows_hash in evaluations:
                self._count_truncated(evaluations[rows_hash], name)
        size = inputs.weight_bytes(config.model)
        if not work.train:
            return Prepared(work, Path(str(inputs.store.model(work.key))), None, evaluations, size)

        train = self._folder([setting, recipe.rows_setting(), recipe.identity()])
        if not train.exists():
            with self.terminal.counting("Preparing rows", len(source_rows())) as advance:
                preparer().write_training(source_rows(), train, advance)
        self._count_truncated(train, "training")
        rows = map_rows(train)
        tokens = rows.lengths()[recipe.batches(rows.columns, 0).order].sum()
        return Prepared(work, checkpoint, train, evaluations, float(tokens) * config.epochs * size)

    def _folder(self, setting: list[Any]) -> Path:
        return self.inputs.store.cache / "prepared" / digest(setting)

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
        truncated = read_json(folder / SUMMARY)["truncated"]
        message = (
            f"{truncated:,} {name} inputs are longer than max_length, or than the encoder takes, and are cut."
        )
        if truncated and message not in self._said:
            self._said.add(message)
            self.terminal.warn(message)
