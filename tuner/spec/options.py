"""What a user can ask of a study. The command line, its help, study files and Python all come from this."""

import codecs
import json
import re
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    StringConstraints,
    field_serializer,
    field_validator,
)

from search_spaces.system import SEEDS, KeepModels
from tuner.passwords import without_passwords
from tuner.spec.flags import Flag, Options

Kind = Literal["ablate", "sweep", "search"]
KINDS = get_args(Kind)
# `augment` takes only the options that decide the training rows.
JUDGED, TRAINING = ("ablate", "sweep"), KINDS
DEFAULT_ROOT = Path("runs")
LONGEST_NAME = 100
MAX_RUNS, MOST_FOLDS, MOST_SEEDS = 100_000, 100, 1_000


def _split_at_commas(value: Any) -> Any:
    return [part.strip() for part in value.split(",")] if isinstance(value, str) else value


def _as_texts(value: Any) -> Any:
    """From Python or TOML, a label may be a number or a truth value."""
    return {str(name): str(entry) for name, entry in value.items()} if isinstance(value, dict) else value


def _known_encoding(name: str) -> str:
    try:
        "".encode(name)
    except LookupError:
        raise ValueError("it is no encoding that Python knows, such as cp1252, latin-1 or utf-16") from None
    return codecs.lookup(name).name


def _safe_as_a_folder(name: str | None) -> str | None:
    is_safe = name is None or (
        name.isprintable()
        and re.fullmatch(r'\w([^/\\:*?"<>|]*[^/\\:*?"<>|. ])?', name)
        and len(name.encode()) <= LONGEST_NAME
    )
    if not is_safe:
        raise ValueError(
            f"a name is a folder's too, so it starts with a letter or a digit, has at most {LONGEST_NAME} "
            'bytes and none of / \\ : * ? " < > |, and does not end in a full stop or a space'
        )
    return name


def column_flag(sets: str) -> Flag:
    purpose = "your header for a column, such as text, text_pair, label, group or id"
    return Flag(f"{purpose}; SET is {sets}", "[SET:]NAME=HEADER", repeated=True)


StudyName = Annotated[str | None, AfterValidator(_safe_as_a_folder)]
Names = Annotated[tuple[str, ...], BeforeValidator(_split_at_commas)]
Values = Annotated[tuple[Any, ...], BeforeValidator(_split_at_commas)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
SET_NAME = r"^\w[\w.-]{0,63}$"
SetName = Annotated[str, StringConstraints(pattern=SET_NAME)]

# Other commands have these too.
Out = Annotated[Path, Flag("the run store (default: runs)", "DIR")]
Columns = Annotated[dict[str, str], column_flag("train, validation, test or an --eval name")]
Labels = Annotated[
    dict[str, str],
    BeforeValidator(_as_texts),
    Flag("what a file's label means; - drops its rows", "[SET:]VALUE=CLASS", repeated=True),
]
Encoding = Annotated[str, AfterValidator(_known_encoding), Flag("of text files (default: utf-8)", "NAME")]
Groups = Annotated[
    dict[SetName, str],
    Flag(
        "a group, by words:A,B, words:@FILE, column:HEADER, overlap:SHARE or length:N (at least); words and "
        "lengths are of a pair's second text",
        "NAME=RULE",
        repeated=True,
    ),
]
Positive = Annotated[
    str | None,
    BeforeValidator(lambda value: value if value is None else str(value)),
    Flag("the class that fpr_gap and tpr_gap are about (default: the rarest)", "CLASS"),
]
Fixed = Annotated[
    tuple[str, ...],
    AfterValidator(lambda typed: tuple(name for names in typed for name in _split_at_commas(names))),
    Flag("this variant has no random seed, so one run of it can be judged", "NAME", repeated=True),
]
ByOrder = Annotated[bool, Flag("match predictions to rows by their order, for files that share no texts")]
JSON = Flag("print one JSON document on standard output", name="json", of_the_study=False)
VERBOSE = Flag("print every table, and a line for each run", of_the_study=False)


class StudyOptions(Options):
    study: Annotated[Path | None, Flag("options kept in a file; those given here win", "FILE.toml")] = None
    name: Annotated[
        StudyName, Flag("the study's name; giving it again continues that study", "NAME", TRAINING)
    ] = None
    system: Annotated[str, Flag("mlaci (default), acda, classify, or module:attribute", "NAME")] = "mlaci"
    profile: Annotated[str, Flag("laptop (default), with BERT-Tiny; paper; or for classify, gpu", "NAME")] = (
        "laptop"
    )
    data: Annotated[
        str | None,
        Field(min_length=1),
        Flag("generated, semeval, snli, mnli, a file, a folder of splits, or owner/name[:CONFIG] on the hub"),
    ] = None
    eval: Annotated[
        dict[SetName, Path],
        Flag("a further evaluation set: a file, or a hub data set", "NAME=FILE", TRAINING, repeated=True),
    ] = {}
    test: Annotated[bool, Flag("also score the data's test split", only=TRAINING)] = False
    column: Columns = {}
    label: Labels = {}
    encoding: Encoding = "utf-8"
    group: Groups = {}
    positive: Positive = None
    model: Annotated[
        tuple[str, ...], Flag("a hub name or a folder; several are compared", "NAME", repeated=True)
    ] = ()
    variants: Annotated[
        Names, Flag("variants, or groups of them such as baselines; --dry-run lists the usual ones", "A,B")
    ] = ()
    own_variants: Annotated[
        dict[str, dict[str, object]], Flag("your own variants, each with its settings", "JSON")
    ] = {}
    add: Annotated[
        dict[SetName, str],
        Flag(
            "one more variant: a loss, function, pretrained, prompt or predictions",
            "NAME=KIND:WHAT",
            TRAINING,
            repeated=True,
        ),
    ] = {}
    fixed: Fixed = ()
    by_order: ByOrder = False
    factorial: Annotated[
        Names, Flag("every combination of these toggles, and their effects", "A,B", ("ablate",))
    ] = ()
    seeds: Annotated[
        tuple[Seed, ...], Field(min_length=1), Flag("lists and ranges (default: 42-46)", "1-3,7")
    ] = SEEDS
    set: Annotated[
        dict[str, object],
        Flag("a setting for every run, such as epochs=4; --dry-run lists them", "FIELD=VALUE", repeated=True),
    ] = {}
    reference: Annotated[
        str | None, Flag("what verdicts compare against (default: full, or else the first)", "VARIANT")
    ] = None
    metric: Annotated[
        str,
        Flag("the primary metric, for verdicts and for every choice (default: accuracy)", "NAME", TRAINING),
    ] = "accuracy"
    field: Annotated[
        str | None, Flag("the field to sweep (default: the system's own)", "NAME", ("sweep",))
    ] = None
    values: Annotated[Values, Flag("its values (default: the paper's grid)", "0,0.1,1", ("sweep",))] = ()

    folds: Annotated[
        int | None,
        Field(ge=2, le=MOST_FOLDS),
        Flag("cross-validate: each row is held out once for each seed", "K", TRAINING),
    ] = None
    fold_by: Annotated[
        tuple[Annotated[str, Field(min_length=1)], ...],
        Flag("rows with one value in this column belong together", "[SET:]COLUMN", repeated=True),
    ] = ()
    max_seeds: Annotated[
        int | None,
        Field(ge=2, le=MOST_SEEDS),
        Flag("add seeds where a verdict is open, up to this many in all", "N", JUDGED),
    ] = None
    planned: Annotated[
        bool, Flag("the seeds are fixed beforehand: one look, with narrower intervals", only=JUDGED)
    ] = False
    all_pairs: Annotated[bool, Flag("judge every pair of variants", only=JUDGED)] = False
    margin: Annotated[
        float | None, Field(gt=0), Flag("a difference within this many points is equivalent", "M", JUDGED)
    ] = None
    tune: Annotated[
        dict[str, Values],
        Flag("each variant takes its best value on validation", "FIELD=V1,V2", JUDGED, repeated=True),
    ] = {}
    extra_trials: Annotated[
        int, Field(ge=0), Flag("after the grid, Optuna proposes points up to this total", "N", JUDGED)
    ] = 0
    trials: Annotated[
        int, Field(ge=1), Flag("the total number of points (default: 20)", "N", ("search",))
    ] = 20
    fields: Annotated[
        Names, Flag("the fields to search (default: the system's ranges and toggles)", "A,B", ("search",))
    ] = ()
    objective: Annotated[
        str | None, Flag("the validation metric that Optuna optimises", "METRIC", TRAINING)
    ] = None

    keep_models: Annotated[
        KeepModels | None, Flag("default: all on laptop, best on paper", "all|best|none", TRAINING)
    ] = None
    out: Out = DEFAULT_ROOT
    address: Annotated[
        str | None,
        Flag(
            "an existing Ray cluster, or auto (default: RAY_ADDRESS, else a private Ray)",
            "HOST:PORT",
            TRAINING,
        ),
    ] = None
    storage: Annotated[
        str | None, Flag("a folder or object store that the cluster's nodes share", "URI", TRAINING)
    ] = None
    cpus_per_trial: Annotated[int, Field(ge=1), Flag("default: 1", "N", TRAINING)] = 1
    gpus_per_trial: Annotated[
        float | None,
        Field(ge=0),
        Flag("0 to 1 (default: by the model's size, where Ray has a GPU)", "SHARE", TRAINING),
    ] = None
    max_concurrent: Annotated[int | None, Field(ge=1), Flag("the most runs at once", "N", TRAINING)] = None

    directory: Annotated[
        Path | None, Flag("run as if started in this folder", "DIR", TRAINING, of_the_study=False)
    ] = None
    in_process: Annotated[
        bool,
        Flag("train one run after another with no Ray, for a debugger", only=TRAINING, of_the_study=False),
    ] = False
    dry_run: Annotated[
        bool, Flag("show the plan and its cost; train nothing", only=TRAINING, of_the_study=False)
    ] = False
    verbose: Annotated[bool, replace(VERBOSE, only=TRAINING)] = False
    as_json: Annotated[bool, replace(JSON, only=TRAINING)] = False

    @field_validator("seeds", mode="before")
    @classmethod
    def _with_ranges(cls, value: Any) -> Any:
        if not isinstance(value, str):
            return value
        seeds: list[Any] = []
        for part in _split_at_commas(value):
            if span := re.fullmatch(r"(\d+)-(\d+)", part):
                first, last = map(int, span.groups())
                if not 0 <= last - first < MAX_RUNS:
                    raise ValueError(f"a range goes upwards, over at most {MAX_RUNS:,} seeds")
                seeds += range(first, last + 1)
            else:
                seeds.append(part)
        return seeds

    @field_validator("own_variants", mode="before")
    @classmethod
    def _from_json(cls, value: Any) -> Any:
        return json.loads(value) if isinstance(value, str) else value

    @field_validator("model", "fold_by", "fixed", mode="before")
    @classmethod
    def _one_or_many(cls, value: Any) -> Any:
        names = value if isinstance(value, list | tuple) else [value]
        return [str(name) for name in names if name is not None]

    @field_validator("data", "storage", mode="before")
    @classmethod
    def _path_as_text(cls, value: Any) -> Any:
        return str(value) if isinstance(value, Path) else value

    @field_serializer("storage", when_used="json-unless-none")
    def _without_its_password(self, storage: str) -> str:
        """A study's command and options go into its store, its report and MLflow."""
        return without_passwords(storage)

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
