"""Weighted sums of a study's variants. Those that share seeds are paired on the ones that all finished."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache

from pydantic import TypeAdapter

from analysis.metrics import Metric
from analysis.results import Results, figures_name
from analysis.statistics.bootstrap import Bootstrap
from analysis.statistics.choosing import why_not_judged
from analysis.statistics.copied_runs import copied_runs
from analysis.statistics.cross_fitting import SeedKeys, cross_fitted_keys
from analysis.statistics.differences import Difference, Reading
from analysis.statistics.estimation import readings_of
from analysis.statistics.scores import Measured, Scores
from analysis.study.points import Row

# The runs of one variant, as [seeds][folds].
Keys = tuple[tuple[str, ...], ...]
# Weighted variants whose seeds are paired.
Block = list[tuple[float, Keys]]

TOO_FEW_SEEDS = "it takes two seeds that both sides finished"
UNFINISHED_PLAN = "a planned study is judged once, when all its seeds have finished"


@dataclass(frozen=True)
class Contrast:
    seeds: int
    # By metric.
    differences: dict[str, Difference] = field(default_factory=dict)
    # A difference of differences, which can reach twice a metric's range.
    is_interaction: bool = False
    # For each variant in it, whether its runs learnt nothing.
    unlearnt: tuple[bool, ...] = ()
    # Why it has no differences, and whether that is because these rows chose a side.
    why_not: str = ""
    optimistic: bool = False
    # Whether a side's runs were made elsewhere, so that the study cannot add any.
    has_own_seeds: bool = False


class Contrasts:
    """On one set."""

    def __init__(self, results: Results, evaluation: str, metrics: Sequence[Metric]) -> None:
        self.results, self.evaluation, self.metrics = results.whole.judged, evaluation, metrics
        self.keys: dict[Row, SeedKeys] = {
            row: dict(zip(seeds["seed"], seeds["keys"], strict=True))
            for row, seeds in self.results.scored(evaluation).groupby(["model", "variant"], sort=False)
        }
        self._seeding = {point.row: point.seeding for point in results.study.points}
        # The reference is in every comparison, and a factorial's cells are in every effect.
        self._scores: Callable[[Keys], dict[str, Scores | None]] = cache(self._scores_of)
        self._why_not = cache(lambda row: why_not_judged(results, row, evaluation, row[1]))
        self._copies = cache(self._copies_of)

    def are_the_same_run(self, one: Row, other: Row) -> bool:
        ours, theirs = self.keys.get(one, {}), self.keys.get(other, {})
        return any(keys == theirs.get(seed) for seed, keys in ours.items())

    def predict_the_same(self, one: Row, other: Row) -> bool:
        """For every row of every set, at each seed that both have."""
        predicted, seeds = self.results.predictions, _common_seeds([one, other], self.keys)
        question = self.results.study.question
        asked = {question.metric, *(own.name for own in question.own_metrics)}
        in_probabilities = any(m.reads_probabilities for m in self.results.metrics if m.name in asked)
        if {self._seeding[one], self._seeding[other]} != {"shared"} and self.keys.get(
            one, {}
        ).keys() != self.keys.get(other, {}).keys():
            return False
        return bool(seeds) and all(
            predicted(ours, name).agrees_with(predicted(theirs, name), in_probabilities)
            for seed in seeds
            for ours, theirs in zip(self.keys[one][seed], self.keys[other][seed], strict=True)
            for name in self.results.study.data.sets
            if self.results.has(ours, name) and self.results.has(theirs, name)
        )

    def of(self, weights: Mapping[Row, float], is_interaction: bool = False) -> Contrast:
        question, blocks = self.results.study.question, self._blocks(weights, self.keys)
        counts = {self._seeding[row]: len(block[0][1]) for row, block in blocks.items()}
        seeds = min((len(b[0][1]) for row, b in blocks.items() if self._seeding[row] != "none"), default=1)
        if not self._have_enough_seeds(blocks):
            return Contrast(seeds, why_not=self._why_too_few(blocks))
        if why := next(filter(None, map(self._why_not, weights)), ""):
            return Contrast(seeds, why_not=why, optimistic=True)
        if why := next(filter(None, map(self._copies, weights)), ""):
            return Contrast(seeds, why_not=why)
        if question.planned and counts.get("shared", len(question.seeds)) < len(question.seeds):
            return Contrast(seeds, why_not=UNFINISHED_PLAN)
        tried = [blocks]
        if self.results.study.is_tuned:
            fair = self._blocks(weights, self.results.once("fair", lambda: cross_fitted_keys(self.results)))
            tried += [fair] if fair != blocks and self._have_enough_seeds(fair) else []
        found = {m.name: [self._readings(list(each.values()), m) for each in tried] for m in self.metrics}
        differences = {
            name: Difference(sum(parts, ()), question.planned) for name, parts in found.items() if all(parts)
        }
        unlearnt = tuple(
            self.results.learnt_nothing(sum(keys, ()), self.evaluation)
            for block in blocks.values()
            for _, keys in block
        )
        return Contrast(seeds, differences, is_interaction, unlearnt, has_own_seeds="own" in counts)

    def _blocks(self, weights: Mapping[Row, float], keys: Mapping[Row, SeedKeys]) -> dict[Row, Block]:
        """Each by its first variant."""
        paired = [row for row in weights if self._seeding[row] == "shared"]
        groups = [paired, *([row] for row in weights if row not in paired)]
        return {
            rows[0]: [
                (weights[row], tuple(keys[row][seed] for seed in _common_seeds(rows, keys))) for row in rows
            ]
            for rows in filter(None, groups)
        }

    def _have_enough_seeds(self, blocks: Mapping[Row, Block]) -> bool:
        return all(len(block[0][1]) > (self._seeding[row] != "none") for row, block in blocks.items())

    def _copies_of(self, row: Row) -> str:
        if self._seeding[row] != "own":
            return ""
        labels = {
            seed: self.results.predictions(keys[0], self.evaluation).labels
            for seed, keys in self.keys[row].items()
        }
        if not (twins := copied_runs(labels)):
            return ""
        return (
            f"runs {twins[0]} and {twins[1]} of {row[1]} agree on every row, unlike its others, so one is a "
            "copy: give each run once"
        )

    def _why_too_few(self, blocks: Mapping[Row, Block]) -> str:
        for point in self.results.study.points:
            if point.row in blocks and self.evaluation in point.unscored:
                return f"{point.variant} has no predictions for these rows"
        for row, block in blocks.items():
            if self._seeding[row] == "own" and len(block[0][1]) == 1:
                return (
                    f"{row[1]} has one run, which cannot tell a difference from the seeds' noise: give more, "
                    f"or --fixed {row[1]} if it has no seed"
                )
        return TOO_FEW_SEEDS

    def _readings(self, blocks: list[Block], metric: Metric) -> tuple[Reading, ...]:
        """Those of a system's own metric are stored, for a report that has none of its code."""
        stored = self.results.own_figures
        name = figures_name(*blocks, self.results.rows_name(self.evaluation), metric.name)
        if metric.function is None:
            return _stored_readings().validate_python(stored.get(name, ()))
        scored = [
            [(w, each) for w, keys in block if (each := self._scores(keys)[metric.name])] for block in blocks
        ]
        if list(map(len, scored)) != list(map(len, blocks)):
            return ()
        readings = readings_of(scored, metric, self._bootstrap())
        if any(own.name == metric.name for own in self.results.study.question.own_metrics):
            stored[name] = _stored_readings().dump_python(readings, mode="json")
        return readings

    def _bootstrap(self) -> Bootstrap:
        results, name = self.results, self.evaluation
        return results.once(
            ("bootstrap", name),
            lambda: Bootstrap(results.rows[name], results.units(name), results.copies(name)),
        )

    def _scores_of(self, keys: Keys) -> dict[str, Scores | None]:
        runs = [[self.results.predictions(key, self.evaluation) for key in of_seed] for of_seed in keys]
        is_pooled = self.results.study.data.is_pooled(self.evaluation)
        measured = Measured(self._bootstrap(), runs, is_pooled, self.metrics)
        return {metric.name: measured.scores(metric) for metric in self.metrics}


def _common_seeds(rows: Sequence[Row], keys: Mapping[Row, SeedKeys]) -> list[int]:
    return sorted(set.intersection(*(set(keys.get(row, ())) for row in rows)))


@cache
def _stored_readings() -> TypeAdapter[tuple[Reading, ...]]:
    return TypeAdapter(tuple[Reading, ...])
