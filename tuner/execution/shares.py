"""The share of the processors and of a GPU that one trial gets.

Workers are reused, so all have one share, and a trial that asked for more could wait long behind small ones.
Runs that lack GPU memory therefore wait for the others, and all workers then start anew.
"""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

MOST_TRIALS_PER_GPU = 8
GIB = 1024**3
# For CUDA itself, and a batch of predictions.
BYTES_OF_ANY_TRIAL = 2 * GIB


class Node(NamedTuple):
    cpus: float
    gpus: int

    def trials(self, cpus: int, gpus: float) -> int:
        by_gpu = self.gpus * int(1 / gpus + 1e-6) if gpus else math.inf
        return int(min(self.cpus // cpus, by_gpu))


@dataclass(frozen=True)
class Resources:
    cpus: int
    gpus: float
    nodes: tuple[Node, ...]
    max_concurrent: int | None = None
    # The least memory that any GPU has to share, where the share was left to us.
    gpu_bytes: int | None = None

    @property
    def capacity(self) -> int:
        """How many trials the cluster holds at once."""
        room = sum(node.trials(self.cpus, self.gpus) for node in self.nodes)
        return min(room, self.max_concurrent or room)

    def at_least(self, share: float) -> "Resources":
        return replace(self, gpus=max(self.gpus, share))

    def holding(self, trial_bytes: float) -> "Resources":
        if self.gpu_bytes is None:
            return self
        trials = 0.9 * self.gpu_bytes // (trial_bytes + BYTES_OF_ANY_TRIAL)
        return self.at_least(_one_in(min(int(trials), MOST_TRIALS_PER_GPU)))

    def spread_over(self, trials: int) -> "Resources":
        """Ray fills one GPU before it takes the next, and a share caps memory, so fewer trials get more."""
        if self.gpu_bytes is None:
            return self
        gpu_count = sum(node.gpus for node in self.nodes if node.cpus >= self.cpus)
        return self.at_least(_one_in(math.ceil(min(trials, self.capacity) / gpu_count)))

    @property
    def larger_share(self) -> float | None:
        """For a run that lacked memory: half as many trials on a GPU. None where it has a whole one."""
        return _one_in(int(1 / self.gpus + 1e-6) // 2) if 0 < self.gpus < 1 else None


def _one_in(trials: int) -> float:
    return math.floor(1000 / max(trials, 1)) / 1000
