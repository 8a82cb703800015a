"""The progress of a batch of runs: bars on a terminal, and lines in a log."""

import time
from collections.abc import Callable, Mapping
from datetime import timedelta

from rich.progress import Progress, TaskID

from tuner.console.escapes import printable

SECONDS_BETWEEN_LOG_LINES = 60
MOST_BARS = 8


class Board:
    """Each run is given as its label and its cost."""

    def __init__(
        self,
        say: Callable[[str], None],
        progress: Progress,
        runs: Mapping[str, tuple[str, float]],
        lists_runs: bool,
    ) -> None:
        self.say, self.progress, self.runs = say, progress, runs
        self.lists_runs = lists_runs
        self.total = sum(cost for _, cost in runs.values())
        self.whole = progress.add_task("All runs", total=self.total, left="")
        self.bars: dict[str, TaskID] = {}
        self.shares: dict[str, float] = {}
        self.spent, self.finished = 0.0, 0
        # The clock starts at the first report, so that the workers' start is not taken for training.
        self.first: tuple[float, float] | None = None
        self.logged = time.monotonic()

    def update(self, key: str, share: float) -> None:
        self._advance(key, share)
        if key not in self.bars and len(self.bars) < MOST_BARS:
            self.bars[key] = self.progress.add_task(f"  {printable(self.runs[key][0])}", total=1, left="")
        if key in self.bars:
            self.progress.update(self.bars[key], completed=share)
        if self.progress.disable and time.monotonic() - self.logged > SECONDS_BETWEEN_LOG_LINES:
            self._log(f"{self.spent / self.total:.0%} done")

    def finish(self, key: str, outcome: str) -> None:
        self._advance(key, 1.0)
        self.finished += 1
        if key in self.bars:
            self.progress.remove_task(self.bars.pop(key))
        if self.lists_runs or outcome.startswith("failed"):
            self._log(f"{self.runs[key][0]}: {' '.join(outcome.split())}")

    def _advance(self, key: str, share: float) -> None:
        self.spent += (share - self.shares.get(key, 0.0)) * self.runs[key][1]
        self.shares[key] = share
        self.first = self.first or (time.monotonic(), self.spent)
        self.progress.update(self.whole, completed=self.spent, left=self._left())

    def _left(self) -> str:
        if self.first is None or self.spent <= self.first[1] or self.finished == len(self.runs):
            return ""
        rate = (time.monotonic() - self.first[0]) / (self.spent - self.first[1])
        return f"{timedelta(seconds=max(round(rate * (self.total - self.spent)), 0))} left"

    def _log(self, message: str) -> None:
        left = f" ({self._left()})" if self.progress.disable and self._left() else ""
        self.say(f"[{self.finished}/{len(self.runs)}] {message}{left}")
        self.logged = time.monotonic()
