"""What makes a study's headline figures mean little, for its conclusion and its main table."""

from collections.abc import Collection, Iterator

from analysis.cells import in_words, shown_variants
from analysis.groups import small_groups_note
from analysis.metrics.standard import WORST_GROUP_ACCURACY
from analysis.results import Results


def reservations(results: Results, metrics: Collection[str]) -> Iterator[str]:
    """For the results of one model."""
    headline = results.headline
    if WORST_GROUP_ACCURACY.name in metrics and (note := small_groups_note(results, headline)):
        yield note
    yield from shared_rows(results)
    yield from _unlearned(results)


def shared_rows(results: Results) -> Iterator[str]:
    study = results.study
    if shares := [
        f"{count:,} of the {study.sizes[name]:,} rows of {results.printed(name)}"
        for name, count in study.overlaps.items()
    ]:
        yield f"The training rows also have the texts of {in_words(shares)}."


def _unlearned(results: Results) -> Iterator[str]:
    flags = {
        variant: {key: results.flag(key, results.headline) for keys in seeds["keys"] for key in keys}
        for variant, seeds in shown_variants(results)
    }
    # Two variants may be the same run.
    runs = {key: flag for of_variant in flags.values() for key, flag in of_variant.items()}
    if count := sum(map(bool, runs.values())):
        wholly = [variant for variant, of_variant in flags.items() if all(of_variant.values())]
        yield (
            f"Runs that are near chance on {results.printed(results.headline)}, or predict one class: "
            f"{count:,} of {len(runs):,}{f', with every run of {in_words(wholly)}' if wholly else ''}."
        )
