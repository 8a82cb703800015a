"""What makes a study's headline figures mean little, for its conclusion and its main table."""

from collections.abc import Collection, Iterator

from analysis.cells import in_words, shown_variants
from analysis.groups import small_groups_note
from analysis.metrics.standard import WORST_GROUP_ACCURACY
from analysis.results import Results

FLAGS = {"near chance": "is near chance", "predicts one class": "predicts one class"}


def reservations(results: Results, metrics: Collection[str]) -> Iterator[str]:
    """For the results of one model."""
    headline = results.headline
    if WORST_GROUP_ACCURACY.name in metrics and (note := small_groups_note(results, headline)):
        yield note
    unlearned = [
        variant
        for variant, seeds in shown_variants(results)
        if all(results.flag(key, headline) for keys in seeds["keys"] for key in keys)
    ]
    if unlearned:
        yield (
            f"Every run of {in_words(unlearned)} is near chance on {results.printed(headline)}, or predicts "
            "one class."
        )
