"""Takes one config through all that a run does on a device, and holds it to the CPU in float32."""

import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import torch

from search_spaces import TrainingConfig
from trainables.files import remove
from trainables.producers.fine_tuning import FineTuning
from trainables.producers.in_memory import InMemory
from trainables.producers.producer import Materials
from trainables.producers.with_classifier import WithClassifier
from trainables.training.kept_model import save_classifier
from trainables.training.loop import Loop

SEED, STEPS_COMPARED = 42, 3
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


class DeviceCheck:
    def __init__(self, runs: InMemory, config: TrainingConfig, use_gpu: bool) -> None:
        # Without a warm-up, the first step changes the weights too.
        config = config.model_copy(update={"epochs": 1, "warmup_ratio": 0.0})
        self.scratch, given = Path(tempfile.mkdtemp(dir=runs.scratch)), runs.materials(config, SEED)
        self.on_device = replace(given, use_gpu=use_gpu)
        self.on_cpu = replace(given, config=config.model_copy(update={"precision": "fp32"}))

    def run(self) -> Errors:
        ours, reference = FineTuning(self.on_device), FineTuning(self.on_cpu)
        loss, gradient = _compare_steps(ours.loop, reference.loop)
        # Each goes on from the other's checkpoint, now with dropout.
        resumed, kept = self._resumed(reference, self.on_device).finish(), self.scratch / "model"
        self._resumed(ours, self.on_cpu).loop.advance(0)
        save_classifier(resumed.model, self.on_cpu.model, kept, self.on_cpu.system.name, {})
        here, there = (
            WithClassifier(replace(given, model=kept)).probabilities(given.validation)
            for given in (self.on_device, self.on_cpu)
        )
        remove(self.scratch)
        return Errors(loss, gradient, float(np.abs(here - there).max()))

    def _resumed(self, stopped: FineTuning, given: Materials) -> FineTuning:
        torch.save(stopped.state_dict(), self.scratch / "state")
        resumed = FineTuning(given)
        resumed.load_state_dict(torch.load(self.scratch / "state", map_location="cpu", weights_only=True))
        return resumed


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
