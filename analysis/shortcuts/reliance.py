"""How much a study's variants rely on each finding, from their stored predictions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from analysis.metrics import Counts, Metric
from analysis.metrics.metric import Parts
from analysis.results import Results, by_variant
from analysis.shortcuts.cues import AsJudged, Texts
from analysis.shortcuts.finding import Finding, Reliance
from analysis.statistics.levels import Slice

AGREES, DISAGREES = "agrees", "disagrees"


def _reliance(counts: Counts) -> np.ndarray:
    return counts.where(condition=AGREES).accuracy - counts.where(condition=DISAGREES).accuracy


# Each of its two parts has half of its range.
RELIANCE = Metric(
    "reliance", _reliance, limits=(-100.0, 100.0), parts=Parts(("condition",), are_averaged=True)
)


def with_reliance(findings: list[Finding], results: Results, as_judged: AsJudged) -> list[Finding]:
    """On the headline set, as verdicts see it."""
    texts = Texts(results.rows[results.headline], results.study.data.texts, as_judged=as_judged)
    return [replace(each, reliance=list(_reliance_on(each, texts, results.judged))) for each in findings]


def _reliance_on(finding: Finding, texts: Texts, results: Results) -> Iterator[Reliance]:
    if not finding.cue:
        return
    has, name = finding.cue.rows_of(texts), results.headline
    agrees = texts.accept([finding.label] * len(has))
    if finding.kind == "partial_input":
        has, agrees = np.ones_like(has), has
    rows = Slice(results, name, pd.Series(np.where(agrees, AGREES, DISAGREES)).where(has))
    for part in results.by_model:
        for variant, seeds in by_variant(part, name):
            found = Reliance(variant, part.model)
            if level := rows.level(seeds, RELIANCE):
                found = replace(found, difference=level.value, low=level.low, high=level.high)
            if level and len(np.unique(agrees[~has])) == 2:
                right = part.correct(seeds, name).mean(axis=0)
                elsewhere = right[~has & agrees].mean() - right[~has & ~agrees].mean()
                found = replace(found, elsewhere=100 * float(elsewhere))
            yield found
