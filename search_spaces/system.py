"""The light half of a system: all that planning needs, without torch."""

import pkgutil
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from pydantic import JsonValue

from search_spaces.added import Addition, with_additions
from search_spaces.config import StoredSettings, TrainingConfig
from search_spaces.errors import unknown
from search_spaces.layout import Layout, Shape
from search_spaces.validation import validated

Settings = Mapping[str, Any]
Objective = Callable[[Mapping[str, float]], float]
KeepModels = Literal["all", "best", "none"]

SEEDS = (42, 43, 44, 45, 46)


@dataclass(frozen=True)
class Range:
    low: float
    high: float
    log: bool = False
    # Values that count as evenly spaced, such as a sweep's grid, however they crowd.
    knots: tuple[float, ...] = ()

    @property
    def is_whole(self) -> bool:
        """Two int bounds make a range of whole numbers."""
        return isinstance(self.low, int) and isinstance(self.high, int)


@dataclass(frozen=True, kw_only=True)
class Profile:
    data: str = "generated"
    settings: Settings = field(default_factory=dict)
    # Empty means the config's own model.
    models: tuple[str, ...] = ()
    keep_models: KeepModels = "all"
    # If given, a max_length that nothing sets is this, or as much more as the training texts need.
    fit_length_from: int | None = None


@dataclass(frozen=True, kw_only=True)
class Published:
    """A table of a paper, to show beside ours."""

    title: str
    model: str
    data: str
    columns: tuple[str, ...]
    rows: Mapping[str, tuple[float, ...]]


@dataclass(frozen=True, kw_only=True)
class System:
    name: str
    config: type[TrainingConfig]
    layout: Layout
    # The heavy half: classes, or "module:Class" so that planning need not import them.
    recipe: type | str = "trainables.recipe:Recipe"
    classifier: type | str = "trainables.classifier:Classifier"
    # Raise it when the training code gives other results.
    version: int = 1
    # Whether the code of a user's own system is part of each key. Without it, `version` alone decides.
    hash_source: bool = True
    # The system's own `analysis.Metric`s, beside the built-in ones.
    metrics: tuple[Any, ...] = ()
    # Each switchable part, with the value that turns it off.
    toggles: Settings = field(default_factory=dict)
    # Empty means `full` and one leave-one-out variant for each toggle.
    variants: Mapping[str, Settings] = field(default_factory=dict)
    # Variants that are another's run, each with that other's name.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Named sets of variants. `default`, if given, is the default study.
    groups: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    profiles: Mapping[str, Profile] = field(default_factory=lambda: {"laptop": Profile()})
    sweep_field: str = "learning_rate"
    sweep_values: Mapping[str, tuple[float, ...]] = field(default_factory=dict)
    ranges: Mapping[str, Range | tuple[Any, ...]] = field(default_factory=dict)
    # Ranges that `search` uses only when `--fields` names them.
    optional_ranges: Mapping[str, Range | tuple[Any, ...]] = field(default_factory=dict)
    # Objectives beside the plain metrics. The first is Optuna's default.
    objectives: Mapping[str, Objective] = field(default_factory=dict)
    # The tables to draw, each with its number in the system's paper, or "".
    tables: Mapping[str, str] = field(default_factory=lambda: {"summary": "", "conditions": ""})
    published: tuple[Published, ...] = ()
    # What the `check` command trains, by name: between them, every part of the model and the loss.
    checked: Mapping[str, Settings] = field(default_factory=lambda: {"full": {}})
    # Given a config, why its model cannot be a stock classifier whatever the encoder, or "".
    why_not_exported: Callable[[Any], str] = lambda config: ""
    # Given a study's configs, what its reader must know beside the figures.
    remarks: Callable[[Sequence[Any]], Iterable[str]] = lambda configs: ()

    def all_variants(self) -> dict[str, Settings]:
        leave_one_out = {f"no_{name}": {name: off} for name, off in self.toggles.items()}
        return dict(self.variants) or {"full": {}, **leave_one_out}

    def choose_variants(self, names: Sequence[str], own: Mapping[str, Settings]) -> dict[str, Settings]:
        """Expands groups. With no names: the default study, and the user's own variants."""
        known = self.all_variants() | dict(own)
        chosen = {}
        for name in names or (*self.groups.get("default", self.all_variants()), *own):
            if name not in known and name not in self.groups:
                raise unknown("variant", name, [*known, *self.groups])
            for member in (name,) if name in known else self.groups[name]:
                chosen[member] = known[member]
        return chosen

    def shaped(self, shape: Shape | None) -> "System":
        return replace(self, layout=self.layout.shaped(shape)) if shape else self

    def profile(self, name: str) -> Profile:
        if name not in self.profiles:
            raise unknown("profile", name, self.profiles)
        return self.profiles[name]

    def resolve(self, *layers: Settings) -> TrainingConfig:
        """Builds a config from layers of settings, the later winning."""
        merged = {name: value for layer in layers for name, value in layer.items()}
        return validated(self.config, merged, "field")

    def restore(self, settings: StoredSettings) -> TrainingConfig:
        """The config that a job or a kept model holds."""
        config, added = self.config, settings.get("added")
        if isinstance(added, dict) and "added" not in config.model_fields:
            config = with_additions(config, dict.fromkeys(Addition.model_validate(added).settings, JsonValue))
        return validated(config, settings, "field", context="stored")

    def recipe_class(self) -> Any:
        return _imported(self.recipe)

    def make_recipe(self, config: TrainingConfig, seed: int) -> Any:
        own = self.recipe_class().for_config(config)(self.layout, config, seed)
        return _imported(config.recipe_around)(own) if config.recipe_around else own

    def classifier_class(self) -> Any:
        return _imported(self.classifier)


def _imported(part: type | str) -> Any:
    return pkgutil.resolve_name(part) if isinstance(part, str) else part
