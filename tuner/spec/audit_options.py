"""What a user can ask of `audit`."""

from pathlib import Path
from typing import Annotated

from pydantic import Field

from tuner.spec.flags import Flag, Options
from tuner.spec.options import DEFAULT_ROOT, JSON, Columns, Encoding, Groups, Labels, Out, SetName


class AuditOptions(Options):
    study: Annotated[
        str | None,
        Flag(
            "a stored study: its data is audited, and how much its models rely on it",
            "[STUDY]",
            positional=True,
        ),
    ] = None
    data: Annotated[
        str | None, Field(min_length=1), Flag("a file, a folder or a name, as ablate takes it")
    ] = None
    system: Annotated[str, Flag("whose columns the rows have (default: classify)", "NAME")] = "classify"
    eval: Annotated[
        dict[SetName, Path], Flag("a further set to look for copies in", "NAME=FILE", repeated=True)
    ] = {}
    test: Annotated[bool, Flag("read the test split as ablate --test does")] = False
    column: Columns = {}
    label: Labels = {}
    encoding: Encoding = "utf-8"
    group: Groups = {}
    fold_by: Annotated[
        tuple[str, ...],
        Flag("rows with one value in this column belong together", "[SET:]COLUMN", repeated=True),
    ] = ()
    output: Annotated[Path | None, Flag("a folder for the page (default: under OUT/reports)", "DIR")] = None
    out: Out = DEFAULT_ROOT
    as_json: Annotated[bool, JSON] = False
