"""Focal loss and gradient reversal, which MLA-CI and the baselines share."""

from typing import Any

import torch
from torch.nn import functional


def focal_loss(logits: torch.Tensor, labels: torch.Tensor, gamma: float) -> torch.Tensor:
    surprise = functional.cross_entropy(logits, labels, reduction="none")
    # Below γ = 1 the power has an infinite slope at 0, which a certain answer would reach.
    doubt = (-torch.expm1(-surprise)).clamp_min(1e-12)
    return (doubt**gamma * surprise).mean()


class ReverseGradient(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, features: torch.Tensor, strength: float) -> torch.Tensor:
        ctx.strength = strength
        return features.view_as(features)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None]:
        return -ctx.strength * gradient, None
