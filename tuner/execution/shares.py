"""The share of the processors and of a GPU that one trial gets."""

import math
from dataclasses import dataclass, replace

MOST_TRIALS_PER_GPU = 8
GIB = 1024**3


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


def gpu_share(weight_bytes: int, gpu_bytes: int) -> float:
    """Allows for weights, gradients and two moments, as much again for activations, and CUDA's own 2 GiB."""
    trials = int(0.9 * gpu_bytes // (8 * weight_bytes + 2 * GIB))
    return _one_in(min(max(trials, 1), MOST_TRIALS_PER_GPU))


def _one_in(trials: int) -> float:
    return math.floor(1000 / trials) / 1000
