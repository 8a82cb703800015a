"""What the user sees: messages and progress on standard error, results on standard output."""

import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import timedelta
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.progress import BarColumn, Progress, TaskID, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.table import Table as RichTable
from rich.text import Text

from analysis.table import Table

if TYPE_CHECKING:
    from tuner.plan import Work

WIDTH_OF_A_LOG = 160
SECONDS_BETWEEN_LOG_LINES = 60
MOST_BARS = 8


class Terminal:
    def __init__(self, results_to_stderr: bool = False) -> None:
        self.messages, self.results = (_console(stderr) for stderr in (True, results_to_stderr))

    def say(self, message: str, style: str = "") -> None:
        self.messages.print(Text(message, style), soft_wrap=True)

    def warn(self, message: str) -> None:
        self.say(f"Note: {message}", "yellow")

    def result(self, message: str) -> None:
        self.results.print(Text(message), soft_wrap=True)

    def plan(self, runs: int, work: Sequence["Work"], extra: int) -> None:
        training = sum(run.train for run in work)
        scoring = f" ({len(work) - training} of them to score on new rows)" if training < len(work) else ""
        more = f"; Optuna adds points up to a total of {extra}" if extra else ""
        self.say(f"Plan:  {runs} runs, {training} to train, {runs - training} to reuse{scoring}{more}")

    def table(self, table: Table) -> None:
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        for title, numeric in zip(table.header, table.numeric, strict=True):
            # A figure is never broken across lines; names fold instead.
            drawn.add_column(
                Text(title), justify="right" if numeric else "left", overflow="fold", no_wrap=numeric
            )
        for row in table.rows:
            drawn.add_row(*map(Text, row))
        self.results.print(
            Text.assemble("\n", (table.title, "bold"), "\n", (table.context, "dim")), soft_wrap=True
        )
        self.results.print(drawn)
        for note in table.notes:
            self.results.print(Text(note, "dim"), soft_wrap=True)

    @contextmanager
    def counting(self, description: str, total: int) -> Iterator[Callable[[int], None]]:
        with self._progress(TimeRemainingColumn()) as progress:
            task = progress.add_task(description, total=total)
            yield lambda count: progress.advance(task, count)

    @contextmanager
    def training(self, runs: Mapping[str, tuple[str, float]]) -> Iterator["Board"]:
        with self._progress(TextColumn("{task.fields[left]}")) as progress:
            yield Board(self, progress, runs)

    def _progress(self, last: TextColumn | TimeRemainingColumn) -> Progress:
        columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), last)
        live = self.messages.is_terminal or self.messages.is_jupyter
        return Progress(
            *columns,
            console=self.messages,
            transient=True,
            disable=not live,
            redirect_stdout=False,
            refresh_per_second=2,
        )


class Board:
    """The progress of a batch of runs, each given as its label and its cost."""

    def __init__(self, terminal: Terminal, progress: Progress, runs: Mapping[str, tuple[str, float]]) -> None:
        self.terminal, self.progress, self.runs = terminal, progress, runs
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
            self.bars[key] = self.progress.add_task(f"  {self.runs[key][0]}", total=1, left="")
        if key in self.bars:
            self.progress.update(self.bars[key], completed=share)
        if self.progress.disable and time.monotonic() - self.logged > SECONDS_BETWEEN_LOG_LINES:
            self._log(f"{self.spent / self.total:.0%} done")

    def finish(self, key: str, outcome: str) -> None:
        self._advance(key, 1.0)
        self.finished += 1
        if key in self.bars:
            self.progress.remove_task(self.bars.pop(key))
        self._log(f"{self.runs[key][0]}: {outcome}")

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
        self.terminal.say(f"[{self.finished}/{len(self.runs)}] {message}{left}")
        self.logged = time.monotonic()


def _console(stderr: bool) -> Console:
    console = Console(stderr=stderr, highlight=False)
    if not console.is_terminal:
        console.width = WIDTH_OF_A_LOG
    return console
