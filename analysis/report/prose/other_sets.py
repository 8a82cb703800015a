"""What the conclusion says of the sets beside the headline one. All of it is exploratory."""

from collections.abc import Iterator

from analysis.metrics import ACCURACY, Metric
from analysis.report.cells import metric_name, reference_shown, shown, signed, some_in_words
from analysis.results import Results, by_variant
from analysis.statistics.judging import BETTER, EQUIVALENT, WORSE
from analysis.statistics.verdicts import verdicts
from analysis.study.names import VALIDATION

# In points.
LARGE_FALL = 10


def other_sets(results: Results) -> Iterator[str]:
    """For the results of one model."""
    headline = results.headline
    others = [name for name in results.study.data.sets if name not in (headline, VALIDATION)]
    steps = [(VALIDATION, headline)] if VALIDATION in results.study.data.reported_sets else []
    steps += [(headline, name) for name in others]
    for metric in (each for each in results.metrics if each is results.metrics[0] or each is ACCURACY):
        for source, target in steps:
            yield from _falls(results.judged, metric, source, target)
    for evaluation in others:
        yield from _against_the_reference(results, evaluation)


def _falls(results: Results, metric: Metric, source: str, target: str) -> Iterator[str]:
    before, after = (
        {
            variant: seeds[metric.name].mean()
            for variant, seeds in by_variant(results, name)
            if metric.name in seeds
        }
        for name in (source, target)
    )
    falls = [
        f"{shown(results, variant)} ({before[variant]:.1f} to {mean:.1f})"
        for variant, mean in after.items()
        if variant in before and metric.merit(before[variant] - mean) >= LARGE_FALL
    ]
    if falls:
        yield (
            f"From {results.printed(source)} to {results.printed(target)}, {metric_name(metric.name)} "
            f"{'rises' if metric.lower_is_better else 'falls'} far for {some_in_words(falls)}."
        )


def _against_the_reference(results: Results, evaluation: str) -> Iterator[str]:
    primary, named = results.metrics[0], dict[str, list[str]]()
    for found in verdicts(results, evaluation):
        if found.metric == primary.name and found.difference is not None:
            is_settled = found.verdict in (BETTER, WORSE, EQUIVALENT)
            if is_settled or primary.merit(found.difference) <= -LARGE_FALL:
                title = found.verdict if is_settled else "far behind, though that may be noise"
                named.setdefault(title, []).append(
                    f"{shown(results, found.variant)} ({signed(found.difference)})"
                )
    if named:
        said = "; ".join(f"{title}: {some_in_words(names)}" for title, names in named.items())
        yield f"Exploratory, on {results.printed(evaluation)}, against {reference_shown(results)}, {said}."
