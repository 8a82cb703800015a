"""Makes each `--add NAME=KIND:WHAT` a variant of the system, and its settings fields."""

from collections.abc import Container
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from analysis.study.names import HELD_OUT, VALIDATION
from search_spaces import InputError, System
from search_spaces.added import KINDS, Addition, with_additions
from search_spaces.baselines import BaselineConfig
from search_spaces.errors import unknown
from search_spaces.layout import GROUP
from trainables.data.formats.folders import SPLIT_NAMES
from trainables.data.hints import SPLIT
from trainables.data.request import TEST
from trainables.files import digest, file_digest
from trainables.methods.added.own_modules import modules_of
from tuner.planning.own_functions import TYPES, own_function
from tuner.planning.prediction_patterns import files_by_run, refuse_shared_files
from tuner.planning.systems import LoadedSystem, load_system
from tuner.spec.options import StudyOptions

# They say which row a run is, so no function has them as settings.
RESERVED = ("model", "method", "added")


@dataclass(frozen=True)
class _Variant:
    addition: Addition
    # Its settings, with their defaults.
    defaults: dict[str, Any] = field(default_factory=dict)
    code: list[Path] = field(default_factory=list)


def system_of(options: StudyOptions) -> LoadedSystem:
    loaded = load_system(options.system)
    for name in set(options.fixed) - set(options.add):
        raise unknown("name from --add in --fixed", name, options.add)
    if not options.add:
        return loaded
    system, added = loaded.system, dict[str, _Variant]()
    for name, typed in options.add.items():
        try:
            _check_name(name, system, options)
            added[name] = _variant(name, typed, system, options)
        except InputError as error:
            raise InputError(f"--add {name}: {error}") from None
    types: dict[str, Any] = {}
    for variant in added.values():
        for name, default in variant.defaults.items():
            kind = str if variant.addition.kind == "prompt" else TYPES[type(default)]
            if types.get(name, kind) != kind and name in (*options.set, *options.tune, options.field):
                raise InputError(
                    f"The setting {name} has defaults of different types in the added variants, so a value "
                    "would mean something else to each. Rename one."
                )
            types[name] = types.get(name, kind) | kind
    variants = {name: _settings(variant, system) for name, variant in added.items()}
    extended = replace(
        system,
        config=with_additions(system.config, types),
        variants=system.all_variants() | variants,
        groups={"default": tuple(system.all_variants()), **system.groups},
    )
    refuse_shared_files(
        {name: [file for run in each.addition.files for file in run.values()] for name, each in added.items()}
    )
    code = [path for variant in added.values() for path in variant.code]
    return replace(loaded, system=extended, added_code=list(dict.fromkeys(code)))


def hints_for(name: str, hints: dict[str, str]) -> dict[str, str]:
    """Of `--column` or `--label`, those for one added variant."""
    return {key.removeprefix(f"{name}:"): hint for key, hint in hints.items() if key.startswith(f"{name}:")}


def hints_for_the_data(added: Container[str], hints: dict[str, str]) -> dict[str, str]:
    return {key: hint for key, hint in hints.items() if key.partition(":")[0] not in added or ":" not in key}


def _check_name(name: str, system: System, options: StudyOptions) -> None:
    variants = (*system.all_variants(), *system.groups, *options.own_variants, "default")
    if name in (*variants, *SPLIT_NAMES.values(), HELD_OUT, SPLIT, *options.eval):
        raise InputError("a variant or a set has that name. Give another.")
    if "added" in system.config.model_fields:
        raise InputError(f"it needs the field `added`, which {system.name} has taken.")


def _variant(name: str, typed: str, system: System, options: StudyOptions) -> _Variant:
    kind, _, what = typed.partition(":")
    if kind not in KINDS or not what:
        raise InputError(f"expected KIND:WHAT, where KIND is one of {', '.join(KINDS)}; found {typed!r}.")
    columns, labels = hints_for(name, options.column), hints_for(name, options.label)
    if (columns and kind != "predictions") or (labels and kind in ("loss", "function")):
        raise InputError(f"a {kind} reads no file, so {'--column' if columns else '--label'} cannot name it.")
    addition = Addition(
        kind=kind, what=what, identity=digest(labels), is_fixed=name in options.fixed, labels=labels
    )
    if kind == "predictions":
        return _Variant(_with_files(addition, columns, options))
    if kind in ("loss", "function"):
        return _of_a_function(addition, system)
    if kind == "pretrained":
        return _Variant(addition)
    if "prompt" in system.config.model_fields:
        raise InputError(f"it needs the field `prompt`, which {system.name} has taken.")
    return _Variant(addition.model_copy(update={"settings": ("prompt",)}), {"prompt": None})


def _with_files(addition: Addition, columns: dict[str, str], options: StudyOptions) -> Addition:
    if options.folds:
        raise InputError(
            "files were not made with this study's folds, so they cannot be judged under --folds. Add their "
            "training as a function, or judge on --test or --eval without --folds."
        )
    sets = sorted([*([TEST] if options.test else []), *options.eval, VALIDATION], key=TEST.__ne__)
    files = files_by_run(addition.what, sets, addition.is_fixed)
    digests = tuple(digest({name: file_digest(Path(file)) for name, file in run.items()}) for run in files)
    shared = [hints_for_the_data(options.add, hints) for hints in (options.column, options.label)]
    identity = digest([digests, columns, addition.labels, shared, options.encoding, options.by_order])
    return addition.model_copy(update={"files": files, "file_digests": digests, "identity": identity})


def _of_a_function(addition: Addition, system: System) -> _Variant:
    is_a_loss = addition.kind == "loss"
    if is_a_loss and addition.is_fixed:
        raise InputError("fine-tuning has a seed, so a loss cannot be --fixed.")
    function = own_function(addition.kind, addition.what, [GROUP, *system.layout.attribute_names])
    # A function may share `epochs` with the study. For a loss, that would change the training around it.
    taken = (*RESERVED, *(system.config.model_fields if is_a_loss else ()))
    for name in function.settings:
        if name in taken or (hasattr(system.config, name) or name.startswith("_")):
            raise InputError(f"`{name}` cannot be the name of its setting here. Rename that argument.")
    described = {
        "what": function.reference,
        "identity": digest([function.code_digest, function.reference]),
        "modules": modules_of(function.reference, function.code),
        "settings": tuple(function.settings),
        "takes_validation": not is_a_loss and "validation" in function.arguments,
        "reads_groups": function.names_the_groups,
    }
    return _Variant(addition.model_copy(update=described), function.settings, function.code)


def _settings(variant: _Variant, system: System) -> dict[str, Any]:
    """It has none of the system's own parts, like `erm`."""
    config = system.config
    plain = {**config.plain, "method": "erm"} if issubclass(config, BaselineConfig) else system.toggles
    own_parts = (
        plain if variant.addition.kind == "loss" else {k: v for k, v in plain.items() if k != "method"}
    )
    return {**own_parts, **variant.defaults, "added": variant.addition}
