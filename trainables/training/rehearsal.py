"""Takes one config through all that a run does on a device, and holds it to the CPU in float32."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from search_spaces import System, TrainingConfig
from trainables.encoder.loading import load_tokenizer
from trainables.inference import infer
from trainables.training.kept_model import build_classifier, load_classifier, save_classifier
from trainables.training.loop import Loop
from trainables.training.preparation import Preparer

SEED, STEPS_COMPARED = 42, 3
CPU = torch.device("cpu")
# Of the gradient, where rounding flips some ReLUs. A wrong kernel, mask or scale is off by about 1.
TOLERANCES = {"fp32": 0.02, "fp16": 0.2, "bf16": 0.5}


@dataclass(frozen=True)
class Errors:
    """The largest differences from the CPU: relative for the first two, absolute for the last."""

    loss: float
    gradient: float
    probability: float

    def are_rounding(self, precision: str) -> bool:
        scaled = (self.gradient, 10 * self.loss, 10 * self.probability)
        return all(error <= TOLERANCES[precision] for error in scaled)


class Rehearsal:
    def __init__(self, system: System, config: TrainingConfig, rows: pd.DataFrame, checkpoint: Path) -> None:
        # Without a warm-up, the first step changes the weights too.
        config = config.model_copy(update={"epochs": 1, "warmup_ratio": 0.0})
        self.system, self.config, self.checkpoint = system, config, checkpoint
        self.on_cpu = config.model_copy(update={"precision": "fp32"})
        self.recipe = system.make_recipe(config, SEED)
        preparer = Preparer(self.recipe, *load_tokenizer(checkpoint), self.recipe.fit(rows))
        self.training = preparer.in_memory(self.recipe.all_training_rows(rows))
        self.evaluation = preparer.in_memory(rows)

    def run(self, device: torch.device) -> Errors:
        ours, reference = self._loop(self.config, device), self._loop(self.on_cpu, CPU)
        loss, gradient = _compare_steps(ours, reference)
        with tempfile.TemporaryDirectory() as scratch:
            state, kept = Path(scratch, "state"), Path(scratch, "model")
            # Each goes on from the other's checkpoint, now with dropout.
            resumed = self._resumed(reference, state, self.config, device).finish()
            self._resumed(ours, state, self.on_cpu, CPU).advance(0)
            save_classifier(resumed.model, self.checkpoint, kept, self.system.name, {})
            here, there = (
                infer(load_classifier(self.system, config, SEED, kept).to(place), self.evaluation).logits
                for config, place in ((self.config, device), (self.on_cpu, CPU))
            )
        return Errors(loss, gradient, float((here.softmax(-1) - there.softmax(-1)).abs().max()))

    def _loop(self, config: TrainingConfig, device: torch.device) -> Loop:
        model = build_classifier(self.system, config, SEED, self.checkpoint).to(device)

        def validate() -> dict[str, float]:
            infer(model, self.evaluation)
            return {"accuracy": 0.0}

        return Loop(model, self.recipe, self.training, validate)

    def _resumed(self, stopped: Loop, state: Path, config: TrainingConfig, device: torch.device) -> Loop:
        torch.save(stopped.state_dict(), state)
        loop = self._loop(config, device)
        loop.load_state_dict(torch.load(state, map_location="cpu", weights_only=True))
        return loop


def _compare_steps(ours: Loop, reference: Loop) -> tuple[float, float]:
    """Without dropout, which each device draws in its own way. Each step starts from the same weights."""
    for part in [*ours.model.children(), *reference.model.children()]:
        part.eval()
    losses, gradients = [], []
    for step in range(STEPS_COMPARED):
        ours.model.load_state_dict(reference.model.state_dict())
        batch = ours.batches[step % len(ours.batches)]
        loss, expected = (float(loop.stepper.step(batch)[0]) for loop in (ours, reference))
        found, wanted = _gradient(ours), _gradient(reference)
        losses.append(abs(loss / expected - 1))
        gradients.append(float((found - wanted).norm() / wanted.norm()))
        # These steps are no part of an epoch, so the whole schedule is still to come.
        ours.stepper.done = reference.stepper.done = 0
    return float(np.max(losses)), float(np.max(gradients))


def _gradient(loop: Loop) -> torch.Tensor:
    return torch.cat(
        [weight.grad.flatten().cpu() for weight in loop.model.parameters() if weight.grad is not None]
    )
