"""What a study found."""

from dataclasses import asdict, dataclass
from typing import Any

from pydantic import JsonValue

from analysis.study.part import Part
from analysis.study.points import Row


@dataclass(frozen=True, kw_only=True)
class Finding:
    metric: str
    seeds: int
    difference: float | None = None
    low: float | None = None
    high: float | None = None
    p_holm: float | None = None
    verdict: str
    advice: str = ""
    # False only for the primary metric on the headline set.
    exploratory: bool = True
    # These very rows chose a side's settings, so there is no verdict.
    optimistic: bool = False
    # For an open verdict that more seeds may settle, the budget to give, and about how many would do.
    max_seeds: int | None = None
    seeds_needed: int | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict(Finding):
    model: str
    evaluation: str
    variant: str
    reference: str
    # In a sweep of several variants, the value at which they are compared.
    value: JsonValue = None
    # Given where the reference has another model.
    reference_model: str | None = None

    @property
    def sides(self) -> tuple[Row, Row]:
        return (self.model, self.variant), (self.reference_model or self.model, self.reference)

    def as_row(self) -> dict[str, JsonValue]:
        """Across models, each side's name has its model, so that no row is taken for one within a model."""
        names = [
            f"{variant} with {model}" if self.reference_model else variant for model, variant in self.sides
        ]
        return asdict(self) | dict(zip(("variant", "reference"), names, strict=True))


@dataclass(frozen=True, kw_only=True)
class Effect(Finding):
    model: str
    evaluation: str
    # `a` is on minus off. `a:b` is a's effect with b on, minus its effect with b off.
    term: str


class Verdicts(Part):
    """They are computed when a study ends, and every view reads them."""

    # Of its runs' metrics then. Its choices and `own_figures` were worked out from those runs.
    figures_digest: str | None = None
    # The hash of all that decided the two lists. Where it is another now, they are computed again.
    basis: str | None = None
    of_variants: list[Verdict] = []
    effects: list[Effect] = []
    # What the code of the system's own metrics gave, by the hash of the runs and rows that it was given.
    own_figures: dict[str, Any] = {}
