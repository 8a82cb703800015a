"""The list of systems, and the loading of a user's own."""

import importlib
import pkgutil
import re
import sys
from collections import Counter
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import psutil

# All three are imported before a user's folder joins the path, so that no file there can hide one.
import analysis
import search_spaces
import trainables
from analysis import metrics
from analysis.study.names import RESERVED_NAMES
from search_spaces.errors import InputError, unknown
from search_spaces.system import System
from trainables.files import digest
from trainables.methods.added.own_modules import meaning_digest
from tuner.planning.own_code import bytes_digest, uses_attribute, with_neighbours
from tuner.shadowing import PACKAGES, namesakes_in

BUILT_IN = {
    "mlaci": "search_spaces.mlaci:SYSTEM",
    "acda": "search_spaces.acda:SYSTEM",
    "classify": "search_spaces.classify:SYSTEM",
}
TRIAL_PACKAGES = [Path(package.__path__[0]) for package in (analysis, search_spaces, trainables)]
_digests_at_import: dict[Path, str] = {}


@dataclass(frozen=True)
class LoadedSystem:
    system: System
    # As "module:attribute".
    reference: str
    # A user's modules, which trials need too.
    own_code: list[Path]
    own_code_digest: str | None
    # The modules of the functions from --add.
    added_code: list[Path] = field(default_factory=list)

    @property
    def code_for_trials(self) -> list[Path]:
        return list(dict.fromkeys([*self.own_code, *self.added_code]))

    @property
    def metrics(self) -> tuple[metrics.Metric, ...]:
        return metrics.with_own(self.system.metrics)

    @property
    def own_classes(self) -> list[str] | None:
        """They tell apart two systems of one name and one source, whose keys would be the same."""
        system = self.system
        if not (self.own_code and system.hash_source):
            return None
        parts = (system.recipe, system.classifier)
        names = (
            part if isinstance(part, str) else f"{part.__module__}:{part.__qualname__}" for part in parts
        )
        # A file or a package may be renamed.
        return [re.sub(r"^\w+", "", name) for name in names]

    @cached_property
    def may_change_the_encoder(self) -> bool:
        return uses_attribute(
            self.own_code, ("backbone", "requires_grad", "requires_grad_", "modules", "named_modules")
        )

    @cached_property
    def code_digest(self) -> str:
        """Names cached work, so that no edit or upgrade meets a stale cache. Run keys do not use it."""
        return digest([self.own_code_digest, bytes_digest(TRIAL_PACKAGES, ("*.py", "*.toml"))])


def load_system(name: str) -> LoadedSystem:
    reference = BUILT_IN.get(name, name)
    module_name, _, attribute = reference.partition(":")
    if not attribute:
        raise unknown("system", name, [*BUILT_IN, "module:attribute"])
    if reference in BUILT_IN.values():
        return LoadedSystem(pkgutil.resolve_name(reference), reference, [], None)
    system = imported(reference, f"The system {name!r}")
    if not isinstance(system, System):
        raise InputError(f"{name} is a {type(system).__name__}, not a search_spaces.System.")
    _check_metrics(system)
    named = [part.partition(":")[0] for part in (system.recipe, system.classifier) if isinstance(part, str)]
    return LoadedSystem(system, reference, *source_of(module_name, named, f"The system {name!r}"))


def imported(reference: str, called: str) -> Any:
    """A user's "module:attribute". `called` is what a message calls it."""
    if str(Path.cwd()) not in sys.path:
        # A console script, unlike `python`, does not look in the current folder.
        sys.path.append(str(Path.cwd()))
    module, _, attribute = reference.partition(":")
    try:
        return getattr(_as_on_disk(module), attribute)
    except (Exception, SystemExit) as error:  # It is the user's code, and may raise anything.
        hints = [
            f" {file.name} here is named like a package of debias-tune, so a system cannot import it."
            for file in namesakes_in(Path.cwd())
            if file.stem in str(error)
        ]
        raise InputError(
            f"{called} cannot be loaded: {type(error).__name__}: {error}{''.join(hints)}"
        ) from None


def _as_on_disk(name: str) -> ModuleType:
    """A notebook may have imported a module and then edited it. A run's key has what is in the files."""
    earlier, module = set(sys.modules), importlib.import_module(name)
    code = None if name == "__main__" else _code_of(name)
    if not code or code in _digests_at_import or code.name in PACKAGES:
        return module
    tops = {part.stem for part in with_neighbours(code, [])}
    own = {each: sys.modules[each] for each in list(sys.modules) if each.partition(".")[0] in tops}
    files = [Path(file) for each in earlier & own.keys() if (file := getattr(own[each], "__file__", None))]
    if any(file.exists() and file.stat().st_mtime > psutil.Process().create_time() for file in files):
        for each in own:
            del sys.modules[each]
    return importlib.import_module(name)


def _code_of(module: str) -> Path | None:
    """The file or the folder of its top-level module."""
    top = sys.modules[module.partition(".")[0]]
    place = top.__path__[0] if hasattr(top, "__path__") else getattr(top, "__file__", None)
    return Path(place).resolve() if place else None


def source_of(module: str, also: list[str], called: str) -> tuple[list[Path], str]:
    """The code of a module that has been imported, with that beside it which it uses, and its digest."""
    if module == "__main__" or not (code := _code_of(module)):
        raise InputError(f"{called} must live in a file of its own, so that trials can import it.")
    own_code = with_neighbours(code, also)
    edited = meaning_digest(own_code)
    if edited != _digests_at_import.setdefault(code, edited):
        raise InputError(f"{code} has changed since it was imported. Restart Python.")
    return own_code, edited


def _check_metrics(system: System) -> None:
    if not all(isinstance(metric, metrics.Metric) for metric in system.metrics):
        raise InputError(f"Each of {system.name}'s metrics must be an analysis.Metric.")
    names = Counter([*RESERVED_NAMES, *(metric.name for metric in system.metrics)])
    if taken := [name for name, count in names.items() if count > 1]:
        raise InputError(f"The name {taken[0]!r} is taken. Give {system.name}'s metric another.")
