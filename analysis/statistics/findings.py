"""Turns a family of contrasts into findings: an interval, a verdict, and what would settle an open one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from analysis.metrics import Metric
from analysis.results import Results
from analysis.statistics.contrasts import Contrast
from analysis.statistics.judging import EQUIVALENT, OPEN, Judgement, judge
from analysis.statistics.looks import Looks
from analysis.study.names import VALIDATION
from analysis.study.study import Study
from analysis.study.verdicts import Finding

NO_VERDICT, SAME_RUN, SAME_PREDICTIONS = "no verdict", "same run", "same predictions"
# The verdicts of a variant that stands for another, and is not compared.
TWINS = (SAME_RUN, SAME_PREDICTIONS)
LEARNT_NOTHING = "the runs learnt nothing, so this says nothing of the methods"
SEEDS_ADVISED = (12, 100)


def findings(
    family: Mapping[str, Contrast],
    metrics: Sequence[Metric],
    results: Results,
    evaluation: str,
    more_seeds: str = "--max-seeds {}",
) -> Iterator[tuple[str, Finding]]:
    """By metric, then by contrast. `more_seeds` words the advice for a budget."""
    study = results.study
    for name, contrast in family.items():
        if contrast.seeds < 2:
            yield name, _unjudged(metrics[0], contrast, "it takes two seeds that both sides finished")
    for metric in metrics:
        differences = {
            name: c.differences[metric.name] for name, c in family.items() if metric.name in c.differences
        }
        judged = judge(differences, metric, Looks(tuple(study.question.looks)), study.question.margin)
        for name, contrast in family.items():
            if name in judged:
                yield (
                    name,
                    _judged(metric, contrast, judged[name], len(judged), results, evaluation, more_seeds),
                )
            elif contrast.seeds >= 2 and metric.function:
                yield name, _unjudged(metric, contrast, "too few rows have this metric")
            elif contrast.seeds >= 2:
                yield name, _unjudged(metric, contrast, "it needs the system's code: run the study's command")


def _unjudged(metric: Metric, contrast: Contrast, why: str) -> Finding:
    return Finding(metric=metric.name, seeds=contrast.seeds, verdict=NO_VERDICT, advice=why)


def _judged(
    metric: Metric,
    contrast: Contrast,
    judgement: Judgement,
    comparisons: int,
    results: Results,
    evaluation: str,
    more_seeds: str,
) -> Finding:
    study, span = results.study, metric.limits[1] - metric.limits[0]
    widest = 2 * span if contrast.is_interaction else span
    optimistic = study.is_tuned and evaluation == VALIDATION
    budget = _budget(judgement, contrast.seeds, study)
    drives = not contrast.is_interaction and (metric, evaluation) == (results.metrics[0], results.headline)
    if (
        drives
        and study.ended
        and not results.warnings
        and contrast.seeds < max(study.question.looks, default=0)
    ):
        # It was stopped for its rows, at a look when more comparisons shared the error rate.
        budget = None
    advice = ["optimistic, as values were tuned on these rows"] if optimistic else []
    is_idle = any(contrast.unlearnt) if judgement.verdict == EQUIVALENT else set(contrast.unlearnt) == {True}
    if is_idle and judgement.verdict in (EQUIVALENT, OPEN):
        judgement, budget = replace(judgement, verdict=OPEN), None
        advice.append(LEARNT_NOTHING)
    elif judgement.verdict == OPEN:
        advice += _advice(
            judgement,
            more_seeds.format(budget) if budget else None,
            contrast.seeds,
            comparisons,
            results,
            evaluation,
        )
    return Finding(
        metric=metric.name,
        seeds=contrast.seeds,
        difference=contrast.differences[metric.name].value,
        low=max(judgement.low, -widest),
        high=min(judgement.high, widest),
        p_holm=judgement.p_holm,
        verdict=judgement.verdict,
        advice="; ".join(advice),
        optimistic=optimistic,
        max_seeds=budget,
    )


def _budget(judgement: Judgement, seeds: int, study: Study) -> int | None:
    """A quarter more than one look would need, because a growing study's last look is stricter."""
    if not judgement.seeds_can_help:
        return None
    fewest, most = SEEDS_ADVISED
    return max(
        min(round(1.25 * (judgement.seeds_needed or 0)), most),
        fewest,
        2 * max([seeds, *study.question.looks]),
    )


def _advice(
    judgement: Judgement, budget: str | None, seeds: int, comparisons: int, results: Results, evaluation: str
) -> Iterator[str]:
    if judgement.low > 0 or judgement.high < 0:
        yield f"the interval excludes 0, but not once {comparisons} comparisons are allowed for"
    study, units, more_rows = results.study, results.count_units(evaluation), "a larger set"
    if evaluation == VALIDATION and not study.data.is_cross_validated:
        more_rows = "--folds 5 or a larger set"
    elif units < len(results.rows[evaluation]):
        more_rows = f"more than these {units:,} units of rows that belong together"
    if budget is None:
        yield f"too few rows for more seeds to settle it: use {more_rows}"
    elif study.question.looks and seeds < study.question.looks[-1]:
        yield "its seeds follow the headline verdict, or the study is not finished"
    elif judgement.seeds_needed is None:
        remedy = more_rows if study.question.margin else f"a --margin, or {more_rows}"
        yield f"too few rows for this difference: use {remedy}; {budget} may show a larger one"
    else:
        yield f"more seeds may settle it: {budget}"
