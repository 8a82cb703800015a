"""The commands, and the options of those that are no study. It imports no handler, so help is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from tuner.planning.flags import Flag, Options
from tuner.planning.options import DEFAULT_ROOT, JSON, Columns, Labels, Out, StudyOptions

AsJson = Annotated[bool, JSON]


class StoreOptions(Options):
    out: Out = DEFAULT_ROOT


class StatusOptions(StoreOptions):
    as_json: AsJson = False


class ReportOptions(StatusOptions):
    names: Annotated[
        tuple[str, ...], Flag("default: every study", "[STUDY]...", positional=True, repeated=True)
    ] = ()
    reference: Annotated[
        str | None, Flag("what verdicts compare against (default: the study's)", "VARIANT")
    ] = None
    output: Annotated[Path | None, Flag("a folder for the reports (default: OUT/reports)", "DIR")] = None


class UiOptions(StoreOptions):
    port: Annotated[int, Flag("default: 5000", "N")] = 5000


class PredictOptions(Options):
    model: Annotated[Path, Flag("a kept model's folder", "MODEL", positional=True)]
    file: Annotated[Path, Flag("rows, with or without gold labels", "FILE", positional=True)]
    output: Annotated[Path, Flag("where to write the predictions", "FILE")]
    details: Annotated[Path | None, Flag("also write probabilities and readings, as JSON Lines", "FILE")] = (
        None
    )
    column: Columns = {}
    label: Labels = {}


class ScoreOptions(Options):
    gold: Annotated[Path, Flag("rows with their gold labels", "GOLD", positional=True)]
    predictions: Annotated[Path, Flag("ids with their predicted labels", "PREDICTIONS", positional=True)]
    system: Annotated[str | None, Flag("default: the built-in system whose columns GOLD has", "NAME")] = None
    column: Columns = {}
    label: Labels = {}
    as_json: AsJson = False


class CheckOptions(Options):
    device: Annotated[Literal["cuda", "cpu"], Flag("default: cuda", "cuda|cpu")] = "cuda"
    system: Annotated[str | None, Flag("default: every built-in system", "NAME")] = None
    model: Annotated[tuple[str, ...], Flag("default: small random models", "NAME", repeated=True)] = ()
    as_json: AsJson = False


@dataclass(frozen=True)
class Command:
    # As "module:function", in this package.
    handler: str
    options: type[Options]
    purpose: str


COMMANDS = {
    "ablate": Command("study:ablate", StudyOptions, "train variants × seeds"),
    "sweep": Command("study:sweep", StudyOptions, "train one field's values × seeds"),
    "search": Command("study:search", StudyOptions, "let Optuna search the system's ranges"),
    "status": Command(
        "stored:status", StatusOptions, "list studies, with their runs done, failed and missing"
    ),
    "report": Command(
        "stored:report", ReportOptions, "write tables, figures and an HTML page under OUT/reports"
    ),
    "ui": Command("tracking:ui", UiOptions, "open the MLflow UI on this store, on loopback"),
    "sync": Command("tracking:sync", StoreOptions, "rebuild the MLflow mirror from the store"),
    "predict": Command("predict:run", PredictOptions, "label a file with a kept model"),
    "score": Command("score:run", ScoreOptions, "score predictions as the task's scorer does"),
    "check": Command("check:run", CheckOptions, "try this machine's GPU, with no Ray and no network"),
    "augment": Command(
        "augment:run", StudyOptions, "print the rows that one variant trains on, as JSON Lines"
    ),
}
