"""The list of systems, and the loading of a user's own."""

import importlib
import sys
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

import analysis
import search_spaces
import trainables
from search_spaces.errors import InputError, unknown
from search_spaces.system import System
from trainables.files import digest, file_digest

BUILT_IN = {"mlaci": "search_spaces.mlaci:SYSTEM", "acda": "search_spaces.acda:SYSTEM"}
TRIAL_PACKAGES = [Path(package.__path__[0]) for package in (analysis, search_spaces, trainables)]


@dataclass(frozen=True)
class LoadedSystem:
    system: System
    # As "module:attribute".
    reference: str
    # A user's module or package, which trials need too.
    own_code: Path | None
    own_code_digest: str | None

    @property
    def code_paths(self) -> list[Path]:
        return [*TRIAL_PACKAGES, *filter(None, [self.own_code])]

    @cached_property
    def code_digest(self) -> str:
        """Names cached work, so that no edit or upgrade meets a stale cache. Run keys do not use it."""
        return digest([self.own_code_digest, *map(_source_digest, TRIAL_PACKAGES)])


def load_system(name: str) -> LoadedSystem:
    reference = BUILT_IN.get(name, name)
    module_name, _, attribute = reference.partition(":")
    if not attribute:
        raise unknown("system", name, [*BUILT_IN, "module:attribute"])
    built_in = reference in BUILT_IN.values()
    if not built_in and str(Path.cwd()) not in sys.path:
        # A console script, unlike `python`, does not look in the current folder.
        sys.path.append(str(Path.cwd()))
    try:
        system = getattr(importlib.import_module(module_name), attribute)
    except Exception as error:  # It is the user's code, and may raise anything.
        raise InputError(f"The system {name!r} cannot be loaded: {type(error).__name__}: {error}") from None
    if not isinstance(system, System):
        raise InputError(f"{name} is a {type(system).__name__}, not a search_spaces.System.")
    if built_in:
        return LoadedSystem(system, reference, None, None)
    top = sys.modules[module_name.partition(".")[0]]
    if not hasattr(top, "__path__") and not getattr(top, "__file__", None):
        raise InputError(f"The system {name!r} must live in a file, so that trials can import it.")
    code = Path(top.__path__[0] if hasattr(top, "__path__") else str(top.__file__)).resolve()
    edited = _source_digest(code)
    if edited != _digest_at_import(code):
        raise InputError(f"{code} has changed since it was imported. Restart Python.")
    return LoadedSystem(system, reference, code, edited)


def _source_digest(code: Path) -> str:
    return digest([file_digest(file) for file in (sorted(code.rglob("*.py")) if code.is_dir() else [code])])


_digest_at_import = cache(_source_digest)
