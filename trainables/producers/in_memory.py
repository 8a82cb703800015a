"""A run's materials from data frames, with its first stage trained on the spot. It needs no store."""

from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pandas as pd

from analysis.metrics import with_own
from analysis.study.names import VALIDATION
from search_spaces import System, TrainingConfig
from trainables.data.tokens import TokenisedRows
from trainables.encoder.loading import load_tokenizer
from trainables.encoder.sources import locate_model
from trainables.methods.method import method_of
from trainables.producers.producer import Materials, producer_of
from trainables.producers.with_classifier import WithClassifier
from trainables.training.kept_model import save_classifier
from trainables.training.preparation import Preparer

_tokenizer = cache(load_tokenizer)


@dataclass(frozen=True)
class HeldExamples:
    table: pd.DataFrame
    tokens: TokenisedRows
    truncated_share: float = 0.0


@dataclass(frozen=True)
class InMemory:
    system: System
    train: pd.DataFrame
    validation: pd.DataFrame
    checkpoint: Path
    # A folder for a first stage's model.
    scratch: Path

    def preparer(self, config: TrainingConfig, seed: int) -> Preparer:
        recipe = self.system.make_recipe(config, seed)
        return Preparer(recipe, *_tokenizer(self.checkpoint), recipe.fit(self.train))

    def materials(self, config: TrainingConfig, seed: int) -> Materials:
        preparer, method = self.preparer(config, seed), method_of(config)
        validation = HeldExamples(self.validation, preparer.in_memory(self.validation))
        given = Materials(
            system=self.system,
            config=config,
            seed=seed,
            model=self.checkpoint
            if method.reads_tokens or not method.checkpoint
            else locate_model(method.checkpoint),
            train=HeldExamples(self.train, preparer.in_memory(preparer.recipe.all_training_rows(self.train))),
            validation=validation,
            sets={VALIDATION: validation},
            validation_units=np.arange(len(self.validation)),
            metrics=with_own(self.system.metrics),
        )
        for stage in method.first_stages(self.system.layout):
            first = producer_of(self.materials(stage.config, seed)).finish()
            reader = self.preparer(stage.config, seed)
            if stage.gives_model:
                assert isinstance(first, WithClassifier)
                given = replace(given, model=Path(mkdtemp(dir=self.scratch), "model"))
                save_classifier(first.model, self.checkpoint, given.model, self.system.name, reader.fitted)
            else:
                shares = first.probabilities(HeldExamples(self.train, reader.in_memory(self.train)))
                given = replace(given, first_stages=[*given.first_stages, shares])
        return given
