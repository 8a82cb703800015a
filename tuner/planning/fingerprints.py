"""What planning needs to know of a study's rows, so that a study with nothing missing need not read them."""

import numpy as np

from analysis.metrics.counts import STRATUM
from analysis.study.names import TRAIN, VALIDATION
from search_spaces.layout import Shape
from trainables.data.dataset import Dataset, RowSet, Split
from trainables.data.facts import overlaps, smallest_group
from trainables.data.fingerprints import content_fingerprint, fingerprint
from trainables.data.group_rules import without_rules
from trainables.data.groups import strata_of
from trainables.documents import Document
from trainables.files import digest


class SplitFingerprints(Document):
    # Of the training and the validation rows: without their ids and categories, and with them.
    content: tuple[str, str]
    whole: tuple[str, str]
    # The same as `whole`, but for what --group has made of the categories.
    as_filed: tuple[str, str]
    # Of the training rows' groups, which decide a sample of them.
    strata: str
    # By evaluation set: the hash of its rows, and that of its units, which is "" where each row is one.
    evaluations: dict[str, str]
    units: dict[str, str]
    sizes: dict[str, int]
    # By set, the units of its smallest group.
    smallest_groups: dict[str, int]
    classes_missing_from_validation: list[str]

    def is_sampled(self, max_train_examples: int | None) -> bool:
        return max_train_examples is not None and max_train_examples < self.sizes[TRAIN]

    def training_set(self, max_train_examples: int | None) -> str:
        """Names the training rows as a set that a first stage is scored on."""
        return digest(["training", self.whole[0], max_train_examples])

    def read_by(self, reads_ids_or_categories: bool, has_an_epoch_metric: bool = False) -> tuple[str, str]:
        if reads_ids_or_categories:
            return self.whole
        return self.as_filed if has_an_epoch_metric else self.content


class Fingerprints(SplitFingerprints):
    """Of all the splits' rows together."""

    notes: list[str]
    shape: Shape | None
    validation_is_split_off: bool
    keeps_units: bool
    split_is_published: bool
    tying_column: str | None
    # The sets, `train` among them, whose rows have more than one category.
    categorised: list[str]
    overlaps: dict[str, int]
    validation_overlaps: dict[str, int]
    # The file's header for each column that a model reads, where it is not our name.
    headers: dict[str, str]
    splits: list[SplitFingerprints]

    def of(self, fold: int | None) -> SplitFingerprints:
        return self.splits[fold or 0]


def fingerprints_of(dataset: Dataset) -> Fingerprints:
    strata = {name: rows.strata for name, rows in dataset.sets.items()}
    shared = {seen: overlaps(dataset, seen) for seen in (VALIDATION, TRAIN)}
    notes = [
        f"{count:,} of the {len(dataset.sets[name]):,} rows of {name} are also "
        f"{'training' if seen == TRAIN else seen} rows."
        for seen, counts in shared.items()
        for name, count in counts.items()
    ]
    whole = _of_split(dataset)
    return Fingerprints(
        **whole.as_json(),
        notes=[*dataset.notes, *notes],
        shape=dataset.layout.shape,
        validation_is_split_off=VALIDATION in dataset.made,
        keeps_units=bool(dataset.kept_apart),
        split_is_published=dataset.split_is_published,
        tying_column=dataset.tying_column if dataset.made else None,
        categorised=[
            name for name, rows in strata.items() if "category" in rows and rows["category"].nunique() > 1
        ],
        overlaps=shared[TRAIN],
        validation_overlaps=shared[VALIDATION],
        headers=dataset.readings[TRAIN].headers,
        # Hashing takes long, and an only split is the whole.
        splits=list(map(_of_split, dataset.splits)) if len(dataset.splits) > 1 else [whole],
    )


def _of_split(split: Split) -> SplitFingerprints:
    train, validation = split.train, split.sets[VALIDATION].rows
    judged = {name: rows for name, rows in split.sets.items() if name != TRAIN}
    evaluations = {name: fingerprint(rows.rows) for name, rows in judged.items()}
    whole = fingerprint(train), evaluations[VALIDATION]
    return SplitFingerprints(
        content=(content_fingerprint(train), content_fingerprint(validation)),
        whole=whole,
        as_filed=(fingerprint(without_rules(train)), fingerprint(without_rules(validation)))
        if STRATUM in train
        else whole,
        strata=digest(strata_of(train).tolist()),
        evaluations=evaluations,
        units={name: units_fingerprint(rows) for name, rows in judged.items()},
        sizes={name: len(rows) for name, rows in split.sets.items()},
        smallest_groups={name: smallest_group(rows) for name, rows in judged.items()},
        classes_missing_from_validation=sorted(
            map(str, set(train["label"].unique()) - set(validation["label"].unique()))
        ),
    )


def units_fingerprint(rows: RowSet) -> str:
    units = rows.units
    return "" if np.max(units) + 1 == len(units) else digest(["units", units.tolist()])
