"""Finds and fingerprints the source that a user's system is made of."""

import ast
import site
from collections.abc import Container, Iterable
from importlib.util import find_spec
from pathlib import Path

from trainables.files import digest, file_digest
from trainables.methods.added.own_modules import files_of, is_the_users, place_of
from tuner.shadowing import PACKAGES


def with_neighbours(module: Path, also: Iterable[str]) -> list[Path]:
    """A module or package, and the others of the user's own that it imports, directly or not."""
    if str(module.parent) in [*site.getsitepackages(), site.getusersitepackages()]:
        return [module]
    found: list[Path] = []
    names = [module.stem, *also]
    while names:
        name = names.pop().partition(".")[0]
        package, file = module.parent / name, module.parent / f"{name}.py"
        code = package if package == module or _is_a_package(package) else file
        if not code.exists() and is_the_users(name):
            code = place_of(name).resolve()
        if name not in PACKAGES and code.exists() and code not in found:
            found.append(code)
            names += [imported for source in files_of(code, "*.py") for imported in _imports(source)]
    return sorted(found, key=lambda code: code.name)


def bytes_digest(code: Iterable[Path], patterns: tuple[str, ...]) -> str:
    return digest(
        [file_digest(file) for part in code for pattern in patterns for file in files_of(part, pattern)]
    )


def uses_attribute(code: Iterable[Path], names: Container[str]) -> bool:
    trees = (ast.parse(file.read_bytes()) for part in code for file in files_of(part, "*.py"))
    return any(
        isinstance(node, ast.Attribute) and node.attr in names for tree in trees for node in ast.walk(tree)
    )


def _is_a_package(folder: Path) -> bool:
    """A folder with no __init__.py is one too, unless an installed package has its name."""
    if not folder.is_dir() or (folder / "__init__.py").exists():
        return folder.is_dir()
    spec = find_spec(folder.name)
    return spec is not None and folder in [
        Path(place).resolve() for place in spec.submodule_search_locations or ()
    ]


def _imports(source: Path) -> list[str]:
    nodes = list(ast.walk(ast.parse(source.read_bytes())))
    plain = [alias.name for node in nodes if isinstance(node, ast.Import) for alias in node.names]
    return plain + [node.module for node in nodes if isinstance(node, ast.ImportFrom) and node.module]
