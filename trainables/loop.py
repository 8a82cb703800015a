"""The training loop: epochs, validation and the choice of epoch. It can pause after any step."""

import math
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import torch

from trainables.classifier import Classifier
from trainables.data.tokens import TokenisedRows
from trainables.recipe import Recipe
from trainables.stepper import Stepper

# Reading a loss waits for the GPU, so losses are read in groups.
STEPS_BETWEEN_READS = 20


@dataclass
class Position:
    epoch: int = 0
    batch: int = 0
    # The epoch's sums so far: loss, rows predicted rightly, rows with a label.
    sums: list[float] = field(default_factory=lambda: [0.0, 0.0, 0.0])
    train_seconds: float = 0.0
    history: list[dict[str, float]] = field(default_factory=list)
    best_epoch: int = 0


class Loop:
    def __init__(
        self, model: Classifier, recipe: Recipe, rows: TokenisedRows, validate: Callable[[], dict[str, float]]
    ) -> None:
        self.model, self.recipe, self.rows, self.validate = model, recipe, rows, validate
        self.config = model.config
        total_steps = sum(len(recipe.batches(rows.columns, epoch)) for epoch in range(self.config.epochs))
        self.stepper = Stepper(model, rows, total_steps)
        self.at = Position()
        self.batches = recipe.batches(rows.columns, 0)
        self.best_weights: dict[str, torch.Tensor] = {}

    @property
    def finished(self) -> bool:
        return self.at.epoch == self.config.epochs

    def advance(self, seconds: float) -> bool:
        """Trains for about that long, or to the epoch's end. Says whether an epoch ended."""
        started, tallies = time.perf_counter(), []
        while self.at.batch < len(self.batches):
            tallies.append(self.stepper.step(self.batches[self.at.batch]))
            self.at.batch += 1
            if time.perf_counter() - started >= seconds:
                break
            if len(tallies) == STEPS_BETWEEN_READS:
                self._read(tallies)
        self._read(tallies)
        self.at.train_seconds += time.perf_counter() - started
        if self.at.batch < len(self.batches):
            return False
        self._end_epoch()
        return True

    def finish(self) -> Self:
        while not self.finished:
            self.advance(math.inf)
        return self

    def _read(self, tallies: list[torch.Tensor]) -> None:
        first_step = self.stepper.done - len(tallies) + 1
        for step, tally in enumerate(torch.stack(tallies).cpu() if tallies else [], start=first_step):
            if not tally.isfinite().all():
                raise FloatingPointError(f"The loss was {tally[0]} at step {step}. Lower learning_rate.")
            self.at.sums = [total + value for total, value in zip(self.at.sums, tally.tolist(), strict=True)]
        tallies.clear()

    def _end_epoch(self) -> None:
        at = self.at
        loss, right, labelled = at.sums
        at.epoch += 1
        at.history.append(
            {"epoch": at.epoch, "train_loss": loss / at.batch, "train_accuracy": 100 * right / labelled}
            | self.validate()
        )
        at.batch, at.sums = 0, [0.0, 0.0, 0.0]
        merits = [entry.get("score", entry["accuracy"]) for entry in at.history]
        choosing = self.config.report_epoch == "best"
        at.best_epoch = merits.index(max(merits)) + 1 if choosing else at.epoch
        if not self.finished:
            self.batches = self.recipe.batches(self.rows.columns, at.epoch)
            if choosing and at.best_epoch == at.epoch:
                self.best_weights = {
                    name: w.to("cpu", copy=True) for name, w in self.model.state_dict().items()
                }
        elif at.best_epoch < at.epoch:
            self.model.load_state_dict(self.best_weights)

    def state_dict(self) -> dict[str, Any]:
        return {
            "at": asdict(self.at),
            "best_weights": self.best_weights,
            "stepper": self.stepper.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.stepper.load_state_dict(state["stepper"])
        self.at, self.best_weights = Position(**state["at"]), state["best_weights"]
        self.batches = self.recipe.batches(self.rows.columns, self.at.epoch)
