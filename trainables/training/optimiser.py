"""AdamW with the gradient's clipping in the same pass."""

from typing import Any

import torch
from torch import nn

# As in torch's own clipping.
TINY = 1e-6


def has_fused_kernel() -> bool:
    return hasattr(torch, "_fused_adamw_")


class ClippedAdamW(torch.optim.AdamW):
    """Its state is that of the stock optimiser, which also takes the steps that this class cannot."""

    def __init__(self, weights: list[nn.Parameter], weight_decay: float, most_norm: float) -> None:
        super().__init__(weights, weight_decay=weight_decay, fused=True)
        self.weights, self.most_norm = weights, most_norm
        # Which weights had a gradient in the last step, and their state in lists.
        self._gathered: tuple[list[bool], _Gathered] | None = None

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().load_state_dict(state_dict)
        self._gathered = None

    def zero_grad(self, set_to_none: bool = True) -> None:
        for weight in self.weights:
            weight.grad = None

    def stock_step(self, scaler: torch.amp.GradScaler) -> torch.Tensor:
        """Clips and steps. Returns the gradient's norm before clipping."""
        scaler.unscale_(self)
        norm = nn.utils.clip_grad_norm_(self.weights, self.most_norm)
        scaler.step(self)
        scaler.update()
        return norm

    def fast_step(self, scaler: torch.amp.GradScaler) -> torch.Tensor:
        """The same, in one pass where that is possible."""
        if not self.weights[0].is_cpu or scaler.is_enabled() or not has_fused_kernel():
            return self.stock_step(scaler)
        gradients = [weight.grad for weight in self.weights]
        moving = [gradient is not None for gradient in gradients]
        if self._gathered is None or self._gathered[0] != moving:
            weights = [weight for weight in self.weights if weight.grad is not None]
            if not all(self.state[weight] for weight in weights):
                return self.stock_step(scaler)
            self._gathered = moving, _Gathered(weights, [self.state[weight] for weight in weights])
        return self._in_one_pass(self._gathered[1], [each for each in gradients if each is not None])

    def _in_one_pass(self, state: "_Gathered", gradients: list[torch.Tensor]) -> torch.Tensor:
        flat, group = [gradient.ravel() for gradient in gradients], self.param_groups[0]
        norm = torch.stack(list(map(torch.dot, flat, flat))).sum().sqrt()
        excess = (float(norm) + TINY) / self.most_norm
        state.all_steps += 1
        torch._fused_adamw_(
            state.weights,
            gradients,
            state.means,
            state.squares,
            [],
            state.steps,
            lr=group["lr"],
            beta1=group["betas"][0],
            beta2=group["betas"][1],
            weight_decay=group["weight_decay"],
            eps=group["eps"],
            amsgrad=False,
            maximize=False,
            # The kernel divides the gradients by it.
            grad_scale=None if excess <= 1 else torch.tensor(excess, dtype=torch.float32),
        )
        return norm


class _Gathered:
    def __init__(self, weights: list[nn.Parameter], states: list[dict[str, torch.Tensor]]) -> None:
        self.weights = [weight.detach() for weight in weights]
        self.means = [state["exp_avg"] for state in states]
        self.squares = [state["exp_avg_sq"] for state in states]
        # Each weight's count of steps becomes a view of this, so that one addition advances them all.
        self.all_steps = torch.stack([state["step"] for state in states])
        self.steps = list(self.all_steps)
        for state, step in zip(states, self.steps, strict=True):
            state["step"] = step
