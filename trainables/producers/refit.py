"""Refits the last layer of a first stage's model on the validation rows, for `dfr`.

A logistic regression on standardised features, in which every group weighs the same. The paper averages
L1 fits on balanced samples; one weighted L2 fit uses every row, and a tiny group does not shrink the rest.
"""

import numpy as np

from trainables.data.groups import groups_of
from trainables.data.splitting import halves
from trainables.methods.balanced import equal_shares
from trainables.producers.last_layer import LastLayerFit, last_layer, logistic_fit


class Refit(LastLayerFit):
    def fit(self) -> None:
        rows, strength = self.given.validation, self.model.config.dfr_c
        layer, features, before = last_layer(self.model, rows.tokens)
        labels, groups, classes = rows.tokens.columns["label"], groups_of(rows.table), layer.out_features
        logits, self.rows_fitted = np.empty((len(labels), classes)), len(labels)
        second = halves(labels, groups, self.given.validation_units, self.given.seed)
        for half in (second, ~second):
            weight, bias = balanced_fit(features[~half], labels[~half], groups[~half], strength, classes)
            logits[half] = features[half] @ weight.T + bias
        self.replace_layer(layer, *balanced_fit(features, labels, groups, strength, classes))
        self.answer_validation(logits, before)


def balanced_fit(
    features: np.ndarray, labels: np.ndarray, groups: np.ndarray, strength: float, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    return logistic_fit(features, labels, equal_shares(groups), strength, classes)
