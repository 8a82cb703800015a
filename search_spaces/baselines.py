"""The field's standard baselines, as settings and variants that any system can take on."""

import pkgutil
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar, Self

from pydantic import create_model, model_validator

from search_spaces.config import Precision, TrainingConfig
from search_spaces.system import Settings, System

# Every system gets these. Each is a `Method` in `trainables/methods/`.
METHODS = (
    "trainables.methods.erm:Erm",
    "trainables.methods.balanced:Balanced",
    "trainables.methods.group_dro:GroupDro",
    "trainables.methods.jtt:Jtt",
    "trainables.methods.dfr:Dfr",
    "trainables.methods.poe:ProductOfExperts",
    "trainables.methods.bias_reweight:BiasReweight",
    "trainables.methods.conf_reg:ConfidenceRegularisation",
    "trainables.methods.afr:Afr",
    "trainables.methods.xrm:Xrm",
    "trainables.methods.leace:Leace",
    "trainables.methods.afr:AfrErm",
    "trainables.methods.xrm:Twin",
    "trainables.methods.second_text:SecondText",
    "trainables.methods.shallow:Shallow",
)
# What `--variants baselines` means.
BASELINES = ("erm", "balanced", "group_dro", "jtt", "dfr", "poe", "bias_reweight")
GROUPS = {"baselines": BASELINES, "more_baselines": ("conf_reg", "afr", "xrm", "leace")}


class BaselineConfig(TrainingConfig):
    # Each `Method`, by name.
    methods: ClassVar[Mapping[str, Any]] = {}
    # The settings that leave none of the system's own parts on.
    plain: ClassVar[Settings] = {}
    # None where the system's own training, with those settings, is `erm`.
    erm_method: ClassVar[str | None] = "erm"

    # None is the system's own training.
    method: str | None = None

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
    def inference_precision(self) -> Precision:
        # A layer fitted on standardised features has large weights that cancel, which 16 bits cannot hold.
        return self.precision if self._method.takes_steps else "fp32"

    @property
    def recipe_around(self) -> str | None:
        return "trainables.methods.recipe:BaselineRecipe" if self.method else None

    @property
    def groups_read(self) -> str | None:
        return self._method.groups_read

    @property
    def _method(self) -> Any:
        return self.methods[self.method or "erm"](self)

    def inert_fields(self) -> set[str]:
        return self.methods_fields() - self._method.Fields.model_fields.keys() | self._method.inert_fields()

    @classmethod
    def methods_fields(cls) -> set[str]:
        return {name for method in cls.methods.values() for name in method.Fields.model_fields}

    @classmethod
    def methods_ranges(cls) -> dict[str, Any]:
        return {name: span for method in cls.methods.values() for name, span in method.ranges.items()}

    @classmethod
    def methods_variants(cls) -> dict[str, Settings]:
        return {name: {"method": name} for name, method in cls.methods.items() if method.is_a_variant}


def config_with(*references: str) -> type[BaselineConfig]:
    """A config class with the fields of these methods."""
    methods = {method.name: method for method in map(pkgutil.resolve_name, references)}
    fields: dict[str, Any] = {
        name: (field.annotation, field)
        for method in methods.values()
        for name, field in method.Fields.model_fields.items()
    }
    config = create_model("MethodsConfig", __base__=BaselineConfig, **fields)
    config.methods = methods
    return config


def with_baselines(system: System, erm: str | None = None, plain: Settings | None = None) -> System:
    """The system, with the standard methods as variants and their settings as fields.

    `erm` names a variant of the system that is plain fine-tuning already, so that the two are one run.
    `plain` turns off the system's own parts; by default it is its toggles.
    """
    own_variants, own_config = system.all_variants(), system.config
    off = dict(system.toggles if plain is None else plain)
    names = {*own_config.model_fields, *own_variants, *system.groups}
    # A system keeps any name that it shares with a further method, and does without that method.
    standard = config_with(*(each for each in METHODS if not _yields_to(pkgutil.resolve_name(each), names)))
    added = {
        "method",
        *standard.methods_fields(),
        *standard.methods_variants(),
        *vars(BaselineConfig),
        "baselines",
    }
    if taken := sorted(added & names):
        raise ValueError(f"The baselines need the name {taken[0]!r}, which {system.name} has taken.")

    # The system's defaults come first. Its config may be TrainingConfig itself, which cannot.
    class Own(own_config):  # type: ignore[valid-type,misc]
        pass

    class Config(Own, standard):  # type: ignore[valid-type,misc]
        plain: ClassVar[Settings] = off
        erm_method: ClassVar[str | None] = None if erm else "erm"

        def inert_fields(self) -> set[str]:
            return own_config.inert_fields(self) | BaselineConfig.inert_fields(self)

    variants: dict[str, Settings] = {
        name: {**off, **settings} for name, settings in standard.methods_variants().items()
    }
    if erm:
        variants["erm"] = own_variants[erm]
    groups = {name: tuple(each for each in members if each in variants) for name, members in GROUPS.items()}
    return replace(
        system,
        config=Config,
        variants=own_variants | variants,
        aliases={**system.aliases, **({"erm": erm} if erm else {})},
        groups={"default": tuple(own_variants), **groups, **system.groups},
        optional_ranges={**system.optional_ranges, **standard.methods_ranges()},
    )


def _yields_to(method: Any, names: set[str]) -> bool:
    return method.name not in BASELINES and not names.isdisjoint([method.name, *method.Fields.model_fields])
