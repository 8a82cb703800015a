"""The training loop: epochs, validation and the choice of epoch. It can pause after any step."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import torch

from analysis.metrics import BUILT_IN, Metric, epoch_merit
from trainables.classifier import Classifier
from trainables.data.tokens import TokenisedRows
from trainables.recipe import Recipe
from trainables.training.stepper import MOST_OVERFLOWS_IN_A_ROW, Stepper
from trainables.training.trained_weights import load_trained_weights, trained_weights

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
    overflows_in_a_row: int = 0


class Loop:
    def __init__(
        self,
        model: Classifier,
        recipe: Recipe,
        rows: TokenisedRows,
        validate: Callable[[], dict[str, float]],
        metrics: Sequence[Metric] = BUILT_IN,
    ) -> None:
        self.model, self.recipe, self.rows, self.validate = model, recipe, rows, validate
        self.config, self.metrics = model.config, metrics
        steps = [len(recipe.batches(rows.columns, epoch)) for epoch in range(self.config.epochs)]
        if not all(steps):
            raise ValueError("An epoch has no rows: the method or the recipe left out every training row.")
        self.stepper = Stepper(model, rows, sum(steps))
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
        at, read = self.at, torch.stack(tallies).tolist() if tallies else []
        for step, (loss, right, labelled, norm) in enumerate(read, start=first_step):
            if self.stepper.scaler.is_enabled():
                at.overflows_in_a_row = 0 if math.isfinite(loss + norm) else at.overflows_in_a_row + 1
                if at.overflows_in_a_row == min(MOST_OVERFLOWS_IN_A_ROW, self.stepper.total_steps):
                    raise FloatingPointError(
                        f"fp16 overflowed in each of the {at.overflows_in_a_row} steps up to step {step}. "
                        "Lower learning_rate, or set precision to bf16 or fp32."
                    )
            elif not math.isfinite(loss):
                raise FloatingPointError(f"The loss was {loss} at step {step}. Lower learning_rate.")
            counted = (loss if math.isfinite(loss) else 0.0, right, labelled)
            at.sums = [total + value for total, value in zip(at.sums, counted, strict=True)]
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
        merits = [epoch_merit(entry, self.metrics) for entry in at.history]
        choosing = self.config.report_epoch == "best"
        at.best_epoch = merits.index(max(merits)) + 1 if choosing else at.epoch
        if not self.finished:
            self.batches = self.recipe.batches(self.rows.columns, at.epoch)
            if choosing and at.best_epoch == at.epoch:
                self.best_weights = {
                    name: w.to("cpu", copy=True) for name, w in trained_weights(self.model).items()
                }
        elif at.best_epoch < at.epoch:
            load_trained_weights(self.model, self.best_weights)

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
        if self.at.epoch > self.config.epochs or self.at.batch > len(self.batches):
            raise ValueError("it is past this run's end")
