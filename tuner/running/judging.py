"""Carries out `judge`: stores each file of predictions as a run, and the verdicts on them."""

import platform
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import pandas as pd

from trainables.worker.publishing import write_given_run
from tuner.listener import Listener
from tuner.planning.judged_study import TEST
from tuner.planning.judging import Judging
from tuner.running.loop import while_locked
from tuner.store.finished import Finished
from tuner.store.outcome import Outcome, RunState
from tuner.store.records import KeyInputs, Provenance
from tuner.store.results import Predictions, verdicts_of
from tuner.store.store import Store
from tuner.tracking.mirror import Mirror


def run_judging(judging: Judging, listener: Listener, show: Callable[[Finished], None]) -> Finished:
    """`show` gets the results while MLflow is still being written."""
    store, study, metrics = Store(judging.options.out), judging.study, judging.loaded.metrics
    listener.say(f"Study {study.name}", style="bold")
    listener.say(f"  {study.data.contents[TEST].reading}")
    judging.check_against(store.studies())
    # A bad file is refused before the store is touched.
    missing = {run.slot.key: run for run in Outcome(store, study).runs if not run.record}
    lines = {key: judging.lines(run.point, run.slot) for key, run in missing.items()}
    for reading in judging.reader.predictions_read.values():
        listener.say(f"  {reading}")
    if others := max(len(missing) - len(judging.reader.predictions_read), 0):
        listener.say(f"  Further files, read in the same ways: {others}.")
    for note in judging.reader.notes:
        listener.warn(note)
    with while_locked(store, listener), Mirror(store, listener) as mirror:
        rows_hash, units_hash = study.data.evaluations[TEST], study.data.units[TEST]
        for name, rows in (
            (rows_hash, judging.gold.rows),
            (units_hash, pd.DataFrame({"unit": judging.gold.units})),
        ):
            if name and store.rows(name) is None:
                store.add_rows(name, rows)
        for key, run in missing.items():
            write = partial(
                write_given_run, sets={rows_hash: (judging.gold.rows, lines.pop(key))}, metrics=metrics
            )
            if store.record(key):
                store.add_evaluations(key, write)
            else:
                store.add_run(key, write, _provenance(judging, run))
        outcome, predictions = Outcome(store, study), Predictions(store, study)
        study = study.model_copy(update={"verdicts": verdicts_of(outcome, metrics, predictions)})
        store.save_study(study)
        finished = Finished(replace(outcome, study=study), metrics, predictions)
        with mirror.finishing(study):
            show(finished)
    return finished


def _provenance(judging: Judging, run: RunState) -> Provenance:
    system, config = judging.loaded.system, run.point.config
    decided_by = KeyInputs(
        system=system.name,
        version=1,
        own_code=None,
        config=config,
        model="",
        train="",
        validation="",
        resources={},
    )
    return Provenance(
        system=system.name,
        seed=run.slot.seed,
        config=config,
        point=run.point.point,
        decided_by=decided_by,
        data=str(judging.options.gold),
        node=platform.node(),
    )
