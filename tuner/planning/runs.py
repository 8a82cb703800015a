"""A run is a config, a seed and a fold."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from analysis.study.points import Seeding
from search_spaces import TrainingConfig
from trainables.methods.method import method_of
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
    # The study's model in whose table it stands, where the variant names a model of its own.
    beside: str | None = None

    @property
    def row(self) -> tuple[str, str]:
        return self.beside or self.config.model, self.variant

    @cached_property
    def seeding(self) -> Seeding:
        own = method_of(self.config).own_seeds
        return "shared" if own is None else "own" if own else "none"

    def seeds(self, of_the_study: Sequence[int]) -> Sequence[int]:
        """The one run of a system with no seed is at 0."""
        own = method_of(self.config).own_seeds
        return of_the_study if own is None else own or (0,)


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
        return run_label(self.point.variant, self.point.tuned, self.point.seeding, self.seed, self.fold)

    @property
    def stream_seed(self) -> int:
        """The seed of its recipe and its model. Each fold has its own, the same in every variant."""
        if self.fold is None:
            return self.seed
        return int(np.random.SeedSequence([self.seed, self.fold + 1]).generate_state(1)[0])
