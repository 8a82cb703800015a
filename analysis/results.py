"""One study's results, as data frames."""

import hashlib
import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from analysis.metrics import Metric, evaluate
from analysis.metrics.counts import Predicted
from analysis.metrics.fairness import rarest
from analysis.study.names import VALIDATION
from analysis.study.study import Study
from analysis.units import copies_of

Value = TypeVar("Value")
ONE_CLASS, NEAR_CHANCE, BELOW_CHANCE = "predicts one class", "near chance", "below chance"
MACHINE_TRAITS = {
    "device": "devices",
    "processor": "processors",
    "compute_type": "precisions",
    "torch": "versions of torch",
    "transformers": "versions of Transformers",
    "encoder_path": "paths through the encoder",
}


@dataclass(frozen=True)
class Results:
    study: Study
    metrics: Sequence[Metric]
    # One row a planned run: key, variant, model, seed, fold, chosen, origin, status, steps, …
    runs: pd.DataFrame
    # One row for each finished run and evaluation set: key, evaluation, and the metrics.
    figures: pd.DataFrame
    # One row for each finished run and epoch.
    epochs: pd.DataFrame
    # Each evaluation set's rows, and a run's predictions for them, by its key and the set's name.
    rows: Mapping[str, pd.DataFrame]
    predictions: Callable[[str, str], Predicted]
    # What is wrong with the whole study, to be said under every table.
    warnings: Sequence[str] = ()
    # Filled as the system's own metrics are computed, and read where their code is absent.
    own_figures: dict[str, Any] = field(default_factory=dict)
    # One row for each run trained for it, first stages too: its key, model's hash, machine and seconds.
    machines: pd.DataFrame = field(default_factory=pd.DataFrame)
    # The text to print for a variant, a set, a model or the data.
    print_as: Mapping[str, str] = field(default_factory=dict)
    # Numbers a set's rows by unit. Without it, the units are the copies of a text.
    units_of: Callable[[str], np.ndarray] | None = None
    # Of every finished run's predictions.
    predictions_digest: str = ""
    # For a run whose epoch these rows chose: each half's predictions at the epoch that the other half chose.
    cross_fitted: Callable[[str, str], Predicted | None] = lambda key, evaluation: None
    # Whether those have taken the place of the kept models' predictions.
    is_cross_fitted: bool = False
    # The results of the whole study, as its runs stored them, if these are a part or a view of those.
    source: "Results | None" = None
    _computed: dict[Any, Any] = field(default_factory=dict, init=False)

    @property
    def model(self) -> str:
        return ", ".join(self.runs["model"].unique())

    @property
    def positive(self) -> str:
        return positive_of(self.study, self.rows)

    @property
    def trained_models(self) -> list[str]:
        """The study's models that some variant trains or, if none does, those that its variants name."""
        ours = set(self.runs["model"])
        points = [point for point in self.study.points if point.leaves_a_model and point.row[0] in ours]
        usual = [point for point in points if not point.beside]
        return list(dict.fromkeys(str(point.config["model"]) for point in usual or points))

    @property
    def context(self) -> str:
        if not self.trained_models:
            return f"data {self.study.data.source}"
        models = ", ".join(self.trained_models)
        return f"model {models} · profile {self.study.question.profile} · data {self.study.data.source}"

    @property
    def plain_context(self) -> str:
        """With no path, for a paper."""
        if not self.trained_models:
            return f"on {self.plain_name(self.study.data.source)}"
        models = ", ".join(map(self.plain_name, self.trained_models))
        return f"{models}, trained on {self.plain_name(self.study.data.source)}"

    def printed(self, name: str) -> str:
        return self.print_as.get(name, name)

    def plain_name(self, source: str) -> str:
        return self.print_as.get(source, self.printed(self.study.plain_name(source)))

    @cached_property
    def caveats(self) -> list[str]:
        """How its runs' machines differ, to be said under every table."""
        found = []
        for name, plural in MACHINE_TRAITS.items():
            if name not in self.machines:
                continue
            # A model's kind decides its path.
            kinds = self.machines.groupby("model") if name == "encoder_path" else self.machines
            if np.max(kinds[name].nunique()) > 1:
                counts = self.machines[name].value_counts()
                found.append(f"{plural} ({', '.join(f'{value}: {runs}' for value, runs in counts.items())})")
        return (
            [f"These runs come from different {'; '.join(found)}. That may be part of a difference."]
            if found
            else []
        )

    @cached_property
    def headline(self) -> str:
        """The first set that has the primary metric and, if there is one, that chose no settings."""
        sets, primary = self.study.data.sets, self.study.question.metric
        having = set(self.figures.dropna(subset=primary)["evaluation"]) if primary in self.figures else set()
        by_fairness = sorted(sets, key=lambda name: bool(self.study.chosen_on(name)))
        return next((name for name in by_fairness if name in having), sets[0])

    @property
    def whole(self) -> "Results":
        return self.source or self

    @cached_property
    def judged(self) -> "Results":
        """As verdicts see them: no row is scored at an epoch that it chose."""
        if self.is_cross_fitted:
            return self
        if self.source:
            return next(part for part in self.source.judged.by_model if part.model == self.model)
        places = list(zip(self.figures["key"], self.figures["evaluation"], strict=True))
        fitted = {place: found for place in places if (found := self.cross_fitted(*place))}
        if not fitted:
            return self
        view = replace(
            self,
            predictions=lambda key, name: fitted.get((key, name)) or self.predictions(key, name),
            is_cross_fitted=True,
            source=self,
        )
        figures = [
            {"key": key, "evaluation": name, **view.evaluate([key], name)} if (key, name) in fitted else own
            for (key, name), own in zip(places, self.figures.to_dict("records"), strict=True)
        ]
        return replace(view, figures=pd.DataFrame(figures))

    @cached_property
    def by_model(self) -> list["Results"]:
        """Runs of different models are never averaged together."""
        parts = [runs for _, runs in self.runs.groupby("model", sort=False)]
        return [
            replace(self, runs=runs, machines=self._machines_of(runs), source=self.whole) for runs in parts
        ]

    def once(self, name: Any, compute: Callable[[], Value]) -> Value:
        if name not in self._computed:
            self._computed[name] = compute()
        return self._computed[name]

    def scored(self, evaluation: str | None = None) -> pd.DataFrame:
        """One row for each variant's finished seed, with its runs' `keys` and its metrics on one set."""
        name = evaluation or self.headline
        return self.once(("scored", name), lambda: self._scored(name))

    def metrics_on(self, evaluation: str | None = None) -> list[Metric]:
        return [metric for metric in self.metrics if metric.name in self.scored(evaluation)]

    def brief_metrics(self, evaluation: str | None = None) -> list[Metric]:
        """The primary one, and those that a short table has room for."""
        return [
            metric for metric in self.metrics_on(evaluation) if metric.in_brief or metric is self.metrics[0]
        ]

    def copies(self, evaluation: str) -> np.ndarray:
        return self.once(
            ("copies", evaluation), lambda: copies_of(self.rows[evaluation][self.study.data.texts])
        )

    def units(self, evaluation: str) -> np.ndarray:
        return self.once(("units", evaluation), lambda: (self.units_of or self.copies)(evaluation))

    def count_units(self, evaluation: str) -> int:
        return self.once(("unit count", evaluation), lambda: len(np.unique(self.units(evaluation))))

    def runs_of(self, seeds: pd.DataFrame) -> pd.DataFrame:
        """The single runs behind some rows of `scored`."""
        keys = [key for of_seed in seeds["keys"] for key in of_seed]
        by_key = self.once("by key", lambda: self.runs.drop_duplicates("key").set_index("key"))
        return by_key.loc[keys].reset_index()

    def correct(self, seeds: pd.DataFrame, evaluation: str) -> np.ndarray:
        """[seeds, rows]: the share of a seed's runs that are right, among those that saw the row."""
        labels = self.rows[evaluation]["label"].to_numpy()
        right, seen = np.zeros((2, len(seeds), len(labels)))
        for number, keys in enumerate(seeds["keys"]):
            for run in (self.predictions(key, evaluation) for key in keys):
                right[number, run.rows] += run.labels == labels[run.rows]
                seen[number, run.rows] += 1
        return np.divide(right, seen, out=np.full_like(right, np.nan), where=seen > 0)

    def figures_of(self, key: str, evaluation: str) -> dict[str, float]:
        """Those that one run has on a set."""
        by_run = self.once("by run", lambda: self.figures.set_index(["key", "evaluation"]).to_dict("index"))
        return {name: value for name, value in by_run[key, evaluation].items() if not pd.isna(value)}

    def has(self, key: str, evaluation: str) -> bool:
        """Whether a run has predictions for a set."""
        scored = self.once(
            "has", lambda: set(zip(self.figures["key"], self.figures["evaluation"], strict=True))
        )
        return (key, evaluation) in scored

    def flag(self, key: str, evaluation: str) -> str:
        """Why a run's figures on a set mean little, or ""."""
        if not self.has(key, evaluation):
            return ""

        def find() -> str:
            run = self.predictions(key, evaluation)
            labels = self.rows[evaluation]["label"].iloc[run.rows]
            firsts = ~labels.to_frame().assign(text=self.copies(evaluation)[run.rows]).duplicated().to_numpy()
            return degenerate(labels[firsts], run.labels[firsts])

        return self.once(("flag", key, evaluation), find)

    def learnt_nothing(self, keys: Sequence[str], evaluation: str) -> bool:
        """Whether half of these runs are at chance on validation too. A hard set alone shows no such thing.

        A run below chance has learnt something, such as a shortcut that these rows reverse.
        """
        has_classes = self.rows[evaluation]["label"].nunique() > 1
        telling = (VALIDATION, *([evaluation] if has_classes else []))
        sets = [name for name in telling if self.has(keys[0], name)] or [evaluation]
        idle = [all(self.flag(key, name) in (ONE_CLASS, NEAR_CHANCE) for name in sets) for key in keys]
        return 2 * sum(idle) >= len(keys)

    def evaluate(self, keys: Sequence[str], evaluation: str) -> dict[str, float]:
        """The metrics of some runs' predictions together."""
        predicted = Predicted.together([self.predictions(key, evaluation) for key in keys])
        figures = evaluate(
            self.rows[evaluation].iloc[predicted.rows].assign(**predicted.columns), self.metrics
        )
        for own in self.study.question.own_metrics:
            name = figures_name(tuple(keys), self.rows_name(evaluation), own.name)
            if own.name in figures:
                self.own_figures[name] = {"value": figures[own.name]}
            elif name in self.own_figures:
                figures[own.name] = self.own_figures[name]["value"]
        return figures

    def rows_name(self, evaluation: str) -> str:
        """For `own_figures`, which has other figures for the cross-fitted predictions."""
        data = self.study.data
        return data.evaluations[evaluation] + "halves" * (
            self.is_cross_fitted and data.is_validation(evaluation)
        )

    def _machines_of(self, runs: pd.DataFrame) -> pd.DataFrame:
        """By the model's hash, which first stages share."""
        if (machines := self.machines).empty:
            return machines
        return machines[machines["model"].isin(machines["model"][machines["key"].isin(runs["key"])])]

    def _scored(self, evaluation: str) -> pd.DataFrame:
        figures = self.figures[self.figures["evaluation"] == evaluation].dropna(axis=1, how="all")
        runs = self._whole_seeds()
        if runs.empty or figures.empty:
            return runs[:0].assign(keys=())
        runs = runs.merge(figures, on="key")
        if not self.study.data.is_cross_validated:
            return runs.assign(keys=[(key,) for key in runs["key"]])
        averaged = ["steps", "train_seconds", *figures.columns.drop(["key", "evaluation"])]
        seeds = pd.DataFrame(self._over_folds(runs, averaged, evaluation))
        return seeds.drop(
            columns=[m.name for m in self.metrics if m.name in seeds and seeds[m.name].isna().all()]
        )

    def _whole_seeds(self) -> pd.DataFrame:
        """A seed counts once all its folds are done, and its variant's tuned values are chosen."""
        chosen, wanted = self.runs[self.runs["chosen"]], len(self.study.data.splits)
        done = chosen["status"].eq("done").groupby([chosen[name] for name in ("model", "variant", "seed")])
        return chosen[done.transform("all") & (done.transform("size") == wanted)]

    def _over_folds(
        self, runs: pd.DataFrame, averaged: list[str], evaluation: str
    ) -> Iterator[dict[Any, Any]]:
        for _, seed in runs.groupby(["model", "variant", "seed"], sort=False):
            keys = tuple(seed.sort_values("fold")["key"])
            pooled = {}
            if self.study.data.is_pooled(evaluation):
                # The mean over folds must not stand in for a metric whose code is absent.
                pooled = {own.name: np.nan for own in self.study.question.own_metrics} | self.evaluate(
                    keys, evaluation
                )
            yield seed.iloc[0].to_dict() | seed[averaged].mean().to_dict() | pooled | {"keys": keys}


def positive_of(study: Study, rows: Mapping[str, pd.DataFrame]) -> str:
    """A study that has not stored one takes the rarest class of its validation rows."""
    labels = rows[study.data.sets[-1]]["label"]
    return study.question.positive or rarest(labels.astype(str).value_counts().to_dict())


def figures_name(*decided_by: object) -> str:
    return hashlib.sha256(repr(decided_by).encode()).hexdigest()[:20]


def degenerate(labels: pd.Series, predictions: np.ndarray) -> str:
    """Chance is what these predictions get on average when they are shuffled (Fleiss's test of kappa)."""
    gold = labels.value_counts(normalize=True)
    guessed = pd.Series(predictions).value_counts(normalize=True)
    if len(gold) < 2:
        return ""
    if len(guessed) == 1:
        return ONE_CLASS
    both = (gold * guessed).dropna()
    chance = both.sum()
    variance = max(chance + chance**2 - (both * (gold + guessed)).sum(), 0) / len(labels)
    gain, noise = np.mean(predictions == labels.to_numpy()) - chance, 2 * math.sqrt(variance)
    return "" if gain > noise else NEAR_CHANCE if gain >= -noise else BELOW_CHANCE


def by_variant(results: Results, evaluation: str | None = None) -> list[tuple[str, pd.DataFrame]]:
    """Each variant with its finished seeds; a sweep goes in the order of its values."""
    scored = results.scored(evaluation)
    if results.study.question.field and pd.api.types.is_numeric_dtype(scored["value"]):
        scored = scored.sort_values(["base", "value"], kind="stable")
    return [(str(variant), seeds) for variant, seeds in scored.groupby("variant", sort=False)]
