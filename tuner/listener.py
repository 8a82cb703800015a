"""Whoever hears of a study's progress. The rooms below the console know no more of it than this."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from typing import Protocol


class TrainingListener(Protocol):
    def update(self, key: str, share: float) -> None: ...

    def finish(self, key: str, outcome: str) -> None: ...


class Listener(Protocol):
    def say(self, message: str, style: str = "") -> None: ...

    def warn(self, message: str) -> None: ...

    def awaiting(self, what: str, patience: float = ...) -> AbstractContextManager[Callable[[], None]]: ...

    def counting(self, description: str, total: int) -> AbstractContextManager[Callable[[int], None]]: ...

    def training(self, runs: Mapping[str, tuple[str, float]]) -> AbstractContextManager[TrainingListener]:
        """Each run is given by its key, as its label and its cost."""
