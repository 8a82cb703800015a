"""A researcher's own analysis.py has the name of one of our packages, and Python may find it first."""

import sys
from importlib import machinery, util
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
# In the order that they can be imported.
PACKAGES = ("analysis", "search_spaces", "trainables", "tuner")


def prefer_our_packages() -> None:
    """For the command, whose process is ours alone."""
    for name in _hidden():
        spec = machinery.PathFinder.find_spec(name, [str(ROOT)])
        if spec and spec.loader and name not in sys.modules:
            sys.modules[name] = module = util.module_from_spec(spec)
            spec.loader.exec_module(module)


def refuse_hidden_packages() -> None:
    """For a notebook or a script, where taking the name would break the user's own imports."""
    for name, origin in _hidden().items():
        raise ImportError(
            f"{origin} hides debias-tune's package {name!r}. Rename it, or start Python in another folder. "
            "The debias-tune command works beside it."
        )


def namesakes_in(folder: Path) -> list[Path]:
    """Modules and packages in a folder that are named like ours, and are not ours."""
    found = [folder / file for name in PACKAGES for file in (f"{name}.py", f"{name}/__init__.py")]
    return [file for file in found if file.exists()] if folder.resolve() != ROOT else []


def _hidden() -> dict[str, str]:
    """By name, what is found in place of each. A plain folder of that name has no origin."""
    specs = {name: util.find_spec(name) for name in PACKAGES}
    return {
        name: spec.origin or str(next(iter(spec.submodule_search_locations or [name])))
        for name, spec in specs.items()
        if spec and not (spec.origin and Path(spec.origin).resolve() == ROOT / name / "__init__.py")
    }
