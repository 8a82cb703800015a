"""Turns options into the study's points: one resolved config for each row of its table."""

from itertools import product
from math import prod
from typing import Any

from analysis.metrics.standard import WORST_GROUP_ACCURACY
from analysis.study.names import short
from search_spaces import InputError, System, TrainingConfig
from search_spaces.baselines import GROUPS
from search_spaces.classify import SYSTEM as CLASSIFY
from search_spaces.errors import unknown
from search_spaces.system import Settings
from trainables.methods.method import method_of
from tuner.planning.inputs import Inputs
from tuner.planning.methods import training_data
from tuner.planning.runs import Point
from tuner.spec.options import MAX_RUNS, Kind, StudyOptions

USUAL_LENGTH = TrainingConfig.model_fields["max_length"].default


class Grid:
    def __init__(
        self,
        kind: Kind,
        system: System,
        options: StudyOptions,
        inputs: Inputs | None = None,
    ) -> None:
        """Without `inputs`, no setting is fitted to the texts or to the model."""
        self.kind, self.system, self.options, self._inputs = kind, system, options, inputs
        self.profile = system.profile(options.profile)
        self.field = (options.field or system.sweep_field) if kind == "sweep" else None
        if options.model and "model" in options.set:
            raise InputError("Name the model with --model or with --set model=…, not both.")
        self.models: tuple[str | None, ...] = options.model or self.profile.models or (None,)
        if "model" in options.set:
            self.models = (None,)
        self.skipped: list[str] = []
        # For each cell of a factorial, whether each of its toggles is on.
        self.cells: dict[str, dict[str, bool]] = {}
        self.variants = self._variants()
        self.values = self._values() if self.field else ()
        self._check_added()
        self.extra = options.trials if kind == "search" else options.extra_trials
        if self.extra and kind != "ablate" and len(self.variants) > 1:
            raise InputError(f"Optuna starts from one variant, and --variants names {len(self.variants)}.")
        rows = 0 if kind == "search" else len(self.variants) * max(len(self.values), 1)
        each = (
            (options.max_seeds or len(options.seeds))
            * (options.folds or 1)
            * prod(map(len, options.tune.values()))
        )
        runs = (rows + self.extra) * len(self.models) * each
        if runs > MAX_RUNS:
            raise InputError(f"This study has up to {runs:,} runs, and the limit is {MAX_RUNS:,}.")

    @property
    def base(self) -> str:
        """The variant that Optuna starts from. An ablation's toggles start from the profile alone."""
        return "" if self.kind == "ablate" else next(iter(self.variants))

    def config(self, model: str | None, variant: str, varied: Settings) -> TrainingConfig:
        axis = {"model": model} if model else {}
        given = {**axis, **(self.variants[variant] if variant else {}), **self.options.set, **varied}
        config = self.system.resolve(self.profile.settings, given)
        usual = self._usual_for_this_study(config)
        return (
            self.system.resolve(self.profile.settings, usual, given)
            if usual.keys() - given.keys()
            else config
        )

    def all_points(self) -> list[Point]:
        return [point for model in self.models for point in self.points(model)]

    def allows(self, model: str | None, variant: str, varied: Settings) -> bool:
        try:
            self.config(model, variant, varied)
        except InputError:
            return False
        return True

    def points(self, model: str | None) -> list[Point]:
        if self.kind == "search":
            return []
        if not self.field:
            return [self._point(model, name, self.config(model, name, {})) for name in self.variants]
        points = [
            self.varied(model, name, {self.field: value}) for name in self.variants for value in self.values
        ]
        if len({point.variant for point in points}) < len(points):
            raise InputError("A value in --values is repeated.")
        return points

    def varied(self, model: str | None, base: str, varied: Settings, origin: str = "grid") -> Point:
        config = self.config(model, base, varied)
        parts = [base] if self.options.variants and base else []
        if self.kind == "ablate":
            return Point(
                self._toggles_name({name for name in varied if varied[name] == self.system.toggles[name]}),
                config,
                origin,
            )
        parts += [f"{name}={short(getattr(config, name))}" for name in varied]
        return self._point(model, " ".join(parts), config, origin, base)

    @property
    def reference_base(self) -> str | None:
        """A sweep of several variants compares them at each value, unless --reference names one point."""
        if not self.field or len(self.variants) < 2:
            return None
        if self.options.reference:
            return self.options.reference if self.options.reference in self.variants else None
        return next((name for name, settings in self.variants.items() if not settings), self.base)

    def reference(self, points: list[Point]) -> str | None:
        names, base = list(dict.fromkeys(point.variant for point in points)), self.reference_base
        if self.options.reference and not base:
            if self.options.reference not in names:
                raise unknown("reference", self.options.reference, names)
            return self.options.reference
        usual = self.config(self.models[0], base or self.base, {})
        eligible = [point for point in points if point.base == base] if base else points
        return next(
            (point.variant for point in [*(p for p in eligible if p.config == usual), *eligible]), None
        )

    def notes(self) -> list[str]:
        """Where the study is not quite what was typed."""
        skipped = [
            f"The factorial leaves out {name}, whose parts do not fit together." for name in self.skipped
        ]
        return skipped + [
            f"--set {name} overrides the variant {variant}, which has {name}={short(value)}."
            for variant, settings in self.variants.items()
            for name, value in settings.items()
            if variant not in self.options.add
            and name in self.options.set
            and getattr(self.config(self.models[0], variant, {}), name) != value
        ]

    def _point(
        self, model: str | None, variant: str, config: TrainingConfig, origin: str = "grid", base: str = ""
    ) -> Point:
        """A variant with a model of its own stands in the same table as the others."""
        usual = self.config(model, self.base, {}).model
        return Point(variant, config, origin, base, beside=None if config.model == usual else usual)

    def _usual_for_this_study(self, config: TrainingConfig) -> dict[str, object]:
        usual: dict[str, object] = {}
        if self.options.metric == WORST_GROUP_ACCURACY.name and config.epochs > 1:
            # As in the papers on group robustness.
            usual["report_epoch"] = "best"
        least = self.profile.fit_length_from
        is_open = "max_length" not in config.model_fields_set and config.max_length == USUAL_LENGTH
        if least and is_open and self._inputs:
            usual["max_length"] = self._inputs.fitted_length(config.model, least)
        has_our_head = self.system.classifier == CLASSIFY.classifier
        if has_our_head and self._inputs and self._inputs.has_another_stock_head(config.model):
            usual["stock_head"] = True
        if self._inputs:
            data, layout = self._inputs.data, self.system.layout
            layout = layout.shaped(data.shape) if data.shape else layout
            usual |= method_of(config).fitted_to(training_data(config, layout, data))
        return usual

    def _variants(self) -> dict[str, Settings]:
        added = {name: self.system.variants[name] for name in self.options.add}
        if added and self.kind != "ablate" and not self.options.variants:
            return added
        return self._named_variants() | added

    def _check_added(self) -> None:
        for name in self.options.add if self.kind != "ablate" else ():
            config = self.config(self.models[0], name, {})
            if self.field in config.inert_fields() or not (self.field or method_of(config).takes_steps):
                what = f"no setting {self.field} to sweep" if self.field else "no ranges to search"
                raise InputError(
                    f"{name} has {what}. Add it to an ablation, where --tune takes its settings."
                )

    def _named_variants(self) -> dict[str, Settings]:
        options, system = self.options, self.system
        standard = {*GROUPS, *(name for members in GROUPS.values() for name in members)}
        # A study file may be older than the baselines, and have a variant of its own by such a name.
        if taken := set(options.own_variants) & {*system.all_variants(), *system.groups} - standard:
            raise InputError(f"The name {taken.pop()!r} is taken by the system. Give your variant another.")
        if self.kind != "ablate" and not options.variants:
            return {"": {}}
        if not options.factorial:
            return system.choose_variants(options.variants, options.own_variants)
        for name in options.factorial:
            if name not in system.toggles:
                raise unknown("toggle", name, system.toggles)
        if 2 ** len(options.factorial) > MAX_RUNS:
            raise InputError(
                f"A factorial over {len(options.factorial)} toggles is past the limit of {MAX_RUNS:,} runs."
            )
        cells: dict[str, Settings] = {}
        for switches in product((False, True), repeat=len(options.factorial)):
            off = {
                name: system.toggles[name]
                for name, is_off in zip(options.factorial, switches, strict=True)
                if is_off
            }
            if off and not self.allows(self.models[0], "", off):
                self.skipped.append(self._toggles_name(set(off)))
            else:
                cells[self._toggles_name(set(off))] = off
                self.cells[self._toggles_name(set(off))] = {
                    name: name not in off for name in options.factorial
                }
        named = options.variants or tuple(options.own_variants)
        return cells | (system.choose_variants(named, options.own_variants) if named else {})

    def _toggles_name(self, off: set[str]) -> str:
        settings = {name: value for name, value in self.system.toggles.items() if name in off}
        known = (name for name, variant in self.system.all_variants().items() if variant == settings)
        return next(known, "+".join(f"no_{name}" for name in settings) or "full")

    def _values(self) -> tuple[Any, ...]:
        field = str(self.field)
        if field not in self.system.config.model_fields:
            raise unknown("field", field, self.system.config.model_fields)
        if field == "model":
            raise InputError("To compare models, repeat --model.")
        if field in self.options.set:
            raise InputError(f"{field} is swept, so --set cannot fix it. Use --values.")
        values = self.options.values or self.system.sweep_values.get(field)
        if not values:
            raise InputError(f"Give the values of {field} to sweep, such as --values 1,2,4.")
        return values
