"""The field's standard baselines, as settings and variants that any system can take on."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from search_spaces.config import Precision, TrainingConfig
from search_spaces.layout import Layout
from search_spaces.system import Range, Settings, System

BASELINES = ("erm", "balanced", "group_dro", "jtt", "dfr", "poe", "bias_reweight")
GROUP_OF_ALL = "baselines"
BiasModel = Literal["second_text", "shallow", "category"]
SHALLOW_FIELDS = ("shallow_rows", "shallow_epochs")
BIAS_FIELDS = ("bias_model", *SHALLOW_FIELDS)


@dataclass(frozen=True)
class MethodCard:
    """What planning knows of a method. Its training is in `trainables.baselines`, in the file of its name."""

    fields: tuple[str, ...] = ()
    # The rows whose groups it reads.
    groups: Literal["training", "validation"] | None = None
    # Whether it takes no steps, and only refits the last layer of erm's model on validation.
    refits: bool = False
    # Its authors' values, for fields that nothing sets. A field's own default is part of stored keys.
    usual: Settings = field(default_factory=dict)


METHODS = {
    "erm": MethodCard(),
    "balanced": MethodCard(groups="training"),
    "group_dro": MethodCard(("dro_step_size",), "training", usual={"dro_step_size": 0.1}),
    "jtt": MethodCard(("jtt_epochs", "jtt_repeats"), usual={"jtt_repeats": 7}),
    "dfr": MethodCard(("dfr_c",), "validation", refits=True),
    "poe": MethodCard(BIAS_FIELDS),
    "bias_reweight": MethodCard(BIAS_FIELDS),
    # The bias models that are trained.
    "second_text": MethodCard(),
    "shallow": MethodCard(("shallow_rows",)),
}
RANGES: dict[str, Range | tuple[int, ...]] = {
    "dro_step_size": Range(1e-3, 1.0, log=True),
    "jtt_epochs": (1, 2),
    "jtt_repeats": Range(2, 20, log=True),
    "dfr_c": Range(1e-3, 10.0, log=True),
    "shallow_rows": Range(500, 8_000, log=True),
    "shallow_epochs": Range(1, 8),
}


class BaselineConfig(TrainingConfig):
    methods: ClassVar[Mapping[str, MethodCard]] = METHODS
    # The settings that leave none of the system's own parts on.
    plain: ClassVar[Settings] = {}
    # None where the system's own training, with those settings, is `erm`.
    erm_method: ClassVar[str | None] = "erm"

    # None is the system's own training.
    method: str | None = None
    dro_step_size: float = Field(0.01, gt=0)
    jtt_epochs: int = Field(1, ge=1, le=10_000)
    jtt_repeats: int = Field(3, ge=2, le=1_000)
    # The middle of the paper's grid.
    dfr_c: float = Field(0.1, gt=0)
    # None is the second text for pairs, and a shallow run for one text.
    bias_model: BiasModel | None = None
    shallow_rows: int = Field(2_000, ge=1)
    shallow_epochs: int = Field(5, ge=1, le=10_000)

    @model_validator(mode="before")
    @classmethod
    def _with_its_authors_values(cls, given: Any) -> Any:
        method = given.get("method", cls.model_fields["method"].default)
        return (
            {**cls.methods[method].usual, **given}
            if isinstance(method, str) and method in cls.methods
            else given
        )

    @model_validator(mode="after")
    def _method_stands_alone(self) -> Self:
        if self.method is None:
            return self
        if self.method not in self.methods:
            raise ValueError(f"Unknown method {self.method!r}. Known: {', '.join(self.methods)}")
        if on := [f"{name}={off}".lower() for name, off in self.plain.items() if getattr(self, name) != off]:
            raise ValueError(f"{self.method} has none of the system's own parts, so it needs {', '.join(on)}")
        return self

    @property
    def card(self) -> MethodCard:
        return self.methods[self.method or "erm"]

    @property
    def inference_precision(self) -> Precision:
        # A layer fitted on standardised features has large weights that cancel, which 16 bits cannot hold.
        return "fp32" if self.card.refits else self.precision

    @property
    def recipe_around(self) -> str | None:
        return "trainables.baselines.recipe:BaselineRecipe" if self.method else None

    @property
    def groups_read(self) -> str | None:
        return "training" if self.has_bias_model and self.bias_model == "category" else self.card.groups

    @property
    def has_bias_model(self) -> bool:
        return "bias_model" in self.card.fields

    @property
    def shapes_a_shallow_model(self) -> bool:
        fields = type(self).model_fields
        return any(getattr(self, name) != fields[name].default for name in SHALLOW_FIELDS)

    def inert_fields(self) -> set[str]:
        unused = {name for card in self.methods.values() for name in card.fields} - set(self.card.fields)
        if self.has_bias_model and self.bias_model not in (None, "shallow"):
            unused |= set(SHALLOW_FIELDS)
        return unused

    def bias_model_for(self, layout: Layout) -> BiasModel | None:
        usual: BiasModel = "second_text" if len(layout.texts) > 1 else "shallow"
        return (self.bias_model or usual) if self.has_bias_model else None

    def method_version(self, layout: Layout) -> int | None:
        """Part of the key. Version 1 left out a shallow model's own rows, and normalised no weights."""
        return 2 if self.method == "bias_reweight" or self.bias_model_for(layout) == "shallow" else None

    def first_stage(self, layout: Layout) -> "FirstStage | None":
        """The run that must finish before this one starts."""

        def stage(name: str, gives_model: bool = False, **changes: object) -> FirstStage:
            return FirstStage(name, self.model_copy(update=changes), gives_model)

        if self.card.refits:
            return stage("erm", gives_model=True, method=self.erm_method)
        if self.method == "jtt":
            return stage("short erm", method=self.erm_method, epochs=self.jtt_epochs, report_epoch="last")
        if (bias_model := self.bias_model_for(layout)) in ("second_text", "shallow"):
            epochs = self.shallow_epochs if bias_model == "shallow" else self.epochs
            return stage(f"{bias_model} bias model", method=bias_model, epochs=epochs, report_epoch="last")
        return None


FIELDS = BaselineConfig.model_fields.keys() - TrainingConfig.model_fields.keys()


@dataclass(frozen=True)
class FirstStage:
    name: str
    config: BaselineConfig
    # Otherwise it gives its predictions on the training rows.
    gives_model: bool


def baseline_of(config: TrainingConfig) -> BaselineConfig | None:
    """None for a config that the system trains in its own way."""
    return config if isinstance(config, BaselineConfig) and config.method else None


def with_baselines(system: System, erm: str | None = None, plain: Settings | None = None) -> System:
    """The system, with the seven baselines as variants and their settings as fields.

    `erm` names a variant of the system that is plain fine-tuning already, so that the two are one run.
    `plain` turns off the system's own parts; by default it is its toggles.
    """
    own_variants, own_config = system.all_variants(), system.config
    off = dict(system.toggles if plain is None else plain)
    added = {*FIELDS, *vars(BaselineConfig), *BASELINES, GROUP_OF_ALL}
    if taken := sorted(added & {*own_config.model_fields, *own_variants, *system.groups}):
        raise ValueError(f"The baselines need the name {taken[0]!r}, which {system.name} has taken.")

    # The system's defaults come first. Its config may be TrainingConfig itself, which cannot.
    class Own(own_config):  # type: ignore[valid-type,misc]
        pass

    class Config(Own, BaselineConfig):
        plain: ClassVar[Settings] = off
        erm_method: ClassVar[str | None] = None if erm else "erm"

        def inert_fields(self) -> set[str]:
            return own_config.inert_fields(self) | BaselineConfig.inert_fields(self)

    variants: dict[str, Settings] = {name: off | {"method": name} for name in BASELINES}
    if erm:
        variants["erm"] = own_variants[erm]
    return replace(
        system,
        config=Config,
        variants=own_variants | variants,
        aliases={**system.aliases, **({"erm": erm} if erm else {})},
        groups={"default": tuple(own_variants), **system.groups, GROUP_OF_ALL: BASELINES},
        optional_ranges={**system.optional_ranges, **RANGES},
    )
