"""A run is a config, a seed and a fold."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from search_spaces import TrainingConfig
from tuner.store.outcome import run_label


@dataclass(frozen=True, eq=False)
class Point:
    """A config under the name of its row in the study's table."""

    variant: str
    config: TrainingConfig
    origin: str = "grid"
    # The variant that a sweep or a search starts from.
    base: str = ""
    # Under tuning a variant has several points, which differ in these settings.
    tuned: Mapping[str, object] = field(default_factory=dict)

    @property
    def row(self) -> tuple[str, str]:
        return self.config.model, self.variant


@dataclass(frozen=True)
class Run:
    point: Point
    seed: int
    fold: int | None = None
    # False where its tuned values lost.
    chosen: bool = True

    @property
    def config(self) -> TrainingConfig:
        return self.point.config

    @property
    def label(self) -> str:
        return run_label(self.point.variant, self.point.tuned, self.seed, self.fold)

    @property
    def stream_seed(self) -> int:
        """The seed of its recipe and its model. Each fold has its own, the same in every variant."""
        if self.fold is None:
            return self.seed
        return int(np.random.SeedSequence([self.seed, self.fold + 1]).generate_state(1)[0])
