"""Calls a user's own training function, and checks what it returns."""

import inspect
import random
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
import torch

from analysis.metrics.counts import NO_GROUP
from search_spaces.layout import GROUP
from trainables.data.cells import key_of
from trainables.data.hints import listed
from trainables.lines import Line, lines_from, lines_of_classes
from trainables.machine.device import device_name, use_device
from trainables.methods.added.added import classes_by_name
from trainables.methods.added.function import AddedFunction
from trainables.methods.added.own_modules import imported_afresh
from trainables.producers.producer import Examples, Materials, Producer
from trainables.producers.record import Environment

SEEDS_OF_ANY_LIBRARY = 2**31


class UsersFunction(Producer):
    def __init__(self, given: Materials) -> None:
        super().__init__(given)
        self.method, self._classes = AddedFunction(given.config), classes_by_name(self.layout)
        self._lines: dict[str, list[Line]] = {}

    def fit(self) -> None:
        given, what = self.given, self.method.added.what
        # A condition holds the label, and a group may.
        sets = {name: each.table[["id", *self.layout.text_names]].copy() for name, each in given.sets.items()}
        frames = dict(sets)
        offered = {
            "train": lambda: self._labelled(given.train.table),
            "validation": lambda: self._labelled(given.validation.table),
            "sets": lambda: sets,
            "seed": lambda: given.seed % SEEDS_OF_ANY_LIBRARY,
        }
        for seed_one in (random.seed, np.random.seed, torch.manual_seed):
            seed_one(given.seed)
        try:
            with imported_afresh(self.method.added) as function:
                named = inspect.signature(function).parameters
                arguments = {name: make() for name, make in offered.items() if name in named}
                returned = function(**arguments, **self.method.settings)
        except SystemExit as stop:
            raise RuntimeError(f"{what} called exit({stop.code!r}).") from stop
        if not isinstance(returned, Mapping) or not returned.keys() >= given.sets.keys():
            found = (
                f"one with {listed(returned)}" if isinstance(returned, Mapping) else type(returned).__name__
            )
            raise ValueError(
                f"{what} must return a dict with {listed(given.sets)}, not {found or 'nothing'}."
            )
        for name, examples in given.sets.items():
            try:
                _refuse_if_reordered(frames[name], examples.table, returned[name])
                self._lines[name] = self._checked(returned[name], examples.table)
            except ValueError as error:
                raise ValueError(f"For {name}, {what} {error}") from None

    def predict(self, examples: Examples) -> list[Line]:
        return next(self._lines[name] for name, each in self.given.sets.items() if each is examples)

    def probabilities(self, examples: Examples) -> np.ndarray:
        return np.array(
            [
                [*line["probabilities"].values()] or [line["prediction"] == c for c in self.layout.classes]
                for line in self.predict(examples)
            ],
            float,
        )

    def environment(self) -> Environment:
        if not self.given.use_gpu:
            return super().environment()
        on_a_gpu = {"device": device_name(use_device(gpu=True)), "processor": None}
        return super().environment().model_copy(update=on_a_gpu)

    def _labelled(self, rows: pd.DataFrame) -> pd.DataFrame:
        frame = rows[["id", *self.layout.text_names, "label", *self.layout.attribute_names]].copy()
        return (
            frame.assign(**{GROUP: rows["category"].mask(rows["category"] == NO_GROUP)})
            if "category" in rows
            else frame
        )

    def _checked(self, answers: Any, rows: pd.DataFrame) -> list[Line]:
        if not isinstance(answers, pd.DataFrame | pd.Series):
            answers = answers.tolist() if hasattr(answers, "tolist") else answers
            if not isinstance(answers, list | tuple) or not all(map(pd.api.types.is_scalar, answers)):
                raise ValueError(
                    "must return a list of classes, or a data frame with each class's probabilities."
                )
            answers = pd.Series(answers, dtype=object)
        if len(answers) != len(rows):
            raise ValueError(f"returned {len(answers):,} predictions for {len(rows):,} rows.")
        answers = answers.iloc[_order_of(answers.index, pd.Index(rows["id"]))]
        if isinstance(answers, pd.Series):
            codes, distinct = pd.factorize(answers, use_na_sentinel=False)
            return lines_of_classes(np.array(self._as_classes(distinct), object)[codes], self.layout, rows)
        return lines_from(self._as_probabilities(answers), self.layout, rows)

    def _as_probabilities(self, frame: pd.DataFrame) -> np.ndarray:
        names = sorted(map(self.layout.name_of, self.layout.classes))
        if isinstance(frame.columns, pd.RangeIndex) and names != list(map(str, frame.columns)):
            raise ValueError(
                "returned columns with no names. Name each by its class, as in columns=model.classes_."
            )
        places = list(map(self.layout.classes.index, self._as_classes(frame.columns)))
        shares = np.zeros((len(frame), len(self.layout.classes)))
        shares[:, places] = frame.to_numpy(float)
        if not ((shares >= 0).all() and np.allclose(shares.sum(-1), 1, atol=1e-2)):
            raise ValueError("returned a data frame whose rows are not probabilities that sum to 1.")
        return shares

    def _as_classes(self, values: Any) -> list[Any]:
        if strangers := [value for value in values if key_of(value) not in self._classes]:
            raise ValueError(
                f"returned {listed(strangers)}, and the classes are {listed(self.layout.classes)}. They are "
                "matched by name, never by position."
            )
        return [self._classes[key_of(value)] for value in values]


def _refuse_if_reordered(frame: pd.DataFrame, rows: pd.DataFrame, answers: Any) -> None:
    is_by_id = isinstance(answers, pd.Series | pd.DataFrame) and answers.index.name == "id"
    if not is_by_id and "id" in frame and list(map(str, frame["id"])) != list(map(str, rows["id"])):
        raise ValueError("changed the order of the set's rows. Sort a copy, or index the answers by `id`.")


def _order_of(index: pd.Index, ids: pd.Index) -> np.ndarray:
    """For each of a set's rows, the place of its answer. An index of the rows' ids decides it."""
    # An id that has been through a file may have become a number.
    written, ids, places = index.astype(str), ids.astype(str), np.arange(len(ids))
    may_be_places = index.name != "id" and set(index) == set(places.tolist())
    if set(written) == set(ids) and (not may_be_places or written.equals(ids)):
        return written.get_indexer(ids)
    if index.name == "id":
        raise ValueError(f"returned no prediction for the ids {listed(ids.difference(written)[:3])}.")
    if isinstance(index, pd.RangeIndex) and index.step > 0:
        return places
    if set(written) == set(ids):
        raise ValueError(
            "returned rows whose index may be their ids or their places, which are in another order. Name "
            "the index `id` if it holds the ids, or return a list."
        )
    if not np.array_equal(index, places):
        raise ValueError(
            "returned rows whose index is in another order than the set's. Keep the set's order, or index "
            "them by `id`."
        )
    return places
