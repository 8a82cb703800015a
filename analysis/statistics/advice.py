"""The one change that is most likely to settle an open verdict."""

from collections.abc import Callable

from analysis.results import Results
from analysis.statistics.judging import Judgement
from analysis.study.names import VALIDATION
from analysis.study.question import Question

FOLDS = 5
MOST_SEEDS_ADVISED = 100
# Words the way to so many seeds, given whether `--max-seeds` would add them for this finding.
MoreSeeds = Callable[[int, bool], str]


def seed_budget(judgement: Judgement, seeds: int) -> int | None:
    """A quarter more than would do if the difference stayed as it is, and at least twice those so far."""
    if not judgement.seeds_can_help:
        return None
    return max(min(round(1.25 * (judgement.seeds_needed or 0)), MOST_SEEDS_ADVISED), 2 * seeds)


def option_for_seeds(question: Question, count: int, would_grow: bool) -> str:
    if question.planned:
        return f"a new plan with {count} fresh seeds"
    if would_grow:
        return f"--max-seeds {count}"
    first = min(question.seeds)
    return f"--seeds {first}-{first + count - 1}" + " in place of --max-seeds" * bool(question.max_seeds)


def should_fold(results: Results, evaluation: str, seeds: int, needed: int | None) -> bool:
    """Folds give several times the rows and the runs, so they beat seeds that would cost as much."""
    can_fold = evaluation == VALIDATION and not results.study.data.is_cross_validated
    can_fold = can_fold and not any(point.seeding == "own" for point in results.study.points)
    return can_fold and (needed is None or needed > FOLDS * seeds)


def remedy(
    judgement: Judgement, seeds: int, results: Results, evaluation: str, more_seeds: Callable[[int], str]
) -> str:
    """`more_seeds` words the advice for a budget."""
    rows, units = len(results.rows[evaluation]), results.count_units(evaluation)
    counted = f"{rows:,} rows" if units == rows else f"{units:,} independent rows"
    budget, needed = seed_budget(judgement, seeds), judgement.seeds_needed
    if should_fold(results, evaluation, seeds, needed):
        scarce = f"{seeds} seeds on {counted}" if budget else counted
        return f"{scarce} are too few for this difference: add --folds {FOLDS}, for {FOLDS} times the runs"
    if budget is None:
        return f"{counted} are too few for this difference: use a larger set"
    change = f"{more_seeds(budget)}, for {budget / seeds:.2g} times the runs"
    if needed is None or needed > budget:
        return f"more seeds may settle it, if the true difference is larger than this one: {change}"
    return f"more seeds are likely to settle it: {change}"
