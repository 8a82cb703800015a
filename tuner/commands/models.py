"""Finds the kept model that a command's MODEL names, and repeats what its study said against it."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from analysis.report.cells import row_shown
from analysis.report.prose.next_steps import standing, unfitness
from analysis.results import Results
from analysis.statistics.best_runs import best_point, ranked_runs
from analysis.study.points import PointRecord
from search_spaces.errors import InputError
from trainables.training.model_file import MODEL_FILE
from tuner.console.terminal import Terminal
from tuner.loaded_model import LoadedModel
from tuner.store.outcome import Outcome
from tuner.store.records import StudyRecord
from tuner.store.results import results_of
from tuner.store.store import Store

LOST_IN_TUNING = "Tuning chose other values than this model's, so the study's figures are not of it."


@dataclass(frozen=True)
class Origin:
    """The study that a model is from."""

    results: Results
    point: PointRecord
    key: str

    @property
    def is_final(self) -> bool:
        return self.key not in self.point.keys

    @property
    def has_lost(self) -> bool:
        return any(slot.key == self.key and not slot.chosen for slot in self.point.runs)

    @property
    def unfitness(self) -> str:
        """A final run is as fit as its variant's best."""
        ranked = ranked_runs(self.results)["key"]
        keys = ranked[ranked.isin(self.point.keys)] if self.is_final else [self.key]
        return unfitness(self.results, next(iter(keys), ""))


def named_model(model: Path, out: Path, terminal: Terminal) -> tuple[LoadedModel, Origin | None]:
    """A folder, or `STUDY[:VARIANT]` for the model of its variant with the best mean on validation."""
    name, _, variant = str(model).partition(":")
    is_a_folder = (model / MODEL_FILE).exists() or "/" in name
    study = None if is_a_folder or not out.is_dir() else Store(out).study(name)
    if study is None and not is_a_folder and not model.expanduser().exists():
        hint = f" Nor is {model} a folder. Name the study's store with --out."
        (study,) = Store.existing(out, hint).chosen_studies([name])
    if study is None:
        loaded = LoadedModel(model)
        origin = _latest_study_with(loaded.folder.resolve().parent)
    else:
        study.check_variant(variant)
        loaded, origin = _model_of(Store(out), study, variant, model, terminal)
        # Another study may have trained this run, from a file with other headers.
        loaded.headers = study.data.text_headers or loaded.headers
    if origin and (why := origin.unfitness):
        terminal.warn(why)
    if origin and origin.has_lost:
        terminal.warn(LOST_IN_TUNING)
    return loaded, origin


def _model_of(
    store: Store, study: StudyRecord, variant: str, named: Path, terminal: Terminal
) -> tuple[LoadedModel, Origin]:
    results = results_of(Outcome(store, study))
    runs = ranked_runs(results)
    runs = runs[runs["variant"].eq(variant) | (not variant)]
    if not any(point.leaves_a_model for point in study.points if variant in ("", point.variant)):
        raise InputError(f"{named} makes predictions, but leaves no model.")
    usable = runs[runs["leaves_a_model"] if study.data.is_cross_validated else runs["kept_model"] != ""]
    if usable.empty:
        raise InputError(
            f"{named} has no kept model. To train one, add --keep-models all to: "
            f"{results.study.question.command}"
        )
    best: pd.Series = usable.iloc[0]
    point = best_point(results, (best["model"], best["variant"]))
    if study.data.is_cross_validated:
        from tuner.running.final_run import final_model

        folder, which = final_model(store, study, point, terminal), "the final run"
    else:
        folder, which = Path(best["kept_model"]), f"seed {best['seed']}"
    why = "" if variant else f", which {standing(results, runs, best)}"
    terminal.say(f"Using {which} of {row_shown(results, point.row)}{why}: {folder}")
    return LoadedModel(folder), Origin(results, point, folder.parent.name)


def _latest_study_with(run: Path) -> Origin | None:
    """None for a model that was copied out of its store."""
    with suppress(InputError):
        store = Store.existing(run.parent.parent)
        for study in reversed(store.studies()):
            # A run that lost as one variant may have been chosen as another.
            for point in sorted(study.points, key=lambda point: not any(slot.chosen for slot in point.runs)):
                if run.name in (*point.keys, study.final_runs.get(point.point)):
                    return Origin(results_of(Outcome(store, study)), point, run.name)
    return None
