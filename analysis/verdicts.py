"""Says in words whether each variant differs from the reference."""

from typing import Any

import pandas as pd

from analysis.cells import by_variant
from analysis.differences import LEVEL, Difference, compare, holm
from analysis.metrics import LOWER_IS_BETTER
from analysis.results import Results

COLUMNS = ["variant", "metric", "seeds", "difference", "low", "high", "p_holm", "verdict", "advice"]


def verdicts(results: Results, evaluation: str = "validation") -> pd.DataFrame:
    """One row for each variant and metric, for the results of one model."""
    scored = results.scored(evaluation)
    reference = scored[scored["variant"] == results.study["reference"]]
    conditions = results.rows[evaluation]["condition"].to_numpy()
    compared: dict[str, dict[str, Difference]] = {}
    rows: list[dict[str, Any]] = []
    for variant, runs in by_variant(results, evaluation) if results.study["reference"] else ():
        if runs["key"].isin(reference["key"]).any():
            continue
        sides = [
            side[side["seed"].isin(other["seed"])] for side, other in ((runs, reference), (reference, runs))
        ]
        if len(sides[0]) < 2:
            advice = "it takes two seeds that both sides finished"
            rows.append(
                {
                    "variant": variant,
                    "metric": "accuracy",
                    "seeds": len(sides[0]),
                    "verdict": "no verdict",
                    "advice": advice,
                }
            )
            continue
        ours, theirs = (results.correct(side.sort_values("seed"), evaluation) for side in sides)
        for metric, difference in compare(ours, theirs, conditions).items():
            compared.setdefault(metric, {})[variant] = difference
    for metric, family in compared.items():
        adjusted = holm([difference.p_value for difference in family.values()])
        unsettled = sum(p >= LEVEL for p in adjusted)
        for (variant, difference), p in zip(family.items(), adjusted, strict=True):
            low, high = difference.interval
            row = {
                "variant": variant,
                "metric": metric,
                "seeds": difference.seeds,
                "difference": difference.value,
            }
            rows.append(
                row | {"low": low, "high": high, "p_holm": p} | _in_words(metric, difference, p, unsettled)
            )
    return pd.DataFrame(rows, columns=COLUMNS)


def _in_words(metric: str, difference: Difference, p: float, unsettled: int) -> dict[str, str]:
    if p < LEVEL:
        better = (difference.value < 0) == (metric in LOWER_IS_BETTER)
        return {"verdict": "better" if better else "worse", "advice": ""}
    seeds = difference.seeds_to_settle(LEVEL / unsettled)
    advice = f"about {seeds} seeds would settle it" if seeds else "too few rows; more seeds cannot settle it"
    return {"verdict": "not distinguishable", "advice": advice}
