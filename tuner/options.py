"""What a user can ask of a study, from the command line, a TOML file or Python."""

import shlex
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, StringConstraints, field_validator

from search_spaces.errors import InputError
from search_spaces.system import SEEDS, KeepModels
from search_spaces.validation import validated
from tuner.store import DEFAULT_ROOT

Kind = Literal["ablate", "sweep", "search"]
KINDS = get_args(Kind)
SetName = Annotated[str, StringConstraints(pattern=r"^\w[\w.-]{0,63}$")]

ONLY_FOR: dict[str, tuple[Kind, ...]] = {
    "field": ("sweep",),
    "values": ("sweep",),
    "trials": ("search",),
    "fields": ("search",),
    "extra_trials": ("ablate", "sweep"),
    "factorial": ("ablate",),
}
REPEATED = ("model", "eval", "set", "column")


class StudyOptions(BaseModel):
    """Each field is the option of the same name."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    system: str = "mlaci"
    profile: str = "laptop"
    data: str | None = Field(None, min_length=1)
    eval: dict[SetName, Path] = {}
    test: bool = False
    column: dict[str, str] = {}
    model: tuple[str, ...] = ()
    variants: tuple[str, ...] = ()
    own_variants: dict[str, dict[str, Any]] = {}
    factorial: tuple[str, ...] = ()
    seeds: tuple[Annotated[int, Field(ge=0, lt=2**32)], ...] = Field(SEEDS, min_length=1)
    set: dict[str, Any] = {}
    reference: str | None = None
    field: str | None = None
    values: tuple[Any, ...] = ()
    extra_trials: int = Field(0, ge=0)
    trials: int = Field(20, ge=1)
    fields: tuple[str, ...] = ()
    objective: str | None = None
    keep_models: KeepModels | None = None
    out: Path = DEFAULT_ROOT
    address: str | None = None
    storage: str | None = None
    cpus_per_trial: int = Field(1, ge=1)
    gpus_per_trial: float | None = Field(None, ge=0)
    max_concurrent: int | None = Field(None, ge=1)
    dry_run: bool = False

    @field_validator("variants", "factorial", "seeds", "values", "fields", mode="before")
    @classmethod
    def _comma_separated(cls, value: Any) -> Any:
        return [part.strip() for part in value.split(",")] if isinstance(value, str) else value

    @field_validator("model", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        return [str(name) for name in (value if isinstance(value, list | tuple) else [value])]

    @field_validator("data", "storage", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @field_validator("model", "variants", "factorial", "seeds", "fields")
    @classmethod
    def _no_repeats(cls, value: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(frozenset(value)) < len(value):
            raise ValueError("an entry is repeated")
        return value

    @field_validator("gpus_per_trial")
    @classmethod
    def _whole_above_one(cls, value: float | None) -> float | None:
        if value and not 0.001 <= value <= 1:
            raise ValueError("a run trains on one GPU or on a share of one, so give 0, or 0.001 to 1")
        return value

    def command(self, kind: Kind, study_file: Path | None) -> str:
        """The shell command that asks for the same study."""
        words = ["debias-tune", kind, *(["--study", str(study_file)] if study_file else [])]
        for name, value in self.model_dump(
            mode="json", exclude_unset=True, exclude={"dry_run", "own_variants"}
        ).items():
            flag = f"--{name.replace('_', '-')}"
            parts = [f"{key}={entry}" for key, entry in value.items()] if isinstance(value, dict) else value
            if name in REPEATED:
                words += [word for part in parts for word in (flag, part)]
            elif value is True:
                words.append(flag)
            elif value not in (None, [], "") and value is not False:
                words += [flag, ",".join(map(str, value)) if isinstance(value, list) else str(value)]
        return shlex.join(words)


def build_options(kind: Kind, given: Mapping[str, Any], study_file: Path | None = None) -> StudyOptions:
    """`given` overrides the file; tables such as `set` are merged entry by entry."""
    # One file may serve several commands, so it may hold the others' keys.
    filed = _read_study_file(study_file) if study_file else {}
    values = {name: value for name, value in filed.items() if kind in ONLY_FOR.get(name, (kind,))}
    for name, value in given.items():
        if kind not in ONLY_FOR.get(name, (kind,)):
            raise InputError(f"The option {name} is for {' and '.join(ONLY_FOR[name])}, not for {kind}.")
        values[name] = values[name] | value if isinstance(value, dict) and name in values else value
    return validated(StudyOptions, values, "option")


def _read_study_file(path: Path) -> dict[str, Any]:
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise InputError(f"{path} is not UTF-8. Save it as UTF-8.") from None
    except (OSError, tomllib.TOMLDecodeError) as error:
        raise InputError(f"The study file {path} cannot be read: {error}") from None
    try:
        options = validated(
            StudyOptions, {key.replace("-", "_"): value for key, value in written.items()}, "key"
        )
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    values = options.model_dump(exclude_unset=True)

    def beside_file(name: Any) -> Any:
        """A study in git names its files from its own folder. Any other name is left as it is."""
        return str(path.parent / name) if (path.parent / name).exists() else name

    if options.data:
        values["data"] = beside_file(options.data)
    return values | {
        "model": [beside_file(name) for name in options.model],
        "eval": {name: path.parent / file for name, file in options.eval.items()},
    }
