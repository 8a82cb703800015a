"""The share of the processors and of a GPU that one trial gets."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace

from search_spaces import TrainingConfig
from trainables.methods.method import method_of

MOST_TRIALS_PER_GPU = 8
GIB = 1024**3
BYTES_OF_CUDA = 2 * GIB
# In copies of the weights in float32. Training has the weights, their gradients and two moments.
TRAINING, ACTIVATIONS, ONLY_PREDICTING = 4, 4, 2


@dataclass(frozen=True)
class Resources:
    cpus: int
    gpus: float
    # How many trials the cluster holds at once.
    capacity: int
    # The cluster's GPUs, where the share was left to us.
    gpu_count: int = 0

    def spread_over(self, trials: int) -> "Resources":
        """Ray fills one GPU before it takes the next, so fewer trials get larger shares."""
        if self.gpu_count < 2:
            return self
        on_each_gpu = math.ceil(min(trials, self.capacity) / self.gpu_count)
        return replace(self, gpus=max(self.gpus, _one_in(on_each_gpu)))


def trial_bytes(config: TrainingConfig, weight_bytes: Callable[[str], int]) -> float:
    """The GPU memory that a run needs beside CUDA's own. Nothing is known of a user's function."""
    method = method_of(config)
    if not method.checkpoint:
        return math.inf if method.producer else 0
    if not method.learns or config.freezes_the_encoder:
        return ONLY_PREDICTING * weight_bytes(method.checkpoint)
    frozen = 1 if config.precision == "fp32" else 0.5
    return ((frozen if config.uses_lora else TRAINING) + ACTIVATIONS) * weight_bytes(method.checkpoint)


def gpu_share(trial_bytes: float, gpu_bytes: int) -> float:
    trials = int(0.9 * gpu_bytes // (trial_bytes + BYTES_OF_CUDA))
    return _one_in(min(max(trials, 1), MOST_TRIALS_PER_GPU))


def _one_in(trials: int) -> float:
    return math.floor(1000 / trials) / 1000
