"""Finds the kept model that a command's MODEL names."""

from pathlib import Path

from analysis.best_runs import ranked_runs
from search_spaces.errors import InputError
from trainables.training.card import MODEL_CARD
from tuner.console.terminal import Terminal
from tuner.loaded_model import LoadedModel
from tuner.store.outcome import Outcome
from tuner.store.results import results_of
from tuner.store.store import Store


def named_model(model: Path, out: Path, terminal: Terminal) -> LoadedModel:
    """A folder, or `STUDY[:VARIANT]` for its kept run that is best on validation."""
    name, _, variant = str(model).partition(":")
    is_a_folder = (model / MODEL_CARD).exists() or "/" in name
    study = None if is_a_folder or not out.is_dir() else Store(out).study(name)
    if study is None:
        return LoadedModel(model)
    study.check_variant(variant)
    results = results_of(Outcome(Store(out), study))
    runs = ranked_runs(results)
    kept = runs[(runs["kept_model"] != "") & (runs["variant"].eq(variant) | (not variant))]
    if kept.empty:
        raise InputError(
            f"{model} has no kept model. To train one, add --keep-models all to: {results.study.command}"
        )
    best = kept.iloc[0]
    terminal.say(
        f"Using {best['variant']} at seed {best['seed']}, the best kept on validation: {best['kept_model']}"
    )
    return LoadedModel(best["kept_model"])
