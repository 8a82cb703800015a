"""The commands and their options. A study's defaults live in `StudyOptions`, so a file can set them."""

import re
from argparse import SUPPRESS, Action, ArgumentError, ArgumentParser, Namespace
from pathlib import Path
from typing import Any


class _Pairs(Action):
    """Collects a repeated NAME=VALUE option into a dictionary."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, text: Any, option_string: Any = None
    ) -> None:
        name, equals, value = (part.strip() for part in text.partition("="))
        pairs = getattr(namespace, self.dest, {})
        if not (name and equals):
            raise ArgumentError(self, f"expected {self.metavar}, found {text!r}")
        if name in pairs and self.dest != "set":
            raise ArgumentError(self, f"{name!r} is given twice")
        setattr(namespace, self.dest, pairs | {name: value})


class _Parser(ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        # Otherwise `--values -1,0` reads as an option, and the message would not name the real fault.
        self._negative_number_matcher = re.compile(r"-\.?\d")

    def error(self, message: str) -> Any:
        self.exit(2, f"Error: {message}. See {self.prog} --help.\n")


OPTIONS: dict[str, dict[str, Any]] = {
    "study": {"metavar": "FILE.toml", "type": Path, "help": "options kept in a file; those given here win"},
    "system": {"help": "mlaci (default), acda, or module:attribute"},
    "profile": {"help": "laptop (default): BERT-Tiny on generated data; paper: the paper's model and data"},
    "data": {"help": "generated, semeval, snli, mnli, a hub data set, a file, or a folder of splits"},
    "eval": {"metavar": "NAME=FILE", "action": _Pairs, "help": "a further evaluation set; repeatable"},
    "test": {"action": "store_true", "help": "also score the data's test split"},
    "column": {
        "metavar": "OURS=YOURS",
        "action": _Pairs,
        "help": "your file's name for a column; repeatable",
    },
    "model": {"action": "append", "help": "a hub name or a folder; repeat it to compare encoders"},
    "variants": {"metavar": "A,B", "help": "variants, or groups of them"},
    "factorial": {"metavar": "A,B", "help": "every combination of these toggles"},
    "seeds": {"metavar": "42,43,44", "help": "the default is these three"},
    "set": {"metavar": "FIELD=VALUE", "action": _Pairs, "help": "a setting for every run; repeatable"},
    "field": {"help": "the field to sweep (default: adversary_lambda; acda: alpha)"},
    "values": {"metavar": "0,0.1,1", "help": "its values (default: the paper's grid)"},
    "extra-trials": {"metavar": "N", "help": "after the grid, Optuna proposes points up to this total"},
    "trials": {"metavar": "N", "help": "the total number of points (default: 20)"},
    "fields": {"metavar": "A,B", "help": "the fields to search (default: the system's ranges and toggles)"},
    "objective": {"metavar": "METRIC", "help": "the validation metric that Optuna optimises"},
    "reference": {"metavar": "VARIANT", "help": "what verdicts compare against (default: full)"},
    "keep-models": {"metavar": "all|best|none", "help": "default: all on laptop, best on paper"},
    "out": {"metavar": "DIR", "type": Path, "help": "the run store (default: runs)"},
    "address": {
        "help": "an existing Ray cluster: HOST:PORT or auto (default: RAY_ADDRESS, else a private Ray)"
    },
    "storage": {"help": "a folder or object-store URI that the cluster's nodes share"},
    "cpus-per-trial": {"metavar": "N", "help": "default: 1"},
    "gpus-per-trial": {
        "metavar": "SHARE",
        "help": "0 to 1 (default: by the model's size, where Ray has a GPU)",
    },
    "max-concurrent": {"metavar": "N", "help": "the most runs at once"},
    "dry-run": {"action": "store_true", "help": "show the plan, its size and the settings; train nothing"},
    "json": {"dest": "as_json", "action": "store_true", "help": "print one JSON document on standard output"},
    "device": {"choices": ["cuda", "cpu"], "help": "default: cuda"},
    "port": {"type": int, "help": "default: 5000"},
    "output": {"metavar": "FILE", "type": Path, "required": True, "help": "where to write the predictions"},
    "details": {
        "metavar": "FILE",
        "type": Path,
        "help": "also write probabilities and readings, as JSON Lines",
    },
}

_ROWS = "study system profile data column model variants seeds set"
_CLUSTER = "address storage cpus-per-trial gpus-per-trial max-concurrent"
_RUNS = f"eval test objective keep-models out {_CLUSTER} dry-run json"

# Each command's handler, purpose and options.
COMMANDS = {
    "ablate": ("study:run", "train variants × seeds", f"{_ROWS} factorial extra-trials reference {_RUNS}"),
    "sweep": (
        "study:run",
        "train one field's values × seeds",
        f"{_ROWS} field values extra-trials reference {_RUNS}",
    ),
    "search": ("study:run", "let Optuna search the system's ranges", f"{_ROWS} trials fields {_RUNS}"),
    "status": ("stored:status", "list studies, with their runs done, failed and missing", "out json"),
    "report": (
        "stored:report",
        "write tables, figures and an HTML page under OUT/reports",
        "out reference json",
    ),
    "ui": ("tracking:ui", "open the MLflow UI on this store, on loopback", "out port"),
    "sync": ("tracking:sync", "rebuild the MLflow mirror from the store", "out"),
    "predict": ("predict:run", "label a file with a kept model", "output details column"),
    "score": ("score:run", "score predictions as the task's scorer does", "system column json"),
    "check": ("check:run", "try this machine's GPU, with no Ray and no network", "device system model json"),
    "augment": ("augment:run", "print the rows that one variant trains on, as JSON Lines", f"{_ROWS} out"),
}
POSITIONALS: dict[str, dict[str, dict[str, Any]]] = {
    "report": {"names": {"metavar": "STUDY", "nargs": "*", "default": [], "help": "default: every study"}},
    "predict": {
        "model": {"metavar": "MODEL", "type": Path, "help": "a kept model's folder"},
        "file": {"metavar": "FILE", "type": Path, "help": "rows, with or without gold labels"},
    },
    "score": {
        "gold": {"metavar": "GOLD", "type": Path},
        "predictions": {"metavar": "PREDICTIONS", "type": Path},
    },
}


def build_parser() -> ArgumentParser:
    parser = _Parser(
        prog="debias-tune", description="Find out which part of a debiasing method really helps."
    )
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for name, (handler, purpose, options) in COMMANDS.items():
        command = commands.add_parser(
            name, help=purpose, description=purpose, argument_default=SUPPRESS, allow_abbrev=False
        )
        command.set_defaults(handler=handler, **({"kind": name} if handler == "study:run" else {}))
        for positional, settings in POSITIONALS.get(name, {}).items():
            command.add_argument(positional, **settings)
        for option in options.split():
            command.add_argument(f"--{option}", **OPTIONS[option])
    return parser
