"""A user's modules: what their code means, and importing them anew for each run."""

import ast
import pkgutil
import re
import sys
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from search_spaces.added import Addition
from trainables.files import digest

DOCUMENTED = (ast.Module, ast.ClassDef, ast.FunctionDef, ast.AsyncFunctionDef)
# Even from a checkout, these are never hashed or imported twice.
OURS_AND_OUR_LIBRARIES = """__main__ analysis search_spaces trainables tuner accelerate datasets
huggingface_hub numpy pandas peft ray scipy sklearn tokenizers torch transformers""".split()


@contextmanager
def imported_afresh(added: Addition) -> Iterator[Callable[..., Any]]:
    """Runs share a process, so a model at the top of a file would know the rows that the next run judges."""

    def set_aside(tops: Container[str]) -> dict[str, Any]:
        own = [name for name in list(sys.modules) if name.partition(".")[0] in tops]
        return {name: sys.modules.pop(name) for name in own}

    earlier, before = set_aside(added.modules), set(sys.modules)
    try:
        if any(meaning_digest([place_of(name)]) != code for name, code in added.modules.items()):
            raise RuntimeError(f"The code of {added.what} has changed since the study began. Run it again.")
        yield pkgutil.resolve_name(added.what)
    finally:
        # Planning cannot find what is imported from a path that is only made as the function runs.
        new = [name for name in sys.modules.keys() - before if "." not in name]
        set_aside({*added.modules, *filter(is_the_users, new)})
        sys.modules.update(earlier)


def is_the_users(module: str) -> bool:
    """Whether a top-level module is source of theirs, and no library's."""
    if module in OURS_AND_OUR_LIBRARIES or not (place := place_of(module)).is_absolute():
        return False
    is_installed = module in sys.stdlib_module_names or {"site-packages", "dist-packages"} & set(place.parts)
    return not is_installed and (place.is_dir() or place.suffix == ".py")


def modules_of(reference: str, code: Iterable[Path]) -> dict[str, str]:
    """For `Addition.modules`. A file beside the user's that an installed module hides is none of them."""
    names = [part.stem for part in code if place_of(part.stem).resolve() == part.resolve()]
    return {name: meaning_digest([place_of(name)]) for name in [re.split("[.:]", reference)[0], *names]}


def meaning_digest(code: Iterable[Path]) -> str:
    """Of what the code does. Comments, docstrings and layout are no part of that."""
    return digest([_without_remarks(file) for part in code for file in files_of(part, "*.py")])


def files_of(code: Path, pattern: str) -> list[Path]:
    return sorted(code.rglob(pattern)) if code.is_dir() else [code]


def place_of(module: str) -> Path:
    """Its file or folder. Where it has none, the path is a relative one."""
    try:
        spec = find_spec(module)
    except ValueError:
        spec = None
    return Path(next(iter(spec.submodule_search_locations or [str(spec.origin)])) if spec else module)


def _without_remarks(source: Path) -> str:
    written = source.read_bytes()
    tree = ast.parse(written)
    # Code that reads a docstring may depend on it.
    if b"__doc__" not in written and b"getdoc" not in written:
        for node in ast.walk(tree):
            if isinstance(node, DOCUMENTED) and ast.get_docstring(node) is not None:
                del node.body[0]
    return ast.unparse(tree)
