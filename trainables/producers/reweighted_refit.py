"""Refits the last layer of a first stage's model on the training rows that it has not seen, for `afr`."""

import numpy as np
import pandas as pd
import torch
from scipy import optimize, special

from analysis.groups import in_a_group, memberships
from trainables.data.groups import groups_of
from trainables.data.splitting import halves
from trainables.methods.afr import Afr, refitted_rows, row_weights
from trainables.producers.last_layer import LastLayerFit, last_layer

MOST_ITERATIONS = 200


class ReweightedRefit(LastLayerFit):
    def fit(self) -> None:
        train, validation, choices = self.given.train.tokens, self.given.validation, Afr(self.config).choices
        chosen = np.flatnonzero(refitted_rows(train.columns["label"], self.given.seed))
        layer, features, _ = last_layer(self.model, train, chosen)
        inputs, labels, self.rows_fitted = _with_ones(features), train.columns["label"][chosen], len(chosen)
        old = torch.column_stack([layer.weight, layer.bias]).detach().double().cpu().numpy()
        gold = special.softmax(inputs @ old.T, axis=1)[np.arange(len(labels)), labels]
        fits = [
            pulled_fit(inputs, labels, row_weights(gold, labels, gamma), old, pull) for gamma, pull in choices
        ]
        best = 0
        if len(fits) > 1:
            _, features, before = last_layer(self.model, validation.tokens)
            logits, labels = (
                _with_ones(features) @ np.transpose(fits, (0, 2, 1)),
                validation.tokens.columns["label"],
            )
            right, rows = logits.argmax(-1) == labels, validation.table
            second = halves(labels, groups_of(rows), self.given.validation_units, self.given.seed)
            for_first, for_second = (_best(right[:, half], rows[half]) for half in (second, ~second))
            self.answer_validation(np.where(second[:, None], logits[for_second], logits[for_first]), before)
            best = _best(right, rows)
        self.replace_layer(layer, fits[best][:, :-1], fits[best][:, -1])
        self.diagnostics = dict(zip(("afr_gamma", "afr_pull"), choices[best], strict=True))


def pulled_fit(
    inputs: np.ndarray, labels: np.ndarray, weights: np.ndarray, old: np.ndarray, pull: float
) -> np.ndarray:
    """Minimises Σ weight · cross entropy + pull · ‖layer − old‖²."""
    targets = np.eye(len(old))[labels]

    def loss_and_gradient(flat: np.ndarray) -> tuple[float, np.ndarray]:
        layer = flat.reshape(old.shape)
        logs = special.log_softmax(inputs @ layer.T, axis=1)
        loss = pull * ((layer - old) ** 2).sum() - weights @ (targets * logs).sum(axis=1)
        gradient = (weights[:, None] * (np.exp(logs) - targets)).T @ inputs + 2 * pull * (layer - old)
        return loss, gradient.ravel()

    options = {"maxiter": MOST_ITERATIONS}
    return optimize.minimize(
        loss_and_gradient, old.ravel(), jac=True, method="L-BFGS-B", options=options
    ).x.reshape(old.shape)


def _best(right: np.ndarray, rows: pd.DataFrame) -> int:
    """Of [choices, rows], the first whose worst group is best."""
    if rows.empty:
        return 0
    members = in_a_group(memberships(rows))
    return int(
        pd.DataFrame(right.T[members.index]).groupby(groups_of(members)).mean().min().to_numpy().argmax()
    )


def _with_ones(features: np.ndarray) -> np.ndarray:
    return np.column_stack([features, np.ones(len(features))])
