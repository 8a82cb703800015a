"""What makes a study's headline figures mean little, for its conclusion and its main table."""

from collections.abc import Collection, Iterator

from analysis.metrics.standard import WORST_GROUP_ACCURACY
from analysis.report.cells import in_words, shown, shown_variants, some_in_words
from analysis.report.prose.groups import worst_group_limits
from analysis.report.tuned_values import choices
from analysis.results import BELOW_CHANCE, NEAR_CHANCE, ONE_CLASS, Results, by_variant
from analysis.study.data_facts import MANY_COPIES

# A share of a set's rows.
MUCH_TRUNCATED = 0.1


def reservations(results: Results, metrics: Collection[str]) -> Iterator[str]:
    """For the results of one model."""
    if WORST_GROUP_ACCURACY.name in metrics:
        for name in results.study.data.reported_sets:
            yield from worst_group_limits(results, name)
    yield from shared_rows(results)
    yield from repeated_rows(results)
    yield from _not_above_chance(results)
    yield from _unseeded(results)
    yield from grid_edges(results)
    if cut := [
        f"{share:.0%} of {inputs}" for inputs, share in truncated_shares(results) if share >= MUCH_TRUNCATED
    ]:
        yield f"Up to {in_words(cut)} were too long, and were cut."


def shared_rows(results: Results) -> Iterator[str]:
    study = results.study
    if study.data.split_is_published:
        yield "The split is the MLA-CI paper's, in which some validation rows have near copies in training."
    if column := study.data.tying_column:
        yield (
            f"Rows with one {column} seem related, but were not kept on one side of a split, so the "
            "figures may be too high and the intervals too narrow."
        )
    for seen, overlaps in study.data.rows_seen.items():
        if shares := [
            f"{count:,} of the {study.data.sizes[name]:,} rows of {results.printed(name)}"
            for name, count in overlaps.items()
        ]:
            yield f"The {seen} rows also have the texts of {in_words(shares)}."


def repeated_rows(results: Results) -> Iterator[str]:
    units = {name: results.count_units(name) for name in results.study.data.reported_sets}
    if repeats := [
        f"the {len(results.rows[name]):,} rows of {results.printed(name)} count as {count:,}"
        for name, count in units.items()
        if count <= (1 - MANY_COPIES) * len(results.rows[name])
    ]:
        yield f"Rows that belong together, such as near copies, are not independent, so {in_words(repeats)}."


def grid_edges(results: Results) -> Iterator[str]:
    variants_by_field: dict[str, list[str]] = {}
    for variant, chosen in choices(results).items():
        for field in (field for field, choice in chosen.items() if choice.edges):
            variants_by_field.setdefault(field, []).append(shown(results, variant))
    for field, variants in variants_by_field.items():
        yield (
            f"The value of {field} chosen for {some_in_words(variants)} is at the grid's edge, so a wider "
            "grid may change the result."
        )


def truncated_shares(results: Results) -> Iterator[tuple[str, float]]:
    """Each set's inputs in words, with the largest share of a chosen run."""
    machines, runs = results.machines, results.runs[results.runs["chosen"]]
    if "truncated_share" in machines:
        lost = machines["key"].isin(set(results.runs["key"]) - set(runs["key"]))
        yield "a run's training inputs", max(machines["truncated_share"][~lost], default=0.0)
    for name in results.study.data.sets:
        shares = [of_run.get(name, 0.0) for of_run in runs.get("truncated_shares", ())]
        yield f"the inputs of {results.printed(name)}", max(shares, default=0.0)


def _unseeded(results: Results) -> Iterator[str]:
    """A function may pass over the seed, and files may be copies."""
    outside = {point.variant for point in results.study.points if not point.leaves_a_model}
    for variant, seeds in by_variant(results):
        runs = (
            [results.predictions(keys[0], results.headline) for keys in seeds["keys"]]
            if variant in outside
            else []
        )
        if len(runs) > 1 and all(map(runs[0].agrees_with, runs[1:])):
            yield (
                f"{shown(results, variant)} makes the same predictions in all its runs, so it counts as "
                "having no seed. If its training is random, its verdict is of that one model alone."
            )


def _not_above_chance(results: Results) -> Iterator[str]:
    flags = {
        variant: {key: results.flag(key, results.headline) for keys in seeds["keys"] for key in keys}
        for variant, seeds in shown_variants(results)
    }
    # Two variants may be the same run.
    runs = {key: flag for of_variant in flags.values() for key, flag in of_variant.items()}
    rows = results.printed(results.headline)
    for kinds, what in (
        ({NEAR_CHANCE, ONE_CLASS}, f"are near chance on {rows}, or predict one class"),
        ({BELOW_CHANCE}, f"are below chance on {rows}, and would do better with their answers shuffled"),
    ):
        if count := sum(flag in kinds for flag in runs.values()):
            wholly = [variant for variant, own in flags.items() if kinds.issuperset(own.values())]
            some = [variant for variant, own in flags.items() if kinds.intersection(own.values())]
            which = f"including all those of {in_words(wholly)}" if wholly else f"in {some_in_words(some)}"
            if wholly and (partly := [variant for variant in some if variant not in wholly]):
                which += f", and some of {some_in_words(partly)}"
            yield f"Runs that {what}: {count:,} of {len(runs):,}, {which}."
