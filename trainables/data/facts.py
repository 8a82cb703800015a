"""What a study says of each set of its data."""

import numpy as np
import pandas as pd

from analysis.groups import in_a_group, memberships, one_of_each
from analysis.study.data_facts import SetFacts
from analysis.study.names import HELD_OUT, TRAIN, VALIDATION
from analysis.units import copies_of
from search_spaces import Layout
from trainables.data.dataset import Dataset, Reading, RowSet
from trainables.data.groups import groups_of, missing_groups

OWN_SPLITS = (TRAIN, VALIDATION, HELD_OUT, "test")


def facts_of(dataset: Dataset, max_train_examples: int | None) -> dict[str, SetFacts]:
    """Where runs train on a sample, `train` is the first split's sample."""
    strata, sets = {name: rows.strata for name, rows in dataset.sets.items()}, dict(dataset.sets)
    if len(sample := dataset.splits[0].sets[TRAIN].sample(max_train_examples)) < len(
        dataset.splits[0].sets[TRAIN]
    ):
        sets[TRAIN] = sample
    own = [rows for name, rows in strata.items() if name in OWN_SPLITS]
    return {
        name: facts_of_a_set(
            rows, dataset.readings.get(name, Reading()), dataset.layout, own, name in OWN_SPLITS
        )
        for name, rows in sets.items()
    }


def facts_of_a_set(
    rows: RowSet, reading: Reading, layout: Layout, own: list[pd.DataFrame], is_own: bool
) -> SetFacts:
    """`own` are the strata of the data's own splits, of which this may be one."""
    found = rows.strata
    return SetFacts(
        rows=len(rows),
        units=int(rows.units.max()) + 1,
        labels={layout.name_of(label): count for label, count in _counts(found["label"]).items()},
        groups=_counts(memberships(found)["category"]) if "category" in found else {},
        dropped=reading.dropped,
        missing_groups=missing_groups(found, own, is_own),
        passed_over=reading.passed_over,
        reading=reading.line,
    )


def overlaps(dataset: Dataset, seen: str) -> dict[str, int]:
    """By set, how many of its rows are copies of rows of `seen`, where any are."""
    # Rows that the folds deal to validation are training rows too, and are counted as those.
    if seen in dataset.made and HELD_OUT in dataset.made:
        return {}
    names = [
        name
        for name in dataset.sets
        if name not in (TRAIN, seen) and not {name, seen} <= {TRAIN, *dataset.kept_apart}
    ]
    if not names:
        return {}
    texts = [dataset.sets[name].rows[dataset.layout.text_names] for name in (seen, *names)]
    known, *others = np.split(copies_of(pd.concat(texts)), np.cumsum(list(map(len, texts[:-1]))))
    return {
        name: count
        for name, rows in zip(names, others, strict=True)
        if (count := int(np.isin(rows, known).sum()))
    }


def smallest_group(rows: RowSet) -> int:
    """In units."""
    return int(np.bincount(groups_of(one_of_each(in_a_group(memberships(rows.strata)), rows.units))).min())


def _counts(values: pd.Series) -> dict:
    return values.value_counts().sort_index().to_dict()
