"""How far one text of a pair gets alone (Gururangan et al. 2018), by a linear model of its words."""

import warnings
from functools import cache
from typing import Any

import numpy as np
from scipy import sparse

from analysis.shortcuts.cues import Cue, Texts
from analysis.shortcuts.features import Features

# One unit in so many is held out.
HELD_OUT_ONE_IN = 5
MOST_WEIGHTS, MOST_ROWS = 10_000_000, 100_000
PASSES, PENALTY = 5, 1e-4


class AloneIsRight(Cue):
    """The rows whose label a model of one text gets right, though it was never fitted on their unit."""

    def __init__(
        self, words: Features, place: int, train: Texts, labels: np.ndarray, classes: list, units: np.ndarray
    ) -> None:
        self._place, self._train, self._labels, self._classes = (
            place,
            train.rows[train.names],
            labels,
            classes,
        )
        self._folds = (np.random.default_rng(0).permutation(units.max() + 1) % HELD_OUT_ONE_IN)[units]
        commonest = np.argsort(-np.diff(words.table.indptr), kind="stable")[: MOST_WEIGHTS // len(classes)]
        self._phrases = np.array(words.phrases)[commonest].tolist()
        self._table = sparse.csr_array(words.table[:, commonest])
        self._model_without = cache(self._fitted_without)
        # The first row of each held-out unit, so that the trials are independent.
        self.tried_on = np.flatnonzero((self._folds == 0) & (np.diff(units, prepend=-1) != 0))
        self.hits = int((self._predict(self._table[self.tried_on], 0) == labels[self.tried_on]).sum())

    def rows_of(self, texts: Texts) -> np.ndarray:
        # Under cross-validation the judged rows are the training rows.
        fold_of = dict(zip(self._train.itertuples(index=False, name=None), self._folds, strict=True))
        folds = np.array(
            [fold_of.get(row, 0) for row in texts.rows[texts.names].itertuples(index=False, name=None)]
        )
        table = sparse.csr_array(texts.words(self._place).table(self._phrases))
        predicted = np.empty(len(folds), int)
        for fold in np.unique(folds):
            predicted[folds == fold] = self._predict(table[folds == fold], fold)
        return texts.accept(np.array(self._classes, object)[predicted].tolist())

    def _fitted_without(self, fold: int) -> Any:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import SGDClassifier

        model = SGDClassifier("log_loss", alpha=PENALTY, max_iter=PASSES, average=True, random_state=0)
        fitted = np.random.default_rng(0).permutation(np.flatnonzero(self._folds != fold))[:MOST_ROWS]
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return model.fit(self._table[fitted].astype(np.float32), self._labels[fitted])

    def _predict(self, table: sparse.sparray, fold: int) -> np.ndarray:
        return self._model_without(fold).predict(table.astype(np.float32))
