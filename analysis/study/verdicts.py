"""What a study found."""

from dataclasses import dataclass

from pydantic import JsonValue

from analysis.study.part import Part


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
    # Tuned values were chosen on these very rows.
    optimistic: bool = False
    # For an open verdict that more seeds may settle, the budget to give.
    max_seeds: int | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict(Finding):
    model: str
    evaluation: str
    variant: str
    reference: str
    # In a sweep of several variants, the value at which they are compared.
    value: JsonValue = None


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
    own_figures: dict[str, dict[str, float]] = {}


class JudgedBefore(Part):
    """Each earlier judgement of a question over the same runs is another chance to err."""

    budgets: list[int]
    # How often it had fewer values to tune.
    grids: int
