"""A round's work that has not ended, and which of it waits for a first stage."""

from collections.abc import Mapping

from tuner.execution.prepared import Prepared
from tuner.planning.work import Work


class Stages:
    def __init__(self, work: list[Work]) -> None:
        self.work = {each.key: each for each in work}
        self._waiting_for: dict[str, list[Work]] = {}
        for each in work:
            if each.need and each.need.key in self.work:
                self._waiting_for.setdefault(each.need.key, []).append(each)

    @property
    def firsts(self) -> set[str]:
        return set(self._waiting_for)

    @property
    def most_at_once(self) -> int:
        return len(self.work) - len(self._waiting_for)

    def ready(self) -> list[Work]:
        return [each for each in self.work.values() if not (each.need and each.need.key in self.work)]

    def end(self, key: str) -> list[Work]:
        """Returns what waited for it."""
        del self.work[key]
        return self._waiting_for.pop(key, [])

    def cost_from(self, key: str, prepared: Mapping[str, Prepared]) -> float:
        """Its own, and that of the longest run that waits for it."""
        after = [prepared[each.key].cost for each in self._waiting_for.get(key, [])]
        return prepared[key].cost + max(after, default=0)
