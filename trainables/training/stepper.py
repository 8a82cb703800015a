"""One optimiser step, the same for every system."""

from typing import Any

import numpy as np
import torch

from trainables.classifier import Batch, Classifier, Output
from trainables.data.tokens import TokenisedRows
from trainables.machine.precision import autocast, compute_type
from trainables.methods.method import method_of
from trainables.training.optimiser import ClippedAdamW
from trainables.training.trained_weights import load_trained_weights, trained_weights
from trainables.training.transforms import transforms_of

# Loss scaling skips a step that overflows and halves its scale. This many bring the first scale below 1.
MOST_OVERFLOWS_IN_A_ROW = 20
# What took the memory, such as a long batch or another program, may have gone.
STEPS_BEFORE_FEWER_PARTS = 25


class Stepper:
    def __init__(self, model: Classifier, rows: TokenisedRows, total_steps: int) -> None:
        self.model, self.rows, self.total_steps = model, rows, total_steps
        self.config, self.device = model.config, model.encoder.backbone.device
        self.transforms = transforms_of(self.config)
        for transform in self.transforms:
            transform.before_training(model, rows)
        # A checkpoint loads in evaluation mode, whatever the mode of the module around it.
        model.train()
        self.method = method_of(self.config)
        self.method.start(model, rows.columns)
        weights = [*model.parameters(), *self.method.state.to(self.device).parameters()]
        self.optimiser = ClippedAdamW(weights, self.config.weight_decay, self.config.max_grad_norm)
        needs_scaling = compute_type(self.config.precision, self.device) == torch.float16
        self.scaler = torch.amp.GradScaler(self.device.type, enabled=needs_scaling)
        # Accumulation only saves memory, so the fast path does without it until memory runs out.
        self.parts = self.usual_parts = self.config.accumulation_steps if self.config.plain_path else 1
        # Parts draw other dropout masks, so a run that can get more memory asks for that instead.
        self.may_split = True
        self.done = self.split_steps = 0

    def learning_rate(self) -> float:
        warmup = int(self.config.warmup_ratio * self.total_steps)
        if self.done < warmup:
            return self.config.learning_rate * self.done / warmup
        return self.config.learning_rate * (self.total_steps - self.done) / (self.total_steps - warmup)

    def step(self, chosen: np.ndarray) -> torch.Tensor:
        """Still on the device: the loss, the rows right, the rows with a label, and the gradient's norm."""
        tally = self._attempt(chosen)
        # The first step is repeated until the loss scale fits, or a short run would skip all its steps.
        for _ in range(MOST_OVERFLOWS_IN_A_ROW if self.done == 0 and self.scaler.is_enabled() else 0):
            if tally.isfinite().all():
                break
            tally = self._attempt(chosen)
        for transform in self.transforms:
            transform.after_step(self.model, self.learning_rate())
        self.method.end_step()
        self.done += 1
        if self.parts > self.usual_parts:
            self.split_steps += 1
            if self.split_steps % STEPS_BEFORE_FEWER_PARTS == 0:
                self.parts //= 2
        return tally

    def _attempt(self, chosen: np.ndarray) -> torch.Tensor:
        while True:
            try:
                tally = self._backward(chosen)
                break
            except torch.OutOfMemoryError:
                if not self.may_split or self.parts >= len(chosen):
                    raise
                self.parts *= 2
        self.optimiser.param_groups[0]["lr"] = self.learning_rate()
        step = self.optimiser.stock_step if self.config.plain_path else self.optimiser.fast_step
        return torch.cat([tally, step(self.scaler)[None]])

    def _backward(self, chosen: np.ndarray) -> torch.Tensor:
        if not self.model.training:
            self.model.train()
        self.optimiser.zero_grad()
        tallies, parts = [], self._split(chosen)
        if len(parts) > 1 and self.method.weighs_the_batch:
            # The same draws give the same dropout, so these are the logits that the gradients will have.
            with torch.no_grad():
                logits = [self._forward(number, part)[0].logits for number, part in enumerate(parts)]
            self.method.weigh(torch.cat(logits), Batch.of(self.rows, chosen, self.device))
        for number, part in enumerate(parts):
            output, batch = self._forward(number, part)
            if len(parts) == 1:
                self.method.weigh(output.logits.detach(), batch)
            with autocast(self.config.precision, self.device):
                loss = self.method.loss(output, batch) * (len(part) / len(chosen))
            self.scaler.scale(loss).backward()
            labels = batch.columns["label"]
            if labels.dim() > 1:
                labels = labels.argmax(-1)
            right = (output.logits.argmax(-1) == labels).sum()
            tallies.append(torch.stack([loss.detach(), right, (labels >= 0).sum()]))
        return torch.stack(tallies).sum(0)

    def _forward(self, number: int, part: np.ndarray) -> tuple[Output, Batch]:
        self._reseed(number)
        batch = Batch.of(self.rows, part, self.device, self.done / self.total_steps)
        with autocast(self.config.precision, self.device):
            return self.model(batch), batch

    def _split(self, chosen: np.ndarray) -> list[np.ndarray]:
        """Near-equal parts, cut only between bundles, because a loss may compare a bundle's rows."""
        if self.parts == 1:
            return [chosen]
        bundles = (
            self.rows.columns["bundle"][chosen] if "bundle" in self.rows.columns else np.arange(len(chosen))
        )
        starts = np.flatnonzero(np.diff(bundles, prepend=-1))
        groups = np.array_split(starts, min(self.parts, len(starts)))
        return np.split(chosen, [group[0] for group in groups[1:]])

    def _reseed(self, part: int) -> None:
        """Each draw follows from the seed and the step, so a resumed run needs no generator's state."""
        seed = int(np.random.SeedSequence([self.model.seed, self.done, part]).generate_state(1)[0])
        torch.default_generator.manual_seed(seed)
        if self.device.type == "cuda":
            torch.cuda.manual_seed(seed)

    def state_dict(self) -> dict[str, Any]:
        return {
            "done": self.done,
            "parts": self.parts,
            "split_steps": self.split_steps,
            "model": trained_weights(self.model),
            "method": self.method.state.state_dict(),
            "total_steps": self.total_steps,
            "optimiser": self.optimiser.state_dict(),
            "scaler": self.scaler.state_dict(),
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        if state["total_steps"] != self.total_steps or state["done"] > self.total_steps:
            raise ValueError("it is of a run with another number of steps")
        self.done, self.parts, self.split_steps = state["done"], state["parts"], state["split_steps"]
        self.method.state.load_state_dict(state["method"])
        load_trained_weights(self.model, state["model"])
        self.optimiser.load_state_dict(state["optimiser"])
        # Empty where the run began on a device that needed no loss scaling.
        if state["scaler"]:
            self.scaler.load_state_dict(state["scaler"])
