"""Erases the group from a first stage's features and refits its last layer, for `leace`."""

import numpy as np

from trainables.methods.columns import SLICE
from trainables.methods.leace import eraser
from trainables.producers.last_layer import LastLayerFit, last_layer, logistic_fit


class ErasedRefit(LastLayerFit):
    def fit(self) -> None:
        rows = self.given.train.tokens
        layer, features, _ = last_layer(self.model, rows)
        matrix, shift = eraser(features, rows.columns[SLICE])
        shares, self.rows_fitted = np.full(len(rows), 1 / len(rows)), len(rows)
        weight, bias = logistic_fit(
            features @ matrix.T + shift,
            rows.columns["label"],
            shares,
            self.model.config.leace_c,
            layer.out_features,
        )
        # The eraser is affine, so the layer takes it in, and the model keeps its shape.
        self.replace_layer(layer, weight @ matrix, weight @ shift + bias)
