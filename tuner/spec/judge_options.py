"""What a user can ask of `judge`."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import Field

from search_spaces import InputError
from tuner.spec.flags import Flag, Options
from tuner.spec.options import (
    DEFAULT_ROOT,
    JSON,
    SET_NAME,
    VERBOSE,
    ByOrder,
    Columns,
    Encoding,
    Fixed,
    Groups,
    Labels,
    Out,
    Positive,
    StudyName,
    column_flag,
)


class JudgeOptions(Options):
    gold: Annotated[Path, Flag("rows with their gold labels", "GOLD", positional=True)]
    predictions: Annotated[
        tuple[str, ...],
        Flag(
            "each system's files or folder, with one file for each seed; the first is the reference",
            "NAME=PATTERN...",
            positional=True,
            repeated=True,
        ),
    ]
    name: Annotated[StudyName, Flag("the study's name", "NAME")] = None
    system: Annotated[str, Flag("whose columns and metrics the rows have (default: classify)", "NAME")] = (
        "classify"
    )
    column: Annotated[Columns, column_flag("test, for GOLD, or a system's NAME")] = {}
    label: Labels = {}
    encoding: Encoding = "utf-8"
    group: Groups = {}
    positive: Positive = None
    by_order: ByOrder = False
    fixed: Fixed = ()
    metric: Annotated[str, Flag("the primary metric (default: accuracy)", "NAME")] = "accuracy"
    fold_by: Annotated[
        tuple[str, ...], Flag("rows with one value in this column belong together", "COLUMN", repeated=True)
    ] = ()
    margin: Annotated[
        float | None, Field(gt=0), Flag("a difference within this many points is equivalent", "M")
    ] = None
    planned: Annotated[bool, Flag("the seeds were fixed beforehand: one look, with narrower intervals")] = (
        False
    )
    all_pairs: Annotated[bool, Flag("judge every pair of systems")] = False
    out: Out = DEFAULT_ROOT
    directory: Annotated[Path | None, Flag("run as if started in this folder", "DIR", of_the_study=False)] = (
        None
    )
    verbose: Annotated[bool, VERBOSE] = False
    as_json: Annotated[bool, JSON] = False

    @property
    def patterns(self) -> dict[str, str]:
        patterns: dict[str, str] = {}
        for typed in self.predictions:
            name, _, pattern = typed.partition("=")
            if not (re.fullmatch(SET_NAME, name) and pattern):
                raise InputError(
                    f"Expected NAME=PATTERN, such as 'mine=predictions/seed*.csv'; found {typed!r}."
                )
            if name in (*patterns, "test", "split"):
                raise InputError(
                    f"The name {name!r} is taken. Give a system's files as one pattern or one folder."
                )
            patterns[name] = pattern
        return patterns
