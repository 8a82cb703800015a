"""All that a report needs to know of a study, so that it needs none of the system's code."""

import re
from itertools import count
from typing import Literal

from pydantic import BaseModel, ConfigDict, JsonValue

from analysis.metrics import Metric, with_own

TRAIN, VALIDATION, HELD_OUT = "train", "validation", "held_out"
GENERATED = "generated (synthetic, not the paper's data)"
# Columns that stand beside the metrics in a study's data frames.
RESERVED_NAMES = """accuracy key keys variant model seed fold chosen tuned origin base status objective
value evaluation steps epoch best_epoch report_epoch train_examples train_seconds
train_loss train_accuracy first_stage_steps first_stage_seconds kept_model truncated_shares""".split()


def short(value: object) -> str:
    """A setting's value, as in a variant's name."""
    return f"{value:.10g}" if isinstance(value, float) else str(value).lower()


def plain_name(source: str) -> str:
    """Of a model or of data, for a paper: the last part of its path that says something."""
    if source == GENERATED:
        return "synthetic data"
    parts = [
        re.sub(r"(\.(jsonl?|ndjson|[ct]sv|txt|parquet|xlsx|gz))+$", "", part) for part in source.split("/")
    ]
    telling = [part for part in parts if not re.fullmatch(r"\.*|~|train|model|snapshots|[0-9a-f]{20,}", part)]
    return telling[-1] if telling else "the given files"


class Part(BaseModel):
    """A field with a default may be absent from a file, and is then not written back."""

    model_config = ConfigDict(frozen=True, extra="allow", defer_build=True)


class Slot(Part):
    """A run, as one study uses it."""

    key: str
    seed: int
    fold: int | None = None
    # False where its tuned values lost.
    chosen: bool = True
    # By the study's objective, on validation. Higher is better.
    validation_merit: float | None = None


class Point(Part):
    """A config under a name. Under tuning, a variant has one for each combination of values."""

    variant: str
    # The variant that a sweep or a search starts from.
    base: str
    origin: str
    point: str
    keys: list[str]
    objective: float | None
    config: dict[str, JsonValue]
    # Without it, the keys are those of the study's seeds.
    runs: list[Slot] | None = None
    tuned: dict[str, JsonValue] = {}
    # The fields that have an effect. Of a baseline, those of its method alone.
    in_effect: list[str] = []
    # Of `tuned`, the fields that have none.
    tuned_in_vain: list[str] = []
    is_baseline: bool = False
    bias_model: str | None = None
    # The rows of its shallow bias model, where the data had fewer than its config asks for.
    shallow_rows: int | None = None
    # The rows whose group labels it read.
    groups_used: str = ""


class Objective(Part):
    name: str
    direction: Literal["minimize", "maximize"]


class PublishedTable(Part):
    title: str
    model: str
    data: str
    columns: list[str]
    rows: dict[str, list[float]]


class OwnMetric(Part):
    name: str
    lower_is_better: bool
    limits: tuple[float, float]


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


class Study(Part):
    name: str
    kind: str
    system: str
    command: str
    own_variants: dict[str, dict[str, JsonValue]]
    profile: str
    data: str
    sizes: dict[str, int]
    # The hash of each set's rows, by name.
    evaluations: dict[str, str]
    seeds: list[int]
    field: str | None
    reference: str | None
    objective: Objective
    texts: list[str]
    tables: dict[str, str]
    published: list[PublishedTable]
    points: list[Point]

    # By set, `train` among them.
    facts: dict[str, SetFacts] = {}
    # By evaluation set, the hash of its rows' units. It is "" where each row is one.
    units: dict[str, str] = {}
    # What a reader must know beside the figures, and beside the verdicts.
    remarks: list[str] = []
    cautions: list[str] = []
    # For each fold, the hashes of the rows that its runs are scored on.
    folds: list[dict[str, str]] = []
    # The numbers of seeds at which a growing study is judged.
    looks: list[int] = []
    margin: float | None = None
    # Whether its name is the user's.
    is_named: bool = False
    # Each switchable part, with the value that turns it off.
    toggles: dict[str, JsonValue] = {}
    # Among the system's own metrics, the one that chooses epochs.
    epoch_metric: str | None = None
    # The fingerprints of the training rows, and of each model's files.
    training_rows: str | None = None
    model_files: dict[str, str] = {}
    validation_is_split_off: bool = False
    # Whether the splits that it made keep each unit on one side, as a published split need not.
    keeps_units: bool = False
    # By set, how many of its rows have a training row's texts, where any does.
    overlaps: dict[str, int] = {}
    # The same for a validation row's texts.
    validation_overlaps: dict[str, int] = {}
    # The sets, `train` among them, whose rows have more than one category.
    categorised: list[str] = []
    fold_by: str | None = None
    # The training file's header for each column that a model reads, where it is not our name.
    text_headers: dict[str, str] = {}
    # Each field that Optuna varies, with its range in words.
    searched: dict[str, str] = {}
    # The primary one.
    metric: str = "accuracy"
    # Whether the conditions are classes as the user spelt them.
    spelt_classes: bool = False
    # False while its protocol may want more, even if no run is missing.
    ended: bool = True
    # In a sweep of several variants, the one that the others are compared with at each value.
    reference_base: str | None = None
    # For each cell of a factorial, whether each of its toggles is on.
    factorial: dict[str, dict[str, bool]] = {}
    own_metrics: list[OwnMetric] = []
    # What those metrics' code gave, by the hash of the runs and rows that it was given.
    own_figures: dict[str, dict[str, float]] = {}

    def slots(self, point: Point) -> list[Slot]:
        if point.runs is not None:
            return point.runs
        return [Slot(key=key, seed=seed) for key, seed in zip(point.keys, self.seeds, strict=True)]

    def plain_name(self, source: str) -> str:
        """Models that would share one keep enough of their paths to differ."""
        alike = [model.split("/") for model in self.models if plain_name(model) == plain_name(source)]
        if len(alike) < 2 or source not in self.models:
            return plain_name(source)
        size = next(size for size in count(1) if len({tuple(each[-size:]) for each in alike}) == len(alike))
        return "/".join(source.split("/")[-size:])

    def sets_of(self, fold: int | None) -> dict[str, str]:
        return self.evaluations if fold is None else self.folds[fold]

    def is_dealt(self, evaluation: str) -> bool:
        """Whether each fold has other rows of it."""
        return bool(self.folds) and self.folds[0][evaluation] != self.evaluations[evaluation]

    @property
    def sets(self) -> list[str]:
        """Those that chose nothing come first. The first with the primary metric is the headline."""
        leading = [
            name for name in ([HELD_OUT, "test"] if self.folds else ["test"]) if name in self.evaluations
        ]
        return list(
            dict.fromkeys([*leading, *(name for name in self.evaluations if name != VALIDATION), VALIDATION])
        )

    @property
    def metrics(self) -> tuple[Metric, ...]:
        """The system's own are without their functions."""
        own = (
            Metric(m.name, None, lower_is_better=m.lower_is_better, limits=m.limits) for m in self.own_metrics
        )
        return with_own(list(own))

    @property
    def cautions_for_a_paper(self) -> list[str]:
        rates = [
            rate for caution in self.cautions for rate in re.findall(r"verdicts is up to (\d+%)", caution)
        ]
        return [
            f"The study was extended after an earlier look, so the error rate may be up to {r}."
            for r in rates
        ]

    @property
    def chose_settings(self) -> bool:
        """Then its figures on validation are flattered."""
        return self.is_tuned or any(point.origin == "optuna" for point in self.points)

    @property
    def rows_seen(self) -> dict[str, dict[str, int]]:
        """For the rows that train and the rows that choose, how many of each set's rows have their texts."""
        return {"training": self.overlaps, VALIDATION: self.validation_overlaps}

    @property
    def searched_ranges(self) -> dict[str, str]:
        """A released search has stored none, so it gives the values that its points took."""
        if self.searched or self.kind != "search":
            return self.searched
        values = {
            name: dict.fromkeys(short(point.config[name]) for point in self.points)
            for name in self.points[0].config
            if name != "model"
        }
        return {name: " or ".join(taken) for name, taken in values.items() if len(taken) > 1}

    @property
    def is_tuned(self) -> bool:
        return any(point.tuned for point in self.points)

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(str(point.config["model"]) for point in self.points))

    @property
    def variants(self) -> list[str]:
        return list(dict.fromkeys(point.variant for point in self.points))
