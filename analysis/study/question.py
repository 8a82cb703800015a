"""What a study asks."""

from typing import Literal, Self

from pydantic import JsonValue

from analysis.metrics import Metric
from analysis.study.part import Part


class Goal(Part):
    """What a choice aims at."""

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

    @classmethod
    def of(cls, metric: Metric) -> Self:
        return cls(name=metric.name, lower_is_better=metric.lower_is_better, limits=metric.limits)


class Question(Part):
    kind: str
    command: str
    # Where the command was typed.
    folder: str | None = None
    # The options that were given, for a named study to go on from.
    asked: dict[str, JsonValue] = {}
    # Whether the study's name is the user's.
    is_named: bool = False
    keep_models: Literal["all", "best", "none"] = "all"

    system: str
    profile: str
    own_variants: dict[str, dict[str, JsonValue]]
    # Each switchable part, with the value that turns it off.
    toggles: dict[str, JsonValue] = {}
    tables: dict[str, str]
    published: list[PublishedTable]
    own_metrics: list[OwnMetric] = []
    # Among those, the one that chooses epochs.
    epoch_metric: str | None = None
    # The fingerprint of each model's files.
    model_files: dict[str, str] = {}

    seeds: list[int]
    # The most that a variant may grow to.
    max_seeds: int | None = None
    # The seeds were fixed beforehand, so the one look gets the whole error rate.
    planned: bool = False
    # The one that a sweep varies.
    field: str | None
    # Each field that Optuna varies, with its range in words.
    searched: dict[str, str] = {}
    # For each cell of a factorial, whether each of its toggles is on.
    factorial: dict[str, dict[str, bool]] = {}
    # Optuna's and, where there is no other, that of the choice of the model to use.
    objective: Goal
    ranking: Goal | None = None

    # The primary one.
    metric: str = "accuracy"
    # The class that the gaps in rates are about.
    positive: str | None = None
    # As --group gave them.
    group_rules: dict[str, str] = {}
    reference: str | None
    # In a sweep of several variants, the one that the others are compared with at each value.
    reference_base: str | None = None
    all_pairs: bool = False
    margin: float | None = None

    @property
    def ranked_by(self) -> Goal:
        return self.ranking or self.objective

    @property
    def has_one_seed(self) -> bool:
        return (self.max_seeds or len(self.seeds)) == 1
