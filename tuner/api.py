"""Studies and stores from Python, for a notebook."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from analysis.verdicts import COLUMNS, verdicts
from search_spaces.errors import unknown
from trainables.files import read_json_lines
from tuner.dry_run import dry_run
from tuner.options import KINDS, Kind, build_options
from tuner.outcome import Outcome
from tuner.store import DEFAULT_ROOT, Store
from tuner.study import Study
from tuner.terminal import Terminal

IDENTIFIERS = ["study", "variant", "model", "seed", "key"]


@dataclass(frozen=True)
class Frames:
    """Tidy data frames over some studies. Each row has `study`, `variant`, `model`, `seed` and `key`."""

    _outcomes: list[Outcome]

    @property
    def runs(self) -> pd.DataFrame:
        """One row a run: its status, its config, and metrics such as `validation_accuracy`."""
        rows = []
        for study, run in self._runs():
            plain = {
                name: value for name, value in run.items() if not isinstance(value, dict) and name != "model"
            }
            metrics = {
                f"{rows}_{name}": value
                for rows, scored in run["metrics"].items()
                for name, value in scored.items()
            }
            rows.append(
                _identify(study, run)
                | plain
                | metrics
                | run.get("diagnostics", {})
                | run["config"]
                | {"kept_model": run["model"]}
            )
        return pd.DataFrame(rows)

    @property
    def epochs(self) -> pd.DataFrame:
        """One row for each finished run and epoch, with its validation metrics."""
        return pd.DataFrame(
            _identify(outcome, run) | entry
            for outcome, run in self._runs()
            if run["status"] == "done"
            for entry in outcome.records[run["key"]]["history"]
        )

    @property
    def predictions(self) -> pd.DataFrame:
        """One row for each finished run and evaluated row, with that row's text and condition."""
        frames = []
        for outcome in self._outcomes:
            for name, rows in outcome.results().rows.items():
                for run in filter(lambda run: run["status"] == "done", outcome.runs):
                    lines = pd.json_normalize(read_json_lines(Path(run["predictions"][name])), sep="_")
                    frames.append(rows.assign(**lines, **_identify(outcome, run), evaluation=name))
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=IDENTIFIERS)

    @property
    def verdicts(self) -> pd.DataFrame:
        """One row for each variant, evaluation set and metric, against its study's reference."""
        frames = [
            verdicts(part, name).assign(study=part.study["name"], model=part.model, evaluation=name)
            for outcome in self._outcomes
            for part in outcome.results().by_model()
            for name in part.rows
        ]
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=COLUMNS)

    def _runs(self) -> list[tuple[Outcome, dict[str, Any]]]:
        return [(outcome, run) for outcome in self._outcomes for run in outcome.runs]


@dataclass(frozen=True)
class StudyResult(Frames):
    # What `--json` prints.
    summary: dict[str, Any]


def run_study(
    kind: Kind = "ablate", study: str | os.PathLike[str] | None = None, **options: Any
) -> StudyResult:
    """Runs `ablate`, `sweep` or `search`. Each keyword is the option of that name.

    Bad input raises `search_spaces.InputError`. A failed run raises nothing: see its `status`.
    """
    if kind not in KINDS:
        raise unknown("kind of study", kind, KINDS)
    file = Path(study) if study else None
    planned = Study(kind, build_options(kind, options, file), Terminal(results_to_stderr=True), file)
    if planned.options.dry_run:
        return StudyResult([], dry_run(planned))
    outcome = planned.run()
    return StudyResult([outcome], outcome.summary())


def load_store(out: str | os.PathLike[str] = DEFAULT_ROOT) -> Frames:
    """Every study of a store. A run that two studies share appears under each."""
    store = Store.existing(Path(out))
    return Frames([Outcome(store, study) for study in store.studies()])


def _identify(outcome: Outcome, run: dict[str, Any]) -> dict[str, Any]:
    values = (outcome.study["name"], run["variant"], run["config"]["model"], run["seed"], run["key"])
    return dict(zip(IDENTIFIERS, values, strict=True))
