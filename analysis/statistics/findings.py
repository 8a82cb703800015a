"""Turns a family of contrasts into findings: an interval, a verdict, and what would settle an open one."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from analysis.metrics import Metric
from analysis.results import Results
from analysis.statistics.advice import MoreSeeds, remedy, seed_budget
from analysis.statistics.contrasts import Contrast
from analysis.statistics.judging import EQUIVALENT, OPEN, Judgement, Name, judge
from analysis.study.verdicts import Finding

NO_VERDICT, SAME_RUN, SAME_PREDICTIONS = "no verdict", "same run", "same predictions"
# The verdicts of a variant that stands for another, and is not compared.
TWINS = (SAME_RUN, SAME_PREDICTIONS)
# Stored advice is known by this ending.
LEARNT_NOTHING = "so this says nothing of the methods"


def findings(
    family: Mapping[Name, Contrast],
    metrics: Sequence[Metric],
    results: Results,
    evaluation: str,
    more_seeds: MoreSeeds,
) -> Iterator[tuple[Name, Finding]]:
    """By metric, then by contrast."""
    for metric in metrics:
        differences = {
            name: c.differences[metric.name] for name, c in family.items() if metric.name in c.differences
        }
        judged = judge(differences, metric, results.study.question.margin)
        for name, contrast in family.items():
            if contrast.why_not and not contrast.optimistic and metric is not metrics[0]:
                continue
            finding = (
                _judged(metric, contrast, judged[name], len(judged), results, evaluation, more_seeds)
                if name in judged
                else _unjudged(metric, contrast)
            )
            yield name, replace(finding, exploratory=is_exploratory(results, evaluation, metric.name))


def is_exploratory(results: Results, evaluation: str, metric: str) -> bool:
    return (evaluation, metric) != (results.headline, results.study.question.metric)


def _unjudged(metric: Metric, contrast: Contrast) -> Finding:
    why = "too few rows have this metric" + ", or a run lacks probabilities" * metric.reads_probabilities
    why = why if metric.function else "it needs the system's code: run the study's command"
    return Finding(
        metric=metric.name,
        seeds=contrast.seeds,
        verdict=NO_VERDICT,
        advice=contrast.why_not or why,
        optimistic=contrast.optimistic,
    )


def _judged(
    metric: Metric,
    contrast: Contrast,
    judgement: Judgement,
    comparisons: int,
    results: Results,
    evaluation: str,
    more_seeds: MoreSeeds,
) -> Finding:
    widest, advice = (1 + contrast.is_interaction) * (metric.limits[1] - metric.limits[0]), []
    is_idle = any(contrast.unlearnt) if judgement.verdict == EQUIVALENT else set(contrast.unlearnt) == {True}
    if is_idle and judgement.verdict in (EQUIVALENT, OPEN):
        judgement = replace(judgement, verdict=OPEN, seeds_can_help=False, seeds_needed=None)
        advice.append(f"half of the runs or more are near chance, {LEARNT_NOTHING}")
    elif judgement.verdict == OPEN:
        if judgement.low > 0 or judgement.high < 0:
            advice.append(f"the interval excludes 0, but not once {comparisons} comparisons are allowed for")
        would_grow = not (contrast.is_interaction or is_exploratory(results, evaluation, metric.name))

        def in_words(count: int) -> str:
            return f"{count} runs of each" if contrast.has_own_seeds else more_seeds(count, would_grow)

        advice.append(remedy(judgement, contrast.seeds, results, evaluation, in_words))
    return Finding(
        metric=metric.name,
        seeds=contrast.seeds,
        difference=contrast.differences[metric.name].value,
        low=max(judgement.low, -widest),
        high=min(judgement.high, widest),
        p_holm=judgement.p_holm,
        verdict=judgement.verdict,
        advice="; ".join(advice),
        max_seeds=seed_budget(judgement, contrast.seeds),
        seeds_needed=judgement.seeds_needed,
    )
