"""Takes one config through all that a run does on a device, and holds it to the CPU in float32."""

import hashlib
import tempfile
from collections.abc import Sequence
from copy import deepcopy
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
from trainables.training.optimiser import ClippedAdamW
from trainables.training.trained_weights import load_trained_weights, trained_weights

SEED, STEPS_COMPARED = 42, 3
# Of the gradient, where rounding flips some ReLUs. A wrong kernel, mask or scale is off by about 1.
TOLERANCES = {"fp32": 0.02, "fp16": 0.2, "bf16": 0.5}


@dataclass(frozen=True)
class Errors:
    """The largest differences from the CPU: absolute for the last, and relative for the others."""

    loss: float
    gradient: float
    # Of the optimiser's change to the weights, given the same gradient.
    update: float
    probability: float

    def are_rounding(self, precision: str) -> bool:
        scaled = (self.gradient, 10 * self.loss, 10 * self.probability)
        # The optimiser works in float32 whatever the precision.
        return self.update <= TOLERANCES["fp32"] and all(error <= TOLERANCES[precision] for error in scaled)


class DeviceCheck:
    def __init__(self, runs: InMemory, config: TrainingConfig, use_gpu: bool) -> None:
        # Without a warm-up, the first step changes the weights too.
        config = config.model_copy(update={"epochs": 1, "warmup_ratio": 0.0})
        self.scratch, given = Path(tempfile.mkdtemp(dir=runs.scratch)), runs.materials(config, SEED)
        self.on_device = replace(given, use_gpu=use_gpu)
        self.on_cpu = replace(given, config=config.model_copy(update={"precision": "fp32"}))

    def run(self) -> Errors:
        ours, reference = FineTuning(self.on_device), FineTuning(self.on_cpu)
        loss, gradient, update = _compare_steps(ours.loop, reference.loop)
        # Each goes on from the other's checkpoint, now with dropout.
        resumed, kept = self._resumed(reference, self.on_device).finish(), self.scratch / "model"
        self._resumed(ours, self.on_cpu).loop.advance(0)
        save_classifier(resumed.model, self.on_cpu.model, kept, self.on_cpu.system.name, {})
        here, there = (
            WithClassifier(replace(given, model=kept)).probabilities(given.validation)
            for given in (self.on_device, self.on_cpu)
        )
        remove(self.scratch)
        return Errors(loss, gradient, update, float(np.abs(here - there).max()))

    def weights_digest(self) -> str:
        """After a whole run on the device, with dropout."""
        weights = trained_weights(FineTuning(self.on_device).finish().model)
        return hashlib.sha256(b"".join(each.cpu().numpy().tobytes() for each in weights.values())).hexdigest()

    def _resumed(self, stopped: FineTuning, given: Materials) -> FineTuning:
        torch.save(stopped.state_dict(), self.scratch / "state")
        resumed = FineTuning(given)
        resumed.load_state_dict(torch.load(self.scratch / "state", map_location="cpu", weights_only=True))
        return resumed


def _compare_steps(ours: Loop, reference: Loop) -> list[float]:
    """Without dropout, which each device draws in its own way. Each step starts from the same weights."""
    for part in [*ours.model.children(), *reference.model.children()]:
        part.eval()
    errors = []
    for step in range(STEPS_COMPARED):
        load_trained_weights(ours.model, trained_weights(reference.model))
        batch = ours.batches[step % len(ours.batches)]
        if step == STEPS_COMPARED - 1:
            # As when memory runs out. Both are split, because a loss may be a mean over some of the rows.
            ours.stepper.parts = reference.stepper.parts = 2
        stock = _stock_optimiser_like(ours.stepper.optimiser)
        loss, expected = (float(loop.stepper.step(batch)[0]) for loop in (ours, reference))
        gradient = _relative(*([each.grad for each in loop.model.parameters()] for loop in (ours, reference)))
        errors.append([abs(loss / expected - 1), gradient, _update_error(ours, stock)])
        # These steps are no part of an epoch, so the whole schedule is still to come.
        ours.stepper.done = reference.stepper.done = 0
    return np.max(errors, axis=0).tolist()


def _stock_optimiser_like(ours: ClippedAdamW) -> torch.optim.AdamW:
    """On the CPU, with copies of its weights and its state."""
    stock = torch.optim.AdamW([weight.detach().to("cpu", copy=True) for weight in ours.weights])
    stock.load_state_dict(deepcopy(ours.state_dict()))
    stock.param_groups[0]["fused"] = False
    return stock


def _update_error(ours: Loop, stock: torch.optim.AdamW) -> float:
    """Adam magnifies the rounding of a tiny gradient, so the stock optimiser is given the device's."""
    optimiser, group = ours.stepper.optimiser, stock.param_groups[0]
    before = [weight.clone() for weight in group["params"]]
    for copy, weight in zip(group["params"], optimiser.weights, strict=True):
        copy.grad = None if weight.grad is None else weight.grad.to("cpu", copy=True)
    torch.nn.utils.clip_grad_norm_(group["params"], optimiser.most_norm)
    group["lr"] = optimiser.param_groups[0]["lr"]
    stock.step()
    return _relative(
        *(
            [now.detach().cpu() - then for now, then in zip(weights, before, strict=True)]
            for weights in (optimiser.weights, group["params"])
        )
    )


def _relative(found: Sequence[torch.Tensor | None], wanted: Sequence[torch.Tensor | None]) -> float:
    one, other = (
        torch.cat([each.flatten().cpu() for each in side if each is not None]) for side in (found, wanted)
    )
    return float((one - other).norm() / other.norm())
