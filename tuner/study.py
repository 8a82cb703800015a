"""Runs a study: plans it, trains what is missing, lets Optuna add points, and keeps the mirror in step."""

import math
from contextlib import ExitStack
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from search_spaces import InputError
from trainables.data.corpus import DataRequest
from trainables.files import digest
from tuner.best_model import BestModels
from tuner.grid import Grid, Point
from tuner.inputs import Inputs
from tuner.mirror import Mirror
from tuner.objective import Objective
from tuner.options import Kind, StudyOptions
from tuner.outcome import Outcome
from tuner.plan import Work, missing_work, set_aside_damaged
from tuner.search import Search
from tuner.search_space import search_space
from tuner.store import Document, Store
from tuner.systems import load_system
from tuner.terminal import Terminal

if TYPE_CHECKING:
    from tuner.executor import Executor


class Study:
    """Building one checks the options; nothing is read, fetched or written until it is needed."""

    def __init__(
        self, kind: Kind, options: StudyOptions, terminal: Terminal, study_file: Path | None = None
    ) -> None:
        self.kind, self.options, self.terminal = kind, options, terminal
        self.command = options.command(kind, study_file)
        loaded = load_system(options.system)
        self.system = loaded.system
        self.grid = Grid(kind, self.system, options)
        self.fixed = [point for model in self.grid.models for point in self.grid.points(model)]
        self.models = [self.grid.config(model, self.grid.base, {}).model for model in self.grid.models]
        self.reference = self.grid.reference(self.fixed)
        self.objective = Objective(self.system, options.objective)
        self.keep_models = options.keep_models or self.grid.profile.keep_models
        self.store = Store(options.out)
        source = options.data or self.grid.profile.data
        self.inputs = Inputs(
            loaded, DataRequest(self.system, source, options.eval, options.test, options.column), self.store
        )
        self._stack = ExitStack()
        for model in self.grid.models if self.grid.extra else ():
            search_space(self.grid, model)

    @cached_property
    def searches(self) -> list[Search]:
        models = self.grid.models if self.grid.extra else ()
        return [Search(self.grid, model, self.inputs, self.objective, self.value) for model in models]

    @cached_property
    def name(self) -> str:
        """The same for the same question, however many extra trials it grows to."""
        points = [(point.variant, self.inputs.point_key(point.config)) for point in self.fixed]
        searches = [search.name for search in self.searches]
        identity = [points, searches, sorted(self.options.seeds), self.inputs.data["evaluations"]]
        return f"{self.system.name}-{self.kind}-{digest(identity)[:8]}"

    def points(self) -> list[Point]:
        return self.fixed + [point for search in self.searches for point in search.points()]

    def missing(self, points: list[Point]) -> list[Work]:
        return missing_work(points, self.options.seeds, self.inputs, self.options.keep_models == "all")

    def value(self, point: Point) -> float | None:
        return self.objective.value([self._validation(key) for key in self._keys(point)])

    def run(self) -> Outcome:
        self.announce()
        waiting = f"Another command is training in {self.store.shown}; waiting for it to finish…"
        with (
            self.store.locked(lambda: self.terminal.say(waiting)),
            Mirror(self.store, self.terminal) as self.mirror,
        ):
            self.inputs.save_fingerprints()
            self._store_rows()
            self.best_models = BestModels(self.store, self.name)
            with self._stack:
                self._train(self.points(), say_plan=True)
                self._add_points()
            if not self.points():
                raise InputError("Optuna found no valid point in these ranges. Name others with --fields.")
            executor = self.__dict__.get("executor")
            study = self.document()
            self.store.save_study(study)
            if executor or not (self.store.root / "optuna.db").exists():
                for search in self.searches:
                    search.export()
            outcome = Outcome(
                self.store,
                study,
                executor.trained if executor else set(),
                executor.errors if executor else {},
            )
            self.mirror.finish(study)
        return outcome

    def announce(self) -> None:
        """Reads the data and finds the models, so bad input ends here, before the store is touched."""
        sizes = ", ".join(f"{size:,} {name}" for name, size in self.inputs.data["sizes"].items())
        self.terminal.say(
            f"Study {self.name}: {self.system.name}, profile {self.options.profile}", style="bold"
        )
        self.terminal.say(f"Model: {', '.join(self.models)}\nData:  {self.data_label} ({sizes})")
        for note in [*self.inputs.data["notes"], *self.grid.notes()]:
            self.terminal.warn(note)

    @property
    def data_label(self) -> str:
        source = self.inputs.request.source
        return "generated (synthetic, not the paper's data)" if source == "generated" else source

    def document(self) -> Document:
        """All that a report needs to know of the study, so that it does not need the system's code."""
        return {
            "name": self.name,
            "kind": self.kind,
            "system": self.system.name,
            "command": self.command,
            "own_variants": self.options.own_variants,
            "profile": self.options.profile,
            "data": self.data_label,
            "sizes": self.inputs.data["sizes"],
            "evaluations": self.inputs.data["evaluations"],
            "seeds": list(self.options.seeds),
            "field": self.grid.field,
            "reference": self.reference,
            "objective": {"name": self.objective.name, "direction": self.objective.direction},
            "texts": self.system.layout.text_names,
            "tables": dict(self.system.tables),
            "remarks": list(self.system.remarks([point.config for point in self.points()])),
            "published": [asdict(table) for table in self.system.published],
            "points": [
                {
                    "variant": point.variant,
                    "base": point.base,
                    "origin": point.origin,
                    "point": self.inputs.point_key(point.config),
                    "keys": self._keys(point),
                    "objective": self.value(point),
                    "config": point.config.model_dump(mode="json"),
                }
                for point in self.points()
            ],
        }

    @cached_property
    def executor(self) -> "Executor":
        from tuner.executor import Executor

        return Executor(self.inputs, self.options, self.models, self.terminal, self._stack)

    def _train(self, points: list[Point], say_plan: bool = False) -> None:
        work = self.missing(points)
        if set_aside_damaged(work, self.store, self.terminal.warn):
            work = self.missing(points)
        if say_plan:
            self.terminal.plan(
                len({key for point in points for key in self._keys(point)}), work, self.grid.extra
            )
        if not work:
            return
        if self.keep_models == "best":
            for point in points:
                for key in self._keys(point):
                    self._consider_model(key, point.config.model, just_trained=False)
        self.store.save_study(self.document())
        self.mirror.start()
        self.executor.run(work, self.keep_models != "none", self._on_done)

    def _add_points(self) -> None:
        for search in self.searches:
            while (wanted := self.grid.extra - len(search.points())) > 0:
                # The first proposal needs no Ray, and shows whether anything is left to propose.
                points = search.extend(1)
                if not points:
                    self.terminal.say("Optuna has no untried point left.")
                    break
                at_once = math.ceil(self.executor.resources.capacity / len(self.options.seeds))
                points += search.extend(min(wanted, at_once) - 1)
                self.terminal.say(f"Optuna proposes {'; '.join(point.variant for point in points)}")
                self._train(points)

    def _on_done(self, work: Work) -> None:
        if self.keep_models == "best":
            self._consider_model(work.key, work.config.model, work.train)
        self.mirror.add_run(self.name, work.key)

    def _consider_model(self, key: str, encoder: str, just_trained: bool) -> None:
        if metrics := self._validation(key):
            self.best_models.consider(key, encoder, self.objective.merit(metrics), just_trained)

    def _store_rows(self) -> None:
        for name, rows_hash in self.inputs.data["evaluations"].items():
            if self.store.rows(rows_hash) is None:
                self.store.add_rows(rows_hash, self.inputs.corpus.evaluations[name].to_dict("records"))

    def _keys(self, point: Point) -> list[str]:
        return self.inputs.run_keys(point.config, self.options.seeds)

    def _validation(self, key: str) -> dict[str, float] | None:
        return (
            self.store.metrics(key, self.inputs.data["evaluations"]["validation"])
            if self.store.record(key)
            else None
        )
