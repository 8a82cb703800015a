"""A producer has one job: from training rows to predictions."""

import pkgutil
import platform
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from analysis.metrics import Metric
from analysis.metrics.counts import Predicted
from search_spaces import System, TrainingConfig
from trainables.data.tokens import TokenisedRows
from trainables.lines import Line, figures_of, lines_from
from trainables.machine.processor import CPU, this_processor
from trainables.methods.method import method_of
from trainables.producers.record import Environment, Training


class Examples(Protocol):
    @property
    def table(self) -> pd.DataFrame:
        """The texts, `label` and `condition`."""

    @property
    def tokens(self) -> TokenisedRows: ...

    @property
    def truncated_share(self) -> float: ...


@dataclass(frozen=True, kw_only=True)
class Materials:
    """All that a run is given."""

    system: System
    config: TrainingConfig
    seed: int
    # The checkpoint or, where a first stage gives its model, that model.
    model: Path
    # The checkpoint, where a kept model needs it beside its own weights.
    base: Path | None = None
    train: Examples
    validation: Examples
    # By name, every set that it will be asked to predict.
    sets: Mapping[str, Examples] = field(default_factory=dict)
    # Numbers the validation rows by unit, for a method that fits on them.
    validation_units: np.ndarray
    # For each first stage that does not give its model, its probabilities: [training rows, classes].
    first_stages: Sequence[np.ndarray] = ()
    # The last that chooses epochs does so.
    metrics: Sequence[Metric]
    use_gpu: bool = False
    shares_its_gpu: bool = False
    threads: int = 1


@dataclass(frozen=True)
class Pause:
    """A moment at which training can be saved."""

    share_done: float
    ends_an_epoch: bool


class Producer:
    """A subclass writes `fit` and `probabilities`. One that can pause and resume writes `train` for `fit`."""

    def __init__(self, given: Materials) -> None:
        self.given, self.config, self.layout = given, given.config, given.system.layout
        self.seconds = 0.0
        # Set where validation has been predicted already, or must be predicted in a way of its own.
        self.validation_lines: list[Line] | None = None
        # Where validation chooses the epoch, its predictions after each.
        self.epochs: list[Predicted] = []

    def fit(self) -> None:
        raise NotImplementedError

    def probabilities(self, examples: Examples) -> np.ndarray:
        """[rows, classes], in the order of `layout.classes`."""
        raise NotImplementedError

    def train(self) -> Iterator[Pause]:
        started = time.perf_counter()
        self.fit()
        self.seconds = time.perf_counter() - started
        yield from ()

    def finish(self) -> Self:
        for _ in self.train():
            pass
        return self

    def state_dict(self) -> dict[str, Any]:
        return {}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        pass

    def predict(self, examples: Examples) -> list[Line]:
        probabilities = np.asarray(self.probabilities(examples), float)
        shape = len(examples.table), len(self.layout.classes)
        if probabilities.shape != shape or not np.allclose(probabilities.sum(-1), 1, atol=1e-3):
            raise ValueError(f"`probabilities` must give the shape {shape}, with rows that sum to 1.")
        return lines_from(probabilities, self.layout, examples.table)

    def score(self, examples: Examples) -> tuple[dict[str, float], list[Line]]:
        known = self.validation_lines if examples is self.given.validation else None
        lines = known or self.predict(examples)
        return figures_of(lines, examples.table, self.given.metrics), lines

    def truncated_share(self, examples: Examples) -> float:
        """Of a set that it has predicted, the share that was too long for it."""
        return 0.0

    def record(self) -> Training:
        return Training(
            train_examples=len(self.given.train.table),
            train_seconds=self.seconds,
            environment=self.environment(),
        )

    def environment(self) -> Environment:
        return Environment(
            python=platform.python_version(),
            device=CPU,
            processor=this_processor().name,
            threads=self.given.threads,
        )


def producer_of(given: Materials) -> Producer:
    """The one place where a run is assembled."""
    kind = method_of(given.config).producer
    return (pkgutil.resolve_name(kind) if isinstance(kind, str) else kind)(given)
