"""What a study knows of its rows."""

from collections.abc import Sequence
from typing import Literal

from analysis.study.names import HELD_OUT, TRAIN, VALIDATION
from analysis.study.part import Part

# Of a set's rows. Fewer copies are the chance repeats of short texts.
MANY_COPIES = 0.05


class SetFacts(Part):
    """What a set holds, and how it was read."""

    rows: int
    units: int
    # Counts of rows: by class, by value of the group column, and by the cause of their being dropped.
    labels: dict[str, int]
    groups: dict[str, int]
    dropped: dict[str, int]
    # The groups that other sets have and this one lacks, as `class × value`.
    missing_groups: list[str]
    # The files, sheets and columns that were not read.
    passed_over: list[str]
    # It is "" for a set that was split off another.
    reading: str


class DataFacts(Part):
    source: str
    texts: list[str]
    # The training file's header for each column that a model reads, where it is not our name.
    text_headers: dict[str, str] = {}
    # Whether the conditions are classes as the user spelt them.
    spelt_classes: bool = False
    # By set, `train` among them.
    sizes: dict[str, int]
    contents: dict[str, SetFacts] = {}
    # The sets whose rows have more than one category.
    categorised: list[str] = []

    # The fingerprint of the training rows, and of each evaluation set's.
    training_rows: str | None = None
    evaluations: dict[str, str]
    # For each split, the fingerprints of the rows that its runs are scored on. No folds is one split.
    splits: list[dict[str, str]]
    # By evaluation set, the fingerprint of its rows' units, or "" where each row is one. Without it, they
    # are found from the rows.
    units: dict[str, str] = {}
    validation_is_split_off: bool = False
    # What the splits that it made keep on one side. A published split may keep nothing.
    kept_together: Literal["units", "texts"] | None = None
    # Whether it made the MLA-CI paper's split, which ignores units.
    split_is_published: bool = False
    fold_by: str | None = None
    # A column that seems to tie rows together, and that the splits did not follow.
    tying_column: str | None = None

    # By set, how many of its rows have a training row's texts, where any does.
    overlaps: dict[str, int] = {}
    # The same for a validation row's texts.
    validation_overlaps: dict[str, int] = {}

    @property
    def is_cross_validated(self) -> bool:
        return len(self.splits) > 1

    @property
    def has_training_rows(self) -> bool:
        """A study of predictions from elsewhere has none."""
        return TRAIN in self.sizes

    def sets_of(self, fold: int | None) -> dict[str, str]:
        return self.splits[fold or 0]

    def is_dealt(self, evaluation: str) -> bool:
        """Whether each split has other rows of it."""
        return self.splits[0][evaluation] != self.evaluations[evaluation]

    def is_pooled(self, evaluation: str) -> bool:
        """Whether a seed's figures come from the predictions of all its runs together."""
        return evaluation == HELD_OUT and self.is_dealt(evaluation)

    def is_validation(self, evaluation: str) -> bool:
        """Under any name."""
        return self.evaluations[evaluation] == self.evaluations.get(VALIDATION)

    def has_validation_rows(self, evaluation: str) -> bool:
        shared = self.validation_overlaps.get(evaluation, 0)
        return self.is_validation(evaluation) or shared >= MANY_COPIES * self.sizes[evaluation]

    def is_seen_by_all_folds(self, evaluation: str) -> bool:
        """Whether a choice over all the folds has seen it. One fold's validation is held out by others."""
        return self.has_validation_rows(evaluation) or (
            self.is_pooled(evaluation) and self.is_dealt(VALIDATION)
        )

    @property
    def sets(self) -> list[str]:
        """Those that chose nothing come first."""
        return sorted(
            self.evaluations, key=lambda name: (name == VALIDATION, not self.is_pooled(name), name != "test")
        )

    @property
    def reported_sets(self) -> list[str]:
        """Validation rows that each fold splits off only choose, and are some of the held-out ones."""
        return [name for name in self.sets if name != VALIDATION or not self.is_dealt(name)]

    @property
    def rows_seen(self) -> dict[str, dict[str, int]]:
        """For the rows that train and the rows that choose, how many of each set's rows have their texts."""
        return {"training": self.overlaps, VALIDATION: self.validation_overlaps}


def folds_of(splits: int) -> Sequence[int | None]:
    """Each split's number. The only one has none, in keys, labels and JSON."""
    return range(splits) if splits > 1 else [None]
