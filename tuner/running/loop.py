"""Carries out a plan: ask the protocol, train what is missing, and ask again.

The store decides what runs. `Tuner.restore` can rerun finished trials and ignores added ones, and `fit`
returns normally after failures.
"""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace

import pandas as pd

from search_spaces import InputError
from tuner.execution.cluster import Cluster
from tuner.execution.executor import Executor
from tuner.execution.in_process import InProcess
from tuner.listener import Listener
from tuner.planning.continuation import check_continuation, seeds_reached
from tuner.planning.describing import describe
from tuner.planning.inputs import DataChanged
from tuner.planning.plan import Plan
from tuner.planning.planned import first_fresh_seed
from tuner.planning.precision import AutoPrecision
from tuner.planning.retraining import retraining_notes
from tuner.planning.runs import Run
from tuner.planning.upgrading import keep_under_another_name
from tuner.planning.work import Work, missing_work
from tuner.protocols import export_searches, protocol_of
from tuner.protocols.progress import Progress
from tuner.running.announcing import announce, announce_work
from tuner.running.damage import set_aside_damaged
from tuner.running.kept_models import KeptModels
from tuner.store.finished import Finished
from tuner.store.outcome import Outcome
from tuner.store.records import StudyRecord
from tuner.store.results import Predictions, verdicts_of
from tuner.store.store import Store
from tuner.tracking.mirror import Mirror


def run_plan(plan: Plan, listener: Listener, show: Callable[[Finished], None] = lambda _: None) -> Finished:
    """`show` gets the results while MLflow, with the report's figures, is still being written."""
    announce(plan, listener)
    store = plan.store
    with while_locked(store, listener), Mirror(store, listener) as mirror:
        try:
            if earlier := check_continuation(plan):
                listener.warn(
                    f"An earlier version ran {plan.name}, and its command now means other runs. The earlier "
                    f"results stay as {keep_under_another_name(store, earlier)}."
                )
            store_inputs(plan)
            with InProcess(plan) if plan.options.in_process else Cluster(plan, listener) as cluster:
                loop = _Loop(plan, cluster, mirror, listener)
                runs = loop.run()
        except DataChanged:
            store.derived.forget_fingerprint(plan.inputs.data_memo)
            raise
        if not runs:
            raise InputError("Optuna found no valid point in these ranges. Name others with --fields.")
        finished = loop.conclude(runs)
        with mirror.finishing(finished.outcome.study):
            show(finished)
    return finished


def while_locked(store: Store, listener: Listener) -> AbstractContextManager[None]:
    waiting = f"Another command is training in {store.shown}; waiting for it to finish…"
    return store.locked(lambda: listener.say(waiting))


class _Loop:
    def __init__(self, plan: Plan, cluster: Cluster | InProcess, mirror: Mirror, listener: Listener) -> None:
        self.plan, self.store, self.mirror, self.listener = plan, plan.store, mirror, listener
        self.protocol = protocol_of(plan)
        self.progress = Progress(plan, capacity=lambda: cluster.start().resources.capacity)
        self.executor = Executor(plan, cluster, listener)
        self.kept = KeptModels(plan, self.progress.results)

    def run(self) -> list[Run]:
        """Returns all the study's runs."""
        said: set[str] = set()
        is_first = True
        while True:
            wanted = self.protocol.ask(self.plan.points, self.progress)
            for search, proposals in wanted.proposals.items():
                self.store.add_proposals(search, proposals)
            work = self._missing(wanted.runs)
            if is_first:
                announce_work(self.plan, wanted.runs, work, self.listener)
            for news in wanted.news:
                if news not in said:
                    self.listener.say(news)
            for note in () if is_first else retraining_notes(self.plan, work):
                self.listener.warn(note)
            if not work and not wanted.proposals:
                return wanted.runs
            said, is_first = said.union(wanted.news), False
            if work:
                self._train(wanted.runs, work)

    def conclude(self, runs: list[Run]) -> Finished:
        """Stores the study, and then its verdicts, which may take long."""
        earlier, study = self.store.study(self.plan.name), self._save(runs, [], ended=True)
        if earlier and not self.plan.system.metrics:
            # They are used if they still hold. A system's own metrics may have been edited.
            study = study.model_copy(
                update={"verdicts": earlier.verdicts.model_copy(update={"figures_digest": None})}
            )
        outcome = Outcome(self.store, study, self.executor.trained, self.executor.errors)
        predictions = Predictions(self.store, study)
        study = study.model_copy(update={"verdicts": verdicts_of(outcome, self.plan.metrics, predictions)})
        self.store.save_study(study)
        if self.plan.searches and (
            self.progress.attempted or not self.store.derived.optuna_database.exists()
        ):
            export_searches(self.plan, self.progress)
        return Finished(replace(outcome, study=study), self.plan.metrics, predictions)

    def _missing(self, runs: Sequence[Run]) -> list[Work]:
        untried = [run for run in runs if self.plan.keys.of_run(run) not in self.progress.attempted]
        work = missing_work(self.plan, untried)
        return (
            missing_work(self.plan, untried) if set_aside_damaged(work, self.store, self.listener) else work
        )

    def _train(self, runs: list[Run], work: list[Work]) -> None:
        self._save(runs, work, ended=False)
        self.mirror.start()
        self.executor.run(work, AutoPrecision(self.plan, runs), self._on_done)
        self.progress.attempted.update(each.key for each in work)

    def _on_done(self, work: Work) -> None:
        self.progress.forget(work.key)
        if work.is_asked:
            self.kept.consider(work.run, self.progress.validation(work.run))
            self.kept.delete_unwanted()
            self.mirror.add_run(self.plan.name, work.key)

    def _save(self, runs: list[Run], work: list[Work], ended: bool) -> StudyRecord:
        """The record says which models it wants before any other is deleted."""
        self.kept.expect(runs, work, ended)
        for run in runs:
            self.kept.consider(run, self.progress.validation(run))
        state = {"ended": ended, "models_kept": self.kept.best, "models_needed": sorted(self.kept.needed)}
        study = self._record(runs).model_copy(update=state)
        self.store.save_study(study)
        self.kept.delete_unwanted()
        return study

    def _record(self, runs: list[Run]) -> StudyRecord:
        study, earlier = describe(self.plan, runs, self.progress.validation), self.store.study(self.plan.name)
        carried = {
            "earlier_seeds": seeds_reached(self.plan),
            "final_runs": earlier.final_runs if earlier else {},
        }
        if self.plan.options.planned and runs:
            study = study.model_copy(
                update={"first_fresh_seed": first_fresh_seed([study, *self.store.studies()])}
            )
        return study.model_copy(update=carried)


def store_inputs(plan: Plan) -> None:
    inputs, store = plan.inputs, plan.store
    while inputs.unsaved:
        store.derived.add_fingerprint(*inputs.unsaved.popitem())
    stored: set[str] = set()
    for number, hashes in [(None, inputs.data), *enumerate(inputs.data.splits)]:
        for name, rows_hash in hashes.evaluations.items():
            if rows_hash not in stored and store.rows(rows_hash) is None:
                rows = inputs.dataset if number is None else inputs.split(number)
                store.add_rows(rows_hash, rows.sets[name].rows)
            stored.add(rows_hash)
    for name, units_hash in inputs.data.units.items():
        if units_hash and store.rows(units_hash) is None:
            store.add_rows(units_hash, pd.DataFrame({"unit": inputs.dataset.sets[name].units}))
