"""Finds the kept model that a command's MODEL names, and repeats what its study said against it."""

from contextlib import suppress
from pathlib import Path

from analysis.report.prose.conclusion import unfitness
from analysis.results import Results
from analysis.statistics.best_runs import ranked_runs
from search_spaces.errors import InputError
from trainables.training.model_file import MODEL_FILE
from tuner.console.terminal import Terminal
from tuner.loaded_model import LoadedModel
from tuner.store.outcome import Outcome
from tuner.store.results import results_of
from tuner.store.store import Store


def named_model(model: Path, out: Path, terminal: Terminal) -> tuple[LoadedModel, Results | None]:
    """A folder, or `STUDY[:VARIANT]` for its kept run that is best on validation. Also gives its study."""
    name, _, variant = str(model).partition(":")
    is_a_folder = (model / MODEL_FILE).exists() or "/" in name
    study = None if is_a_folder or not out.is_dir() else Store(out).study(name)
    if study is None:
        loaded = LoadedModel(model)
        results = _latest_study_with(loaded.folder.resolve().parent)
    else:
        study.check_variant(variant)
        results = results_of(Outcome(Store(out), study))
        loaded = _best_kept(results, variant, model, terminal)
        # Another study may have trained this run, from a file with other headers.
        loaded.headers = study.data.text_headers or loaded.headers
    if results and (why := unfitness(results, loaded.folder.resolve().parent.name)):
        terminal.warn(why)
    return loaded, results


def _best_kept(results: Results, variant: str, named: Path, terminal: Terminal) -> LoadedModel:
    runs = ranked_runs(results)
    runs = runs[runs["variant"].eq(variant) | (not variant)]
    if len(runs) and not runs["leaves_a_model"].any():
        raise InputError(f"{named} makes predictions, but leaves no model.")
    kept = runs[runs["kept_model"] != ""]
    if kept.empty:
        raise InputError(
            f"{named} has no kept model. To train one, add --keep-models all to: "
            f"{results.study.question.command}"
        )
    best = kept.iloc[0]
    terminal.say(
        f"Using {best['variant']} at seed {best['seed']}, the best kept on validation: {best['kept_model']}"
    )
    return LoadedModel(best["kept_model"])


def _latest_study_with(run: Path) -> Results | None:
    """None for a model that was copied out of its store."""
    with suppress(InputError):
        store = Store.existing(run.parent.parent)
        for study in reversed(store.studies()):
            if any(run.name in point.keys for point in study.points):
                return results_of(Outcome(store, study))
    return None
