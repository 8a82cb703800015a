"""Refuses a study that would pass over what a system's author wrote."""

from collections.abc import Sequence

from search_spaces import InputError, System
from search_spaces.config import redeclared_fields
from trainables.methods.method import method_of
from trainables.recipe import Recipe
from tuner.planning.own_code import uses_attribute
from tuner.planning.runs import Point
from tuner.planning.systems import LoadedSystem

# A baseline takes none of these from the system.
OF_A_RECIPE, OF_A_CLASSIFIER = ("augment", "training_rows", "batches"), ("loss", "diagnose")


def check_redeclared(loaded: LoadedSystem) -> None:
    for name in redeclared_fields(loaded.system.config) & {"lora_rank", "freeze_encoder"}:
        if not uses_attribute(loaded.own_code, (name,)):
            raise InputError(
                f"The config of {loaded.system.name} declares {name}, which makes it the system's own field, "
                "and its code never reads it. For the one that every system has, set it in a profile instead."
            )


def check_overrides(system: System, points: Sequence[Point], variants_were_named: bool) -> None:
    """For a system whose usual config is a baseline, as `classify`'s is."""
    from trainables.classifier import Classifier

    def trains_its_own_way(settings: object) -> bool:
        return isinstance(settings, dict) and settings.get("method", "") is None

    for point in (point for point in points if method_of(point.config).reads_features):
        if system.classifier_class().for_config(point.config).forward is Classifier.forward:
            raise InputError(
                f"{point.variant} reads the encoder's features, so the classifier's `forward` must give "
                'them, as in Output(logits, {"features": features}).'
            )
    if (
        system.config.model_fields.get("method") is None
        or system.config.model_fields["method"].default is None
    ):
        return
    has_such_a_variant = any(map(trains_its_own_way, system.all_variants().values()))
    if not all(method_of(point.config).name for point in points) or (
        has_such_a_variant and variants_were_named
    ):
        return
    for point in points:
        for kind, base, names in (
            (system.recipe_class().for_config(point.config), Recipe, OF_A_RECIPE),
            (system.classifier_class().for_config(point.config), Classifier, OF_A_CLASSIFIER),
        ):
            for name in (name for name in names if getattr(kind, name) is not getattr(base, name)):
                raise InputError(
                    f"No run of this study would use {kind.__name__}.{name}, because each has a standard "
                    f"method, such as {getattr(point.config, 'method', '')}. "
                    'Give your own variant the setting "method": None, as in variants={**SYSTEM.variants, '
                    '"mine": {"method": None}}, and name it in --variants.'
                )
