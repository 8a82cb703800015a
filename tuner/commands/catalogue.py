"""The commands, and the options of those that are no study. It imports no handler, so help is quick."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field

from tuner.spec.audit_options import AuditOptions
from tuner.spec.flags import Flag, Options
from tuner.spec.judge_options import JudgeOptions
from tuner.spec.options import (
    DEFAULT_ROOT,
    JSON,
    ByOrder,
    Columns,
    Encoding,
    Groups,
    Labels,
    Names,
    Out,
    Positive,
    StudyOptions,
    column_flag,
)

AsJson = Annotated[bool, JSON]
Studies = Annotated[
    tuple[str, ...], Flag("default: every study", "[STUDY]...", positional=True, repeated=True)
]


class StoreOptions(Options):
    out: Out = DEFAULT_ROOT


class StatusOptions(StoreOptions):
    names: Studies = ()
    as_json: AsJson = False


class ReportOptions(StatusOptions):
    reference: Annotated[
        str | None, Flag("what verdicts compare against (default: the study's)", "VARIANT")
    ] = None
    output: Annotated[Path | None, Flag("a folder for the reports (default: OUT/reports)", "DIR")] = None
    metrics: Annotated[
        Names,
        Flag("those of the main table (default: the primary one, accuracy and any content effect)", "A,B"),
    ] = ()
    print_as: Annotated[
        dict[str, str],
        Flag("the text for a variant, a set, the model or the data", "NAME=TEXT", repeated=True),
    ] = {}


class CompareOptions(StoreOptions):
    sides: Annotated[
        tuple[str, ...],
        Flag(
            "against the first; a study alone stands for its reference",
            "STUDY[:VARIANT]...",
            positional=True,
            repeated=True,
        ),
    ]
    margin: Annotated[
        float | None, Field(gt=0), Flag("a difference within this many points is equivalent", "M")
    ] = None
    as_json: AsJson = False


class PruneOptions(StoreOptions):
    models: Annotated[
        tuple[str, ...],
        Flag(
            "models to delete too: a STUDY[:VARIANT], a run's key or a model's folder",
            "[MODEL]...",
            positional=True,
            repeated=True,
        ),
    ] = ()
    dry_run: Annotated[bool, Flag("list them, and delete nothing")] = False
    as_json: AsJson = False


class MergeOptions(StoreOptions):
    store: Annotated[Path, Flag("another store, which is only read", "STORE", positional=True)]
    as_json: AsJson = False


class ExportOptions(StoreOptions):
    model: Annotated[
        Path, Flag("a kept model's folder, or a STUDY[:VARIANT] for its best", "MODEL", positional=True)
    ]
    folder: Annotated[Path, Flag("a new folder", "FOLDER", positional=True)]


class UiOptions(StoreOptions):
    names: Studies = ()
    port: Annotated[int, Flag("default: 5000", "N")] = 5000


class PredictOptions(StoreOptions):
    model: Annotated[
        Path, Flag("a kept model's folder, or a STUDY[:VARIANT] for its best", "MODEL", positional=True)
    ]
    file: Annotated[Path, Flag("rows, with or without gold labels", "FILE", positional=True)]
    output: Annotated[Path, Flag("where to write the predictions: .csv, .json or .jsonl", "FILE")]
    details: Annotated[Path | None, Flag("also write probabilities and readings, as JSON Lines", "FILE")] = (
        None
    )
    column: Annotated[
        Columns, Flag("your header for text, text_pair, label or id", "NAME=HEADER", repeated=True)
    ] = {}
    label: Labels = {}
    encoding: Encoding = "utf-8"


class ScoreOptions(Options):
    gold: Annotated[Path, Flag("rows with their gold labels", "GOLD", positional=True)]
    predictions: Annotated[
        Path, Flag("ids or texts, with their predicted labels", "PREDICTIONS", positional=True)
    ]
    system: Annotated[str | None, Flag("default: the built-in system whose columns GOLD has", "NAME")] = None
    column: Annotated[Columns, column_flag("gold or predictions")] = {}
    label: Labels = {}
    encoding: Encoding = "utf-8"
    group: Groups = {}
    positive: Positive = None
    by_order: ByOrder = False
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
    task: str
    purpose: str
    # What follows the command's name.
    example: str


FIND, TRAIN, READ, USE, UPKEEP = (
    "Find shortcuts",
    "Train and compare",
    "Read the results",
    "Use a model",
    "Look after the machine and the store",
)
COMMANDS = {
    "audit": Command(
        "audit:run",
        AuditOptions,
        FIND,
        "find what gives the label away, and who relies on it",
        "--data reviews.csv",
    ),
    "ablate": Command(
        "study:ablate",
        StudyOptions,
        TRAIN,
        "train variants over several seeds, and give verdicts",
        "--system classify --data reviews.csv --variants erm,jtt",
    ),
    "sweep": Command(
        "study:sweep",
        StudyOptions,
        TRAIN,
        "do the same for the values of one setting",
        "--field learning_rate --values 1e-4,3e-4",
    ),
    "search": Command("study:search", StudyOptions, TRAIN, "let Optuna search the settings", "--trials 10"),
    "judge": Command(
        "judge:run",
        JudgeOptions,
        TRAIN,
        "give verdicts on files of predictions from anywhere",
        "test.csv base=out/base mine=out/mine",
    ),
    "augment": Command(
        "augment:run",
        StudyOptions,
        TRAIN,
        "print the rows that one variant trains on, as JSON Lines",
        "--variants full",
    ),
    "report": Command(
        "stored:report",
        ReportOptions,
        READ,
        "write an HTML page, LaTeX tables and figures",
        "reviews --metrics accuracy,macro_f1",
    ),
    "ui": Command("tracking:ui", UiOptions, READ, "serve the MLflow UI on this machine", "reviews"),
    "status": Command(
        "stored:status",
        StatusOptions,
        READ,
        "list studies, with their runs done, failed and missing",
        "reviews",
    ),
    "compare": Command(
        "compare:run",
        CompareOptions,
        READ,
        "give verdicts across studies, on the rows that they share",
        "tiny:erm large:erm",
    ),
    "predict": Command(
        "predict:run",
        PredictOptions,
        USE,
        "label a file with a study's model",
        "reviews new.csv --output labels.csv",
    ),
    "score": Command("score:run", ScoreOptions, USE, "score one file of predictions", "test.csv labels.csv"),
    "export": Command(
        "export:run",
        ExportOptions,
        USE,
        "write a study's model for Transformers' pipeline",
        "reviews my-classifier",
    ),
    "check": Command(
        "check:run",
        CheckOptions,
        UPKEEP,
        "try this machine's GPU, with no Ray and no network",
        "--model FacebookAI/roberta-base",
    ),
    "prune": Command(
        "upkeep:prune",
        PruneOptions,
        UPKEEP,
        "free disk: caches, set-aside runs and the models you name",
        "reviews --dry-run",
    ),
    "merge": Command(
        "upkeep:merge",
        MergeOptions,
        UPKEEP,
        "bring another store's runs and studies into this one",
        "other/runs",
    ),
    "sync": Command(
        "tracking:sync", StoreOptions, UPKEEP, "bring MLflow up to date from the store", "--out runs"
    ),
}
