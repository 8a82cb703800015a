"""How often the verdicts are right, on simulated studies: python -m benchmarks.simulation"""

import numpy as np
from scipy import special

from analysis.differences import LEVEL, compare
from analysis.metrics import CELLS, HEADLINE

CONDITIONS = np.repeat(CELLS, (36, 35, 36, 37))
# The shares of a row's difficulty that all runs have in common, and that the runs of one variant have.
COMMON, OF_VARIANT = 0.4, 0.2


def simulated_runs(
    accuracy: float, bias: float, seeds: int, deviation: float, common: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """A run is right on a row when the row's difficulty, for that run, is below the run's skill."""
    congruent = np.isin(CONDITIONS, ("pv", "ii"))
    skill = accuracy + deviation * rng.standard_normal((seeds, 1)) + np.where(congruent, bias, -bias) / 2
    difficulty = (
        COMMON**0.5 * common
        + OF_VARIANT**0.5 * rng.standard_normal(len(CONDITIONS))
        + (1 - COMMON - OF_VARIANT) ** 0.5 * rng.standard_normal(skill.shape)
    )
    return difficulty < special.ndtri(skill.clip(0.1, 99.9) / 100)


def share_found(
    reference: tuple[float, float],
    variant: tuple[float, float],
    seeds: int = 3,
    deviation: float = 2.0,
    studies: int = 2000,
) -> dict[str, float]:
    """The percentage of studies that find a difference. Each side is an accuracy and a content effect."""
    rng, found = np.random.default_rng(0), dict.fromkeys(HEADLINE, 0)
    for _ in range(studies):
        common = rng.standard_normal(len(CONDITIONS))
        sides = (simulated_runs(*side, seeds, deviation, common, rng) for side in (variant, reference))
        for metric, difference in compare(next(sides), next(sides), CONDITIONS).items():
            found[metric] += difference.p_value < LEVEL
    return {metric: 100 * count / studies for metric, count in found.items()}


def main() -> None:
    print("| Seeds | Deviation | False: accuracy | effect | score | Found: accuracy | effect | score |")
    print("|--:" * 8 + "|")
    for deviation in (2.0, 5.0):
        for seeds in (3, 5, 10):
            unbiased, biased = (share_found(side, side, seeds, deviation) for side in ((80, 0), (75, 20)))
            better, less_biased = (
                share_found(side, (85, 0), seeds, deviation) for side in ((75, 0), (75, 25))
            )
            false = [max(unbiased[metric], biased[metric]) for metric in HEADLINE]
            figures = [*false, better["accuracy"], less_biased["content_effect"], less_biased["score"]]
            print(f"| {seeds} | {deviation:g} | " + " | ".join(f"{figure:.1f}%" for figure in figures) + " |")


if __name__ == "__main__":
    main()
