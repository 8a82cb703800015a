"""Fine-tunes a checkpoint with the system's own training, or with a standard method."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import torch

from analysis.metrics.counts import Predicted
from trainables.classifier import Classifier
from trainables.data.tokens import TokenisedRows
from trainables.lines import predicted_by
from trainables.methods.columns import EARLIER
from trainables.methods.method import method_of
from trainables.producers.producer import Materials, Pause
from trainables.producers.record import Training
from trainables.producers.with_classifier import WithClassifier
from trainables.training.kept_model import build_classifier
from trainables.training.loop import Loop

SECONDS_BETWEEN_PAUSES = 2.0


class FineTuning(WithClassifier):
    def __init__(self, given: Materials) -> None:
        super().__init__(given)
        weights = list(self.model.encoder.parameters())
        frozen = sum(weight.numel() for weight in weights if not weight.requires_grad)
        self._frozen_share = frozen / sum(weight.numel() for weight in weights)
        self._resumed_at: list[int] = []
        rows = given.train.tokens
        if (
            earlier := method_of(self.config).earlier(self.layout, rows.columns, given.first_stages)
        ) is not None:
            rows = TokenisedRows(rows.chunks, {**rows.columns, EARLIER: earlier})
        recipe = given.system.make_recipe(self.config, given.seed)
        self.loop = Loop(self.model, recipe, rows, self._validate, given.metrics)
        self.loop.stepper.may_split = not given.shares_its_gpu

    def starting_model(self) -> Classifier:
        return build_classifier(self.given.system, self.config, self.given.seed, self.given.model)

    def train(self) -> Iterator[Pause]:
        loop = self.loop
        while not loop.finished:
            epoch_ended = loop.advance(SECONDS_BETWEEN_PAUSES)
            if not loop.finished:
                yield Pause(loop.stepper.done / loop.stepper.total_steps, epoch_ended)
        if loop.at.best_epoch < loop.at.epoch:
            self.validation_lines = None

    def state_dict(self) -> dict[str, Any]:
        epochs = [
            (each.labels.tolist(), {name: torch.from_numpy(p) for name, p in each.probabilities.items()})
            for each in self.epochs
        ]
        return self.loop.state_dict() | {"resumed_at": self._resumed_at, "epochs": epochs}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.loop.load_state_dict(state)
        self._resumed_at = [*state["resumed_at"], self.loop.stepper.done]
        self.epochs = [
            Predicted(
                np.arange(len(labels)), np.array(labels, object), {n: p.numpy() for n, p in shares.items()}
            )
            for labels, shares in state["epochs"]
        ]

    def record(self) -> Training:
        loop = self.loop
        # A system's diagnostics may read columns that only its own training rows have.
        is_own = not method_of(self.config).name
        return Training(
            train_examples=len(loop.batches.order),
            steps=loop.stepper.done,
            train_seconds=loop.at.train_seconds,
            best_epoch=loop.at.best_epoch,
            history=loop.at.history,
            diagnostics=self.model.diagnose(loop.rows, self.given.validation.tokens) if is_own else {},
            resumed_at_steps=self._resumed_at,
            split_steps=loop.stepper.split_steps,
            environment=self.environment(),
            frozen_share=self._frozen_share,
        )

    def _validate(self) -> dict[str, float]:
        self.validation_lines = self.predict(self.given.validation)
        if self.config.chooses_its_epoch:
            self.epochs.append(predicted_by(self.validation_lines))
        return self.score(self.given.validation)[0]
