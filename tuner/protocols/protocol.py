"""What every protocol does: it looks at finished runs, and says which it wants.

A look at the seeds, and Optuna's next points, wait for every run before them. Otherwise a study's runs would
depend on which worker was faster.
"""

import typing
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from search_spaces.config import StoredSettings
from tuner.planning.runs import Point, Run
from tuner.protocols.progress import Progress


@dataclass(frozen=True)
class Wanted:
    # All the study's runs so far, finished or not. When every one has ended, the protocol is done.
    runs: list[Run]
    # Runs that it may yet add, for a dry run's cost. Of those that differ only in tuned values, it takes one.
    possible: list[Run] = field(default_factory=list)
    # Points that are new in this answer, by search. They are stored before they run.
    proposals: Mapping[str, list[StoredSettings]] = field(default_factory=dict)
    # What to tell the user, once.
    news: Sequence[str] = ()


class Protocol(typing.Protocol):
    def ask(self, points: Sequence[Point], progress: Progress) -> Wanted:
        """It writes nothing and starts nothing."""
