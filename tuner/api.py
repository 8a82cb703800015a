"""Studies and stores from Python, for a notebook."""

import os
import tempfile
import warnings
from collections.abc import Collection, Mapping, Sequence
from contextlib import chdir
from pathlib import Path
from typing import Any

import pandas as pd

from tuner.shadowing import refuse_hidden_packages

refuse_hidden_packages()

from analysis.statistics.verdicts import confirmatory
from search_spaces.errors import InputError, unknown
from tuner.console.plan import show_dry_run
from tuner.console.terminal import Terminal
from tuner.data_frames import with_frames_as_files
from tuner.frames import Frames, StudyResult, verdicts_frame
from tuner.given_predictions import Runs, results_from
from tuner.loaded_model import BLIND_DECODER, LoadedModel
from tuner.planning.naming import plan_for
from tuner.running.dry_run import dry_run
from tuner.running.loop import run_plan
from tuner.spec.options import DEFAULT_ROOT, KINDS, Kind
from tuner.spec.study_file import build_options, folder_to_run_in
from tuner.store.finished import Finished
from tuner.store.outcome import Outcome
from tuner.store.store import Store
from tuner.store.summary import summarise

__all__ = ["Frames", "Kind", "LoadedModel", "StudyResult", "judge", "load_model", "load_store", "run_study"]


def run_study(
    kind: Kind = "ablate", study: str | os.PathLike[str] | None = None, **options: Any
) -> StudyResult:
    """Runs `ablate`, `sweep` or `search`. Each keyword is the option of that name.

    `data` and each of `eval` may also be a data frame or a `datasets.Dataset`, and `data` a mapping of them
    by split. Bad input raises `search_spaces.InputError`. A failed run raises nothing: see its `status`.
    """
    if kind not in KINDS:
        raise unknown("kind of study", kind, KINDS)
    with chdir(folder_to_run_in(options)), tempfile.TemporaryDirectory() as scratch:
        given = {"study": study or None, **options}
        asked = build_options(
            kind, {name: given[name] for name in given.keys() & {"study", "out", "dry_run"}}
        )
        # A dry run writes nothing to the store.
        folder = Path(scratch) if asked.dry_run else Store(asked.out).data_frames
        plan = plan_for(kind, build_options(kind, with_frames_as_files(given, folder)))
        terminal = Terminal(
            results_to_stderr=True, is_still=plan.options.in_process, is_verbose=plan.options.verbose
        )
        if plan.options.dry_run:
            dry = dry_run(plan, terminal)
            show_dry_run(plan, dry, terminal)
            return StudyResult([], dry.summary.as_json())
        finished = run_plan(plan, terminal)
    return StudyResult([finished], summarise(finished.outcome, finished.results).as_json())


def judge(
    gold: pd.DataFrame,
    predictions: Mapping[str, Runs],
    *,
    metric: str = "accuracy",
    fold_by: str | Sequence[str] | None = None,
    margin: float | None = None,
    planned: bool = False,
    all_pairs: bool = False,
    fixed: Collection[str] = (),
    positive: Any = None,
) -> pd.DataFrame:
    """Verdicts on anyone's predictions, against the first name's.

    `gold` has `label`, and perhaps `group` and texts. Each name has a list of runs, and each run is a list of
    classes in `gold`'s order. `fixed` names the systems that have no seed, and so one run.
    """
    if margin is not None and not margin > 0:
        raise InputError(f"`margin` is a number of points above 0, and not {margin}.")
    asked = {"margin": margin, "planned": planned, "all_pairs": all_pairs}
    columns, without_a_seed = (
        [each] if isinstance(each, str) else list(each or ()) for each in (fold_by, fixed)
    )
    results = results_from(gold, predictions, metric, columns, without_a_seed, positive, **asked)
    return verdicts_frame([verdict.as_row() for verdict in confirmatory(results)])


def load_store(out: str | os.PathLike[str] = DEFAULT_ROOT) -> Frames:
    """Every study of a store. A run that two studies share appears under each."""
    store = Store.existing(Path(out))
    return Frames([Finished(Outcome(store, study)) for study in store.studies()])


def load_model(folder: str | os.PathLike[str]) -> LoadedModel:
    """A kept model, whose `predict` takes a data frame, texts or pairs."""
    model = LoadedModel(folder)
    if model.is_blind:
        warnings.warn(BLIND_DECODER, stacklevel=2)
    return model
