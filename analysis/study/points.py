"""A study's configs, and the runs of each."""

from pathlib import PurePath
from typing import Final, Literal

from pydantic import JsonValue

from analysis.study.part import Part

CLASSES_ONLY: Final = "classes only"
GroupsUsed = Literal["training", "validation", "classes only"]
# A row of a study's table: a model and a variant.
Row = tuple[str, str]
# A variant's seeds are the study's, and so paired with other variants', or its own, or it has none.
Seeding = Literal["shared", "own", "none"]


class Slot(Part):
    """A run, as one study uses it."""

    key: str
    seed: int
    fold: int | None = None
    # False where its tuned values lost.
    chosen: bool = True
    # By the study's `ranked_by`, on validation. Higher is better.
    validation_merit: float | None = None


class MethodAccount(Part):
    """What a standard method says of itself, for the methods paragraph."""

    name: str
    sentence: str
    # BibTeX entries.
    references: list[str]


class PointRecord(Part):
    """A config under a name. Under tuning, a variant has one for each combination of values."""

    variant: str
    # The variant that a sweep or a search starts from.
    base: str
    origin: str
    point: str
    objective: float | None
    config: dict[str, JsonValue]
    runs: list[Slot]
    tuned: dict[str, JsonValue] = {}
    # The fields that have an effect. Of a baseline, those of its method alone.
    in_effect: list[str] = []
    # The fields that have none, such as another method's.
    inert: list[str] = []
    # Of `tuned`, the fields that have none.
    tuned_in_vain: list[str] = []
    # None where the system trains in its own way.
    method: MethodAccount | None = None
    leaves_a_model: bool = True
    # Whether validation chooses the epoch of its first stage.
    starts_from_a_chosen_epoch: bool = False
    # Whether it was given validation's labels, to do with as it likes.
    sees_validation: bool = False
    seeding: Seeding = "shared"
    # For each run that was made elsewhere, its file for each set.
    paths: list[dict[str, str]] = []
    # The sets that it has no predictions for.
    unscored: list[str] = []
    # The study's model in whose table it stands, where the variant names a model of its own.
    beside: str | None = None
    # Given where only adapters or the head train.
    adaptation: MethodAccount | None = None
    # The rows whose group labels it read.
    groups_used: list[GroupsUsed] = []

    @property
    def row(self) -> Row:
        return self.beside or str(self.config["model"]), self.variant

    @property
    def settings(self) -> dict[str, JsonValue]:
        """Those that have an effect, to show. What does not fine-tune has only its own."""
        names = [name for name in self.config if name not in ("added", *self.inert)]
        return {name: self.config[name] for name in (names if self.leaves_a_model else self.in_effect)}

    @property
    def files(self) -> frozenset[str]:
        """The fingerprints of its files of predictions, one for each run."""
        added = self.config.get("added")
        files = added.get("file_digests") if isinstance(added, dict) else self.config.get("files")
        return frozenset(map(str, files) if isinstance(files, list) else ())

    def run_name(self, seed: int, evaluation: str) -> str:
        """A file's own seed is unknown, and its number here is only its place among the names."""
        if self.seeding != "own":
            return str(seed)
        if not (paths := [PurePath(run[evaluation]) for run in self.paths if evaluation in run]):
            return f"file {seed}"
        path = paths[seed - 1]
        shared = [folder for folder in path.parents if all(each.is_relative_to(folder) for each in paths)]
        return str(path.relative_to(shared[0]) if shared else path)

    @property
    def keys(self) -> list[str]:
        return [slot.key for slot in self.runs]
