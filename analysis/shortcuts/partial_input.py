"""How far one text of a pair gets alone (Gururangan et al. 2018), by a linear model of its words."""

import warnings

import numpy as np
from scipy import sparse

from analysis.shortcuts.cues import Cue, Texts
from analysis.shortcuts.features import Features

# One unit in so many is held out.
HELD_OUT_ONE_IN = 5
MOST_WEIGHTS, MOST_ROWS = 10_000_000, 100_000
PASSES, PENALTY = 5, 1e-4


class AloneIsRight(Cue):
    """The rows whose label a model of one text gets right."""

    def __init__(
        self, words: Features, place: int, labels: np.ndarray, classes: list, units: np.ndarray
    ) -> None:
        from sklearn.exceptions import ConvergenceWarning
        from sklearn.linear_model import SGDClassifier

        is_held_out = (np.random.default_rng(0).permutation(units.max() + 1) % HELD_OUT_ONE_IN == 0)[units]
        commonest = np.argsort(-np.diff(words.table.indptr), kind="stable")[: MOST_WEIGHTS // len(classes)]
        self._phrases, self._place, self._classes = (
            np.array(words.phrases)[commonest].tolist(),
            place,
            classes,
        )
        table = sparse.csr_array(words.table[:, commonest])
        self._model = SGDClassifier("log_loss", alpha=PENALTY, max_iter=PASSES, average=True, random_state=0)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = np.random.default_rng(0).permutation(np.flatnonzero(~is_held_out))[:MOST_ROWS]
            self._model.fit(table[fitted].astype(np.float32), labels[fitted])
        # The first row of each held-out unit, so that the trials are independent.
        self.tried_on = np.flatnonzero(is_held_out & (np.diff(units, prepend=-1) != 0))
        self.hits = int((self._predict(table[self.tried_on]) == labels[self.tried_on]).sum())

    def rows_of(self, texts: Texts) -> np.ndarray:
        predicted = np.array(self._classes, object)[
            self._predict(texts.words(self._place).table(self._phrases))
        ]
        return texts.accept(predicted.tolist())

    def _predict(self, table: sparse.sparray) -> np.ndarray:
        return self._model.predict(table.astype(np.float32))
