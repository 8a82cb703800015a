"""What the user sees: messages and progress on standard error, results on standard output."""

import os
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn
from rich.text import Text

from analysis.report.render.table import Table
from tuner.console.board import Board
from tuner.console.drawing import drawn, wrapped
from tuner.console.escapes import printable

SECONDS_OF_SILENCE, LONGEST_PAUSE = 4, 120
# In a log, which has no bar.
SECONDS_BETWEEN_COUNTS = 15


class Terminal:
    def __init__(
        self, results_to_stderr: bool = False, is_still: bool = False, is_verbose: bool = False
    ) -> None:
        """If it is still, it has no bars and no reminders, which would write over a debugger's prompt."""
        self.is_still, self.is_verbose = is_still, is_verbose
        self.messages, self.results = (
            Console(stderr=stderr, highlight=False) for stderr in (True, results_to_stderr)
        )

    def say(self, message: str, style: str = "") -> None:
        self.messages.print(Text(printable(message), style), soft_wrap=True)

    def warn(self, message: str) -> None:
        note = f"Note: {message}"
        self.say(
            "\n".join(wrapped(note, self.messages.width)) if self.messages.is_terminal else note, "yellow"
        )

    def result(self, message: str) -> None:
        self.results.print(Text(printable(message)), soft_wrap=True)

    def paragraph(self, text: str, style: str = "") -> None:
        """In a log it stays one line, so that it can be searched for."""
        is_wrapped = self.results.is_terminal or "COLUMNS" in os.environ
        lines = wrapped(text, self.results.width) if is_wrapped else [printable(text)]
        self.results.print(Text("\n".join(lines), style), soft_wrap=True)

    def table(self, table: Table) -> None:
        self.result("")
        self.paragraph(table.title, "bold")
        self.paragraph(table.context, "dim")
        self.result(drawn(table, self.results.width))
        for note in table.notes:
            self.paragraph(note, "dim")

    @contextmanager
    def awaiting(self, what: str, patience: float = SECONDS_OF_SILENCE) -> Iterator[Callable[[], None]]:
        """Says what is awaited if that takes long, and again now and then. A call starts the wait anew."""
        ended, since, due = threading.Event(), time.monotonic(), patience

        def start_anew() -> None:
            nonlocal since, due
            since, due = time.monotonic(), patience

        def remind() -> None:
            nonlocal due
            while not (self.is_still or ended.wait(patience / 8)):
                if (waited := time.monotonic() - since) >= due:
                    self.say(f"Waiting for {what} ({waited:.0f} s so far)…")
                    due = waited + min(4 * waited, LONGEST_PAUSE)

        threading.Thread(target=remind, daemon=True).start()
        try:
            yield start_anew
        finally:
            ended.set()

    @contextmanager
    def counting(self, description: str, total: int) -> Iterator[Callable[[int], None]]:
        with self._progress(TimeRemainingColumn()) as progress:
            task = progress.add_task(printable(description), total=total)
            logged = time.monotonic()

            def advance(count: int) -> None:
                nonlocal logged
                progress.advance(task, count)
                if progress.disable and time.monotonic() - logged > SECONDS_BETWEEN_COUNTS:
                    self.say(f"{description}: {progress.tasks[0].completed:,.0f} of {total:,}")
                    logged = time.monotonic()

            yield advance

    @contextmanager
    def training(self, runs: Mapping[str, tuple[str, float]]) -> Iterator[Board]:
        with self._progress(TextColumn("{task.fields[left]}")) as progress:
            yield Board(self.say, progress, runs, lists_runs=self.is_verbose or progress.disable)

    def _progress(self, last: TextColumn | TimeRemainingColumn) -> Progress:
        columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), last)
        live = self.messages.is_terminal or self.messages.is_jupyter
        return Progress(
            *columns,
            console=self.messages,
            transient=True,
            disable=self.is_still or not live,
            redirect_stdout=False,
            refresh_per_second=2,
        )
