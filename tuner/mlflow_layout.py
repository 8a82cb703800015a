"""How a study looks in MLflow: a parent run for each config, a child for each seed, and one for the study."""

import shutil
from collections import defaultdict
from statistics import fmean, stdev

from mlflow import MlflowClient

from analysis.report import write_report
from tuner.mirror import named_experiment
from tuner.mlflow_client import Experiment
from tuner.outcome import FIGURES, STATUSES, Outcome
from tuner.store import Document, Store


class StudyMirror:
    def __init__(self, client: MlflowClient, store: Store, name: str) -> None:
        self.store, self.name = store, name
        self._load()
        self.experiment = Experiment(client, store, named_experiment() or self.study["system"])

    def write_run(self, key: str) -> None:
        if key not in self.points:
            self._load()
        point, record = self.points[key], self.store.record(key)
        if record is None:
            return
        metrics = self._metrics(record)
        state = [record["finished"], sorted(metrics)]
        if self.experiment.is_current(key, state):
            return
        tags = self._tags(point, "seed") | {"mlflow.parentRunId": self._parent(point)}
        tags |= {f"environment.{name}": str(value) for name, value in record["environment"].items()}
        params = record["config"] | {"seed": record["seed"]}
        self.experiment.run_id(key, f"{point['variant']} seed {record['seed']}", tags, params)
        logged = [(name, value, 0) for name, value in metrics.items()]
        for entry in record["history"]:
            logged += [
                (f"epoch_{name}", value, entry["epoch"]) for name, value in entry.items() if name != "epoch"
            ]
        with self.experiment.updating(key, state, logged, record["finished"]) as artifacts:
            (artifacts / "predictions").mkdir()
            for name, rows_hash in self._evaluations(record).items():
                shutil.copyfile(
                    self.store.predictions_file(key, rows_hash), artifacts / "predictions" / f"{name}.jsonl"
                )

    def write_all(self) -> None:
        self._load()
        for key in self.points:
            self.write_run(key)
        for point in self.study["points"]:
            self._write_parent(point)
        outcome = Outcome(self.store, self.study)
        counts = outcome.counts()
        state = [self.study["reference"], [(run["key"], run["metrics"]) for run in outcome.runs]]
        if not self.experiment.is_current(self.name, state):
            params = {name: self.study[name] for name in ("kind", "profile", "data", "seeds", "command")}
            self.experiment.run_id(self.name, self.name, {"level": "study"}, params)
            figures = [(f"runs_{status}", counts[status], 0) for status in STATUSES]
            with self.experiment.updating(self.name, state, figures, self.study["updated"]) as artifacts:
                write_report(outcome.results(), artifacts)

    def _load(self) -> None:
        studies = self.store.studies()
        self.study = next(study for study in studies if study["name"] == self.name)
        self.points = {key: point for point in self.study["points"] for key in point["keys"]}
        # Studies share runs, so a parent's seeds and a run's evaluation sets come from all of them.
        self.keys_of: dict[str, set[str]] = defaultdict(set)
        self.names_of: dict[str, dict[tuple[str, str], None]] = defaultdict(dict)
        for study in sorted(studies, key=lambda study: study["created"]):
            for point in study["points"]:
                self.keys_of[point["point"]].update(point["keys"])
                self.names_of[point["point"]] |= dict.fromkeys(study["evaluations"].items())

    def _evaluations(self, record: Document) -> dict[str, str]:
        """By name. Where studies gave one name to different rows, the later ones get part of their hash."""
        named: dict[str, str] = {}
        for name, rows_hash in self.names_of[record["point"]]:
            named[f"{name}_{rows_hash[:6]}" if name in named else name] = rows_hash
        return {
            name: rows_hash
            for name, rows_hash in named.items()
            if self.store.metrics(record["key"], rows_hash)
        }

    def _metrics(self, record: Document) -> dict[str, float]:
        metrics = {name: record[name] for name in FIGURES} | record["diagnostics"]
        for evaluation, rows_hash in self._evaluations(record).items():
            scored = self.store.metrics(record["key"], rows_hash) or {}
            metrics |= {f"{evaluation}_{name}": value for name, value in scored.items()}
        return metrics

    def _parent(self, point: Document) -> str:
        return self.experiment.run_id(
            point["point"], point["variant"], self._tags(point, "config"), point["config"]
        )

    def _write_parent(self, point: Document) -> None:
        records = list(filter(None, map(self.store.record, sorted(self.keys_of[point["point"]]))))
        values = defaultdict(list)
        for record in records:
            for name, value in self._metrics(record).items():
                values[name].append(value)
        if not records or self.experiment.is_current(point["point"], values):
            return
        # The step is the number of seeds, so MLflow shows the figure with the most.
        logged = [("seeds", float(len(records)), len(records))]
        logged += [(f"{name}_mean", fmean(seeds), len(seeds)) for name, seeds in values.items()]
        logged += [
            (f"{name}_std", stdev(seeds), len(seeds)) for name, seeds in values.items() if len(seeds) > 1
        ]
        self._parent(point)
        with self.experiment.updating(
            point["point"], values, logged, max(record["finished"] for record in records)
        ):
            pass

    def _tags(self, point: Document, level: str) -> dict[str, str]:
        return {
            "level": level,
            "variant": point["variant"],
            "origin": point["origin"],
            "data": self.study["data"],
        }
