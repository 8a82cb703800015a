"""A round's work that has not ended, and which of it waits for a first stage.

A run starts once its first stage is in the store, so resuming, sharing and clusters need nothing more.
"""

from collections.abc import Mapping

from tuner.execution.prepared import Prepared
from tuner.planning.work import Work


class Stages:
    def __init__(self, work: list[Work]) -> None:
        self.work = {each.key: each for each in work}
        self._waiting_for: dict[str, list[Work]] = {}
        for each in work:
            for key in self._awaited(each):
                self._waiting_for.setdefault(key, []).append(each)

    @property
    def firsts(self) -> set[str]:
        return set(self._waiting_for)

    @property
    def most_at_once(self) -> int:
        return max(len(self.work) - len(self._waiting_for), len(self.ready()))

    def ready(self) -> list[Work]:
        return [each for each in self.work.values() if not self._awaited(each)]

    def end(self, key: str) -> list[Work]:
        """Returns what waited for it alone."""
        del self.work[key]
        waiting = self._waiting_for.pop(key, [])
        return [each for each in waiting if each.key in self.work and not self._awaited(each)]

    def give_up(self, key: str) -> list[Work]:
        """Ends a run that failed, and all that waited for it. Returns those."""
        del self.work[key]
        return [self.work.pop(each.key) for each in self._waiting_for.pop(key, []) if each.key in self.work]

    def cost_from(self, key: str, prepared: Mapping[str, Prepared]) -> float:
        """Its own, and that of the longest run that waits for it."""
        after = [prepared[each.key].cost for each in self._waiting_for.get(key, []) if each.key in self.work]
        return prepared[key].cost + max(after, default=0)

    def _awaited(self, work: Work) -> list[str]:
        return [need.key for need in work.needs if need.key in self.work]
