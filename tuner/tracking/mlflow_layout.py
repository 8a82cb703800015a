"""How a study looks in MLflow: a parent run for each config, a child for each run, and one for the study."""

import shutil
from collections import defaultdict
from statistics import fmean, stdev

import pandas as pd
from mlflow import MlflowClient

from analysis.report.page import write_report
from analysis.results import Results
from analysis.study.names import HELD_OUT
from analysis.study.points import PointRecord
from trainables.files import digest
from tuner.store.outcome import STATUSES, Outcome, figures_of, point_label
from tuner.store.records import RunRecord
from tuner.store.results import results_of
from tuner.store.store import Store
from tuner.tracking.links import view_key
from tuner.tracking.mirror import named_experiment
from tuner.tracking.mlflow_client import LONGEST_TAG, PARENT_TAG, Experiment
from tuner.tracking.set_names import SetNames
from tuner.tracking.view import StudyView

# MLflow's table prints every digit of a parent's means.
DECIMALS = 2


class StudyMirror:
    def __init__(self, client: MlflowClient, store: Store, name: str) -> None:
        self.store, self.name, self._stages = store, name, set[str]()
        self._load()
        self.experiment = Experiment(client, store, named_experiment() or self.study.question.system)
        # By run and rows: the study's figures, which include metrics that are newer than the run.
        self._completed: dict[tuple[str, str], dict[str, float]] = {}

    def write_run(self, key: str) -> None:
        if key not in self.points:
            self._load()
        point, record = self.points[key], self.store.record(key)
        if record is None:
            return
        metrics = self._metrics(record)
        state = [record.finished, metrics]
        tags = self._tags(point, "seed") | {PARENT_TAG: self._parent(point)}
        environment = record.environment.as_json() if record.environment else {}
        tags |= {f"environment.{name}": str(value) for name, value in environment.items()}
        self.experiment.run_id(key, _run_name(point, record), tags, record.config | _place(record))
        for stage in record.first_stages:
            self._write_first_stage(self.store.record(stage.key), record, point)
        if self.experiment.is_current(key, state):
            return
        logged = [(name, value, 0) for name, value in metrics.items()]
        for entry in record.history:
            logged += [
                (f"epoch_{name}", value, int(entry["epoch"]))
                for name, value in entry.items()
                if name != "epoch"
            ]
        # A later time, so that MLflow shows a metric's new value once its function has changed.
        seconds = self.study.updated if self.study.question.own_metrics else record.finished
        with self.experiment.updating(key, state, logged, seconds) as artifacts:
            (artifacts / "predictions").mkdir()
            for name, rows_hash in self._evaluations(record).items():
                shutil.copyfile(
                    self.store.predictions_file(key, rows_hash), artifacts / "predictions" / f"{name}.jsonl"
                )

    def renamed_studies(self) -> list[str]:
        """Those whose views still have a name that this study has put in dispute."""
        self._load()
        is_mirrored = self.store.derived.is_mirrored
        return sorted(
            name for name in self.sets.rivals[self.name] if not is_mirrored(self._names_receipt(name))
        )

    def write_all(self) -> None:
        self._load()
        study, outcome = self.study, Outcome(self.store, self.study)
        results, counts = results_of(outcome), outcome.counts()
        self._completed = {
            (run.slot.key, study.data.sets_of(run.slot.fold)[name]): results.figures_of(run.slot.key, name)
            for run in outcome.runs
            for name in run.metrics
        }
        for key in self.points:
            self.write_run(key)
        view = StudyView(view_key(self.store, self.name), results)
        # Variants that are one run share a parent.
        for point in {point.point: point for point in reversed(study.points)}.values():
            self._write_parent(point, results, view.tags(point))
        self.experiment.save_view(
            view.key, view.search, view.columns(self.sets.of[self.name][results.headline])
        )
        self.store.derived.note_experiment(self.name, self.experiment.id)
        self.store.derived.note_mirrored(self._names_receipt(self.name), self.name)
        state = [
            study.question.reference,
            study.question.margin,
            study.verdicts.own_figures,
            [(run.slot.key, run.metrics) for run in outcome.runs],
        ]
        params = study.question.model_dump(include={"kind", "profile", "seeds", "command"}) | {
            "data": study.data.source
        }
        key = f"{view.key} {self.name}" if study.question.is_named else self.name
        self.experiment.run_id(key, self.name, {"level": "study"}, params)
        if not self.experiment.is_current(key, state):
            figures = [(f"runs_{status}", counts[status], 0) for status in STATUSES]
            # Parameters cannot change, and a named study grows.
            tags = {"study": self.name, "command": study.question.command[:LONGEST_TAG]}
            with self.experiment.updating(key, state, figures, study.updated, tags) as artifacts:
                write_report(results, artifacts)

    def _write_first_stage(self, first: RunRecord | None, record: RunRecord, point: PointRecord) -> None:
        """Under the first variant that needs it, unless it is a variant's run itself."""
        if first is None or first.key in self.points or first.key in self._stages:
            return
        self._stages.add(first.key)
        key, tags = (
            f"first stage {first.key}",
            self._tags(point, "first_stage") | {PARENT_TAG: self._parent(point)},
        )
        self.experiment.run_id(
            key, f"first stage of {_run_name(point, record)}", tags, first.config | _place(first)
        )
        if not self.experiment.is_current(key, first.finished):
            last = {
                f"validation_{name}": value
                for name, value in first.reported_epoch.items()
                if "train" not in name and name != "epoch"
            }
            logged = [(name, float(value or 0), 0) for name, value in (figures_of(first) | last).items()]
            with self.experiment.updating(key, first.finished, logged, first.finished):
                pass

    def _load(self) -> None:
        studies = self.store.studies()
        self.study = next(study for study in studies if study.name == self.name)
        self.points = {key: point for point in reversed(self.study.points) for key in point.keys}
        # Studies share runs, so a parent's seeds and a run's evaluation sets come from all of them.
        self.keys_of: dict[str, set[str]] = defaultdict(set)
        for point in (point for study in studies for point in study.points):
            self.keys_of[point.point].update(point.keys)
        self.sets = SetNames(studies)

    def _names_receipt(self, study: str) -> str:
        return digest(["set names", study, self.sets.of[study]])

    def _evaluations(self, record: RunRecord) -> dict[str, str]:
        sets = self.sets.rows[record.point, record.fold]
        return {
            name: rows_hash for name, rows_hash in sets.items() if self.store.metrics(record.key, rows_hash)
        }

    def _metrics(self, record: RunRecord) -> dict[str, float]:
        metrics = {name: float(value or 0) for name, value in figures_of(record).items()} | record.diagnostics
        for evaluation, rows_hash in self._evaluations(record).items():
            scored = (
                self._completed.get((record.key, rows_hash))
                or self.store.metrics(record.key, rows_hash)
                or {}
            )
            metrics |= {f"{evaluation}_{name}": value for name, value in scored.items()}
        return metrics

    def _seed_metrics(self, records: list[RunRecord], results: Results) -> dict[str, float]:
        """Of one seed's runs: their mean, and on the held-out rows, their predictions together."""
        metrics = pd.DataFrame(map(self._metrics, records)).mean().to_dict()
        if self.study.data.is_cross_validated:
            keys = [record.key for record in sorted(records, key=lambda record: record.fold or 0)]
            logged_as, pooled = self.sets.of[self.name][HELD_OUT], results.evaluate(keys, HELD_OUT)
            if logged_as != HELD_OUT:
                # Under the plain name, the folds' mean must not take the place of their pooled figure.
                metrics = {name: metrics[name] for name in metrics if not name.startswith(f"{HELD_OUT}_")}
            metrics |= {f"{logged_as}_{name}": value for name, value in pooled.items()}
        return metrics

    def _parent(self, point: PointRecord) -> str:
        return self.experiment.run_id(
            point.point, point_label(point.variant, point.tuned), self._tags(point, "config"), point.config
        )

    def _write_parent(self, point: PointRecord, results: Results, tags: dict[str, str]) -> None:
        # Under folds a seed's figures come from its runs together, which only this study's results can give.
        keys = (
            set(point.keys) & set(results.figures["key"])
            if self.study.data.is_cross_validated
            else self.keys_of[point.point]
        )
        by_seed: dict[int, list[RunRecord]] = defaultdict(list)
        for record in filter(None, map(self.store.record, sorted(keys))):
            by_seed[record.seed].append(record)
        whole = [records for records in by_seed.values() if len(records) == len(self.study.data.splits)]
        values = defaultdict(list)
        for records in whole:
            for name, value in self._seed_metrics(records, results).items():
                values[name].append(value)
        if not whole or self.experiment.is_current(point.point, [values, tags]):
            return
        # The step is the number of seeds, so MLflow shows the figure with the most.
        logged = [("seeds", float(len(whole)), len(whole))]
        logged += [
            (f"{name}_mean", round(fmean(seeds), DECIMALS), len(seeds)) for name, seeds in values.items()
        ]
        logged += [
            (f"{name}_std", round(stdev(seeds), DECIMALS), len(seeds))
            for name, seeds in values.items()
            if len(seeds) > 1
        ]
        self._parent(point)
        with self.experiment.updating(point.point, [values, tags], logged, self.study.updated, tags):
            pass

    def _tags(self, point: PointRecord, level: str) -> dict[str, str]:
        tags = {
            "level": level,
            "variant": point.variant,
            "origin": point.origin,
            "data": self.study.data.source,
        }
        if self.study.data.is_cross_validated:
            tags["folds"] = str(len(self.study.data.splits))
        return tags


def _place(record: RunRecord) -> dict[str, int]:
    return {"seed": record.seed} if record.fold is None else {"seed": record.seed, "fold": record.fold}


def _run_name(point: PointRecord, record: RunRecord) -> str:
    place = (f"{axis} {number}" for axis, number in _place(record).items())
    return " ".join([point_label(point.variant, point.tuned), *place])
