"""The values that each variant took under `--tune`."""

from dataclasses import dataclass
from typing import Any

from analysis.report.cells import NOTHING
from analysis.results import Results, by_variant
from analysis.study.names import short


@dataclass(frozen=True)
class Choice:
    # One for each fold. It is `NOTHING` where the fold's other choices left the field no effect.
    taken: list[Any]
    tried: set[Any]

    def __str__(self) -> str:
        return ", ".join(map(short, self.taken if len(set(self.taken)) > 1 else self.taken[:1]))

    @property
    def edges(self) -> dict[str, Any]:
        """The ends of the grid that were taken, by the side on which a better value may lie."""
        if any(type(value) not in (int, float) for value in self.tried):
            return {}
        ends = {"lower": min(self.tried), "higher": max(self.tried)}
        return {side: value for side, value in ends.items() if value in self.taken}


def choices(results: Results) -> dict[str, dict[str, Choice]]:
    """By variant and field, for the results of one model. A field that had no effect is left out."""
    found: dict[str, dict[str, Choice]] = {}
    fields = tuned_fields(results)
    in_vain = {key: point.tuned_in_vain for point in results.study.points for key in point.keys}
    for variant, seeds in by_variant(results) if fields else ():
        runs = results.runs[results.runs["variant"] == variant]
        by_key, found[variant] = dict(zip(runs["key"], runs["tuned"], strict=True)), {}
        for field in fields:
            if len(tried := {tuned[field] for tuned in by_key.values() if field in tuned}) < 2:
                continue
            taken = [
                NOTHING if field in in_vain[key] else by_key[key][field] for key in seeds["keys"].iloc[0]
            ]
            if set(taken) != {NOTHING}:
                found[variant][field] = Choice(taken, tried)
    return found


def tuned_fields(results: Results) -> list[str]:
    return list(dict.fromkeys(name for point in results.study.points for name in point.tuned))
