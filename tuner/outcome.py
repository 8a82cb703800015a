"""A study as the store holds it: the JSON of its runs, and its results as data frames."""

from collections import Counter
from collections.abc import Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import TYPE_CHECKING, Any

from search_spaces.errors import InputError
from trainables.files import read_json_lines
from tuner.store import Document, Store

if TYPE_CHECKING:
    from analysis.results import Results

STATUSES = ("done", "failed", "missing")
FIGURES = ("train_examples", "steps", "train_seconds", "best_epoch")


@dataclass(frozen=True)
class Outcome:
    store: Store
    study: Document
    # What this command did. A full disk may keep an error out of the store.
    trained: Set[str] = frozenset()
    errors: Mapping[str, str] = field(default_factory=dict)
    # In a dry run, the runs that would be tried again count as missing, not failed.
    planned: Set[str] = frozenset()

    @cached_property
    def runs(self) -> list[Document]:
        return [self._run(point, seed, key) for point, seed, key in self._grid()]

    @cached_property
    def records(self) -> dict[str, Document]:
        return {key: record for _, _, key in self._grid() if (record := self.store.record(key))}

    def counts(self) -> Counter[str]:
        """Runs by status. A run that two variants share counts once."""
        return Counter({run["key"]: run["status"] for run in self.runs}.values())

    def summary(self) -> Document:
        """The JSON of `ablate`, `sweep` and `search`."""
        counts = self.counts()
        return {
            "study": self.study["name"],
            "trained": len(self.trained),
            "reused": counts["done"] - len(self.trained),
            "failed": counts["failed"],
            "runs": self.runs,
        }

    def results(self) -> "Results":
        import numpy as np
        import pandas as pd

        from analysis.results import Results

        study, hashes = self.study, self.study["evaluations"]
        done = {run["key"]: run for run in self.runs if run["status"] == "done"}
        runs = [
            {name: run[name] for name in ("key", "variant", "seed", "origin", "status", *FIGURES)}
            | {name: run["config"][name] for name in ("model", "report_epoch")}
            | {
                "base": point["base"],
                "objective": point["objective"],
                "value": run["config"].get(study["field"]),
            }
            | {f"diagnostic_{name}": value for name, value in run.get("diagnostics", {}).items()}
            for (point, _, _), run in zip(self._grid(), self.runs, strict=True)
        ]
        metrics = [
            {"key": key, "evaluation": name, **run["metrics"][name]}
            for key, run in done.items()
            for name in hashes
        ]
        epochs = [{"key": key, **entry} for key in done for entry in self.records[key]["history"]]
        rows = {name: self.store.rows(rows_hash) for name, rows_hash in hashes.items()}
        if None in rows.values():
            raise InputError(
                f"The rows of {study['name']} are damaged. To mend them, run: {study['command']}"
            )

        @cache
        def predictions(key: str, evaluation: str) -> np.ndarray:
            lines = read_json_lines(self.store.predictions_file(key, hashes[evaluation]))
            return np.array([line["prediction"] for line in lines], dtype=object)

        counts = self.counts()
        gaps = (
            f"Incomplete: of {counts.total()} runs, {counts['failed']} failed, {counts['missing']} missing."
        )
        return Results(
            study,
            pd.DataFrame(runs),
            pd.DataFrame(metrics or {"key": [], "evaluation": []}),
            pd.DataFrame(epochs),
            {name: pd.DataFrame(found) for name, found in rows.items()},
            predictions,
            [gaps] if counts["done"] < counts.total() else [],
        )

    def _grid(self) -> Iterator[tuple[Document, int, str]]:
        for point in self.study["points"]:
            for seed, key in zip(self.study["seeds"], point["keys"], strict=True):
                yield point, seed, key

    def _run(self, point: Document, seed: int, key: str) -> Document:
        store, hashes, record = self.store, self.study["evaluations"], self.records.get(key)
        run: dict[str, Any] = {
            "key": key,
            "variant": point["variant"],
            "seed": seed,
            "origin": point["origin"],
        }
        metrics = (
            {name: store.metrics(key, rows_hash) for name, rows_hash in hashes.items()} if record else {}
        )
        if record is None or None in metrics.values():
            error = None if key in self.planned else self.errors.get(key) or store.failure(key)
            run |= {"status": "failed", "error": error} if error else {"status": "missing"}
            return run | {
                "config": point["config"],
                **dict.fromkeys(FIGURES),
                "metrics": {},
                "predictions": {},
                "model": None,
            }
        model = store.model(key)
        return run | {
            "status": "done",
            "config": point["config"],
            **{name: record[name] for name in FIGURES},
            "metrics": metrics,
            "diagnostics": record["diagnostics"],
            "predictions": {
                name: str(store.predictions_file(key, rows_hash)) for name, rows_hash in hashes.items()
            },
            "model": str(model) if model else None,
        }
