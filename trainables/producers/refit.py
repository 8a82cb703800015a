"""Refits the last layer of a first stage's model on the validation rows, for `dfr`.

A logistic regression on standardised features, in which every group weighs the same. The paper averages
L1 fits on balanced samples; one weighted L2 fit uses every row, and a tiny group does not shrink the rest.
"""

import numpy as np
import torch
from torch import nn

from search_spaces import InputError
from trainables.classifier import Classifier, Output
from trainables.data.groups import groups_of
from trainables.data.splitting import halves
from trainables.data.tokens import TokenisedRows
from trainables.inference import infer, lines_of, output_order
from trainables.methods.balanced import equal_shares
from trainables.producers.record import Training
from trainables.producers.with_classifier import WithClassifier

MOST_ITERATIONS = 1_000
# As a share of the features' usual size.
LEAST_SCALE = 0.01
# A logit.
NEVER = -1e4


class Refit(WithClassifier):
    def fit(self) -> None:
        rows, tokens = self.given.validation.table, self.given.validation.tokens
        output = refit(self.model, tokens, groups_of(rows), self.given.validation_units)
        self.validation_lines = lines_of(output, self.model, self.layout, rows, tokens)

    def record(self) -> Training:
        return Training(
            train_examples=len(self.given.validation.table),
            train_seconds=self.seconds,
            steps=0,
            best_epoch=1,
            history=[{"epoch": 1, **self.score(self.given.validation)[0]}],
            diagnostics={},
            resumed_at_steps=[],
            environment=self.environment(),
        )


def refit(model: Classifier, rows: TokenisedRows, groups: np.ndarray, units: np.ndarray) -> Output:
    """Changes the model. Returns the rows' output, each half's from a fit on the other half."""
    layer, features, before = _last_layer(model, rows)
    labels, strength = rows.columns["label"], model.config.dfr_c
    classes = layer.out_features
    logits = np.empty((len(labels), classes))
    second = halves(labels, groups, units, model.seed)
    for half in (second, ~second):
        weight, bias = balanced_fit(features[~half], labels[~half], groups[~half], strength, classes)
        logits[half] = features[half] @ weight.T + bias
    weight, bias = balanced_fit(features, labels, groups, strength, classes)
    layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})
    return Output(torch.from_numpy(logits), before.extras)


def balanced_fit(
    features: np.ndarray, labels: np.ndarray, groups: np.ndarray, strength: float, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """A linear layer's weight and bias, for unscaled features. It never predicts a class with no rows."""
    weight, bias = np.zeros((classes, features.shape[1])), np.full(classes, NEVER)
    present = np.unique(labels)
    weight[present], bias[present] = _fit(features, labels, groups, strength) if len(present) > 1 else (0, 0)
    return weight, bias


def _fit(
    features: np.ndarray, labels: np.ndarray, groups: np.ndarray, strength: float
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import LogisticRegression

    # A saturated unit varies by rounding alone, which must not be blown up to a feature's size.
    mean, scale = features.mean(0), features.std(0).clip(min=LEAST_SCALE * (np.abs(features).mean() or 1))
    fit = LogisticRegression(C=strength, max_iter=MOST_ITERATIONS).fit(
        (features - mean) / scale, labels, sample_weight=equal_shares(groups) * len(labels)
    )
    weight = fit.coef_ / scale
    bias = fit.intercept_ - weight @ mean
    if len(weight) == 1:
        # For two classes, scikit-learn gives the second's logit against the first's.
        return np.concatenate([-weight, weight]) / 2, np.concatenate([-bias, bias]) / 2
    return weight, bias


def _last_layer(model: Classifier, rows: TokenisedRows) -> tuple[nn.Linear, np.ndarray, Output]:
    """The layer that gives the logits, its input for each row, and the model's output."""
    layers = [part for part in model.head.modules() if isinstance(part, nn.Linear) and part.bias is not None]
    seen: list[tuple[torch.Tensor, torch.Tensor]] = []
    if layers:
        with layers[-1].register_forward_hook(lambda _, given, out: seen.append((given[0].cpu(), out.cpu()))):
            output = infer(model, rows)
        features, outputs = (torch.cat(parts).float() for parts in zip(*seen, strict=True))
        back = output_order(rows.lengths())
        if outputs.shape == output.logits.shape and torch.equal(outputs[back], output.logits):
            return layers[-1], features[back].double().numpy(), output
    raise InputError("dfr refits the head's last linear layer, and this classifier's logits come from none.")
