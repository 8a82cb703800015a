"""What an audit finds."""

from dataclasses import dataclass, field
from typing import Any

from analysis.shortcuts.cues import Cue
from analysis.shortcuts.features import Kind


@dataclass(frozen=True)
class Reliance:
    """In points: accuracy where a finding agrees with the label, less accuracy where it does not."""

    variant: str
    model: str
    # None where the judged rows have too few of either kind.
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    # The same difference on the rows without the feature. A model that only favours a class has it there too.
    elsewhere: float | None = None


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: Kind
    feature: str
    rows: int
    # Of 1. For `partial_input` they are its accuracy and the majority's, and for `copies` the rows' share.
    share: float
    base_share: float | None = None
    label: Any = None
    # The text that it is in, where there are two.
    text: str | None = None
    units: int | None = None
    z: float | None = None
    rule: str | None = None
    # The findings that it explains, and that are not listed apart.
    also: list[str] = field(default_factory=list)
    reliance: list[Reliance] | None = None
    cue: Cue | None = None
    # Rows' texts and labels, some that agree with it and some that do not.
    examples: list[tuple[str, ...]] = field(default_factory=list)

    def as_json(self) -> dict[str, Any]:
        fields = {
            name: value for name, value in vars(self).items() if name not in ("cue", "examples", "reliance")
        }
        return fields | ({} if self.reliance is None else {"reliance": list(map(vars, self.reliance))})
