"""How one question differs from another, in the options that make it another study."""

from collections.abc import Iterator

from analysis.study.names import short
from tuner.spec.options import StudyOptions

FIXED = (
    "system",
    "profile",
    "folds",
    "fold_by",
    "metric",
    "field",
    "factorial",
    "fields",
    "objective",
    "group",
    "positive",
)


def differences(before: StudyOptions, now: StudyOptions) -> Iterator[str]:
    for name in FIXED:
        if (was := getattr(before, name)) != (value := getattr(now, name)):
            yield f"--{name.replace('_', '-')} was {as_typed(was)} and is {as_typed(value)}"


def as_typed(value: object) -> str:
    if isinstance(value, dict):
        value = [f"{name}={entry}" for name, entry in value.items()]
    parts = value if isinstance(value, list | tuple) else [] if value is None else [value]
    return ",".join(part if isinstance(part, str) else short(part) for part in parts) or "not given"
