"""Studies as tidy data frames."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

import pandas as pd

from analysis.statistics.verdicts import COLUMNS, all_effects, all_verdicts
from search_spaces import InputError
from trainables.files import read_json_lines
from tuner.store.finished import Finished
from tuner.store.outcome import RunState
from tuner.store.summary import summarise_run

IDENTIFIERS = ["study", "variant", "model", "seed", "key", "fold"]


@dataclass(frozen=True)
class Frames:
    """Each row of a run has `study`, `variant`, `model`, `seed`, `key` and `fold`."""

    _studies: list[Finished]

    @property
    def runs(self) -> pd.DataFrame:
        """One row a run: its status, its config, and metrics such as `validation_accuracy`."""
        rows = []
        for study in self._studies:
            try:
                results = study.results
            except InputError:
                # Its rows are damaged. The metrics that its runs have stored need none.
                results = None
            for state in study.outcome.runs:
                run = summarise_run(state, study.outcome, results)
                plain = {name: value for name, value in run.as_json().items() if not isinstance(value, dict)}
                metrics = {
                    f"{rows}_{name}": value
                    for rows, scored in run.metrics.items()
                    for name, value in scored.items()
                }
                identity = _identify(study, state)
                rows.append(
                    {**identity, **plain, **metrics, **run.diagnostics, **run.config, "kept_model": run.model}
                )
        return pd.DataFrame(rows)

    @property
    def epochs(self) -> pd.DataFrame:
        """One row for each finished run and epoch, with its validation metrics."""
        return pd.DataFrame(
            _identify(study, run) | epoch
            for study, run in self._runs()
            if run.record
            for epoch in run.record.history
        )

    @property
    def predictions(self) -> pd.DataFrame:
        """One row for each finished run and evaluated row, with that row's text and condition."""
        frames = []
        for study, run in self._runs():
            sets = study.outcome.study.sets_of(run.point, run.slot) if run.record else {}
            for name, rows_hash in sets.items():
                rows = study.results.rows[name].iloc[study.results.predictions(run.slot.key, name).rows]
                file = study.outcome.store.predictions_file(run.slot.key, rows_hash)
                lines = pd.json_normalize(read_json_lines(file), sep="_")
                frames.append(
                    rows.reset_index(drop=True).assign(**lines, **_identify(study, run), evaluation=name)
                )
        return pd.concat(frames, ignore_index=True) if frames else pd.DataFrame(columns=IDENTIFIERS)

    @property
    def verdicts(self) -> pd.DataFrame:
        """One row for each variant, evaluation set and metric, against its reference."""
        rows = [
            {**found.as_row(), "study": s.outcome.study.name}
            for s in self._studies
            for found in all_verdicts(s.results)
        ]
        return verdicts_frame(rows)

    @property
    def effects(self) -> pd.DataFrame:
        """One row for each term of a factorial, evaluation set and metric."""
        return pd.DataFrame(
            {"study": s.outcome.study.name, **asdict(found)}
            for s in self._studies
            for found in all_effects(s.results)
        )

    def _runs(self) -> Iterator[tuple[Finished, RunState]]:
        return ((study, run) for study in self._studies for run in study.outcome.runs)


@dataclass(frozen=True)
class StudyResult(Frames):
    # What `--json` prints.
    summary: dict[str, Any]


def verdicts_frame(rows: list[dict[str, Any]]) -> pd.DataFrame:
    frame = pd.DataFrame(rows) if rows else pd.DataFrame(columns=COLUMNS)
    frame = frame.astype(dict.fromkeys(("difference", "low", "high", "p_holm"), float))
    return frame[[*COLUMNS, *frame.columns.drop(COLUMNS)]]


def _identify(study: Finished, run: RunState) -> dict[str, Any]:
    point, slot = run.point, run.slot
    values = (study.outcome.study.name, point.variant, point.config["model"], slot.seed, slot.key, slot.fold)
    return dict(zip(IDENTIFIERS, values, strict=True))
