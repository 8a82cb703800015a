"""What the producers share that fit a new last layer into a first stage's model."""

from collections.abc import Mapping

import numpy as np
import torch
from torch import nn

from search_spaces import InputError
from trainables.classifier import Classifier, Output
from trainables.data.tokens import TokenisedRows
from trainables.inference import infer, lines_of, output_order
from trainables.producers.record import Training
from trainables.producers.with_classifier import WithClassifier

MOST_ITERATIONS = 1_000
# As a share of the features' usual size.
LEAST_SCALE = 0.01
# A logit.
NEVER = -1e4


class LastLayerFit(WithClassifier):
    # `fit` sets them.
    rows_fitted: int
    diagnostics: Mapping[str, float] = {}

    def replace_layer(self, layer: nn.Linear, weight: np.ndarray, bias: np.ndarray) -> None:
        layer.load_state_dict({"weight": torch.from_numpy(weight), "bias": torch.from_numpy(bias)})

    def answer_validation(self, logits: np.ndarray, before: Output) -> None:
        """For a fit that has seen the validation rows, and so gives each half's logits from the other."""
        rows, output = self.given.validation, Output(torch.from_numpy(logits), before.extras)
        self.validation_lines = lines_of(output, self.model, self.layout, rows.table, rows.tokens)

    def record(self) -> Training:
        return Training(
            train_examples=self.rows_fitted,
            train_seconds=self.seconds,
            steps=0,
            best_epoch=1,
            history=[{"epoch": 1, **self.score(self.given.validation)[0]}],
            diagnostics=dict(self.diagnostics),
            resumed_at_steps=[],
            environment=self.environment(),
        )


def last_layer(
    model: Classifier, rows: TokenisedRows, chosen: np.ndarray | None = None
) -> tuple[nn.Linear, np.ndarray, Output]:
    """The layer that gives the logits, its input for each row, and the model's output."""
    layers = [part for part in model.head.modules() if isinstance(part, nn.Linear) and part.bias is not None]
    seen: list[tuple[torch.Tensor, torch.Tensor]] = []
    if layers:
        with layers[-1].register_forward_hook(lambda _, given, out: seen.append((given[0].cpu(), out.cpu()))):
            output = infer(model, rows, chosen)
        features, outputs = (torch.cat(parts).float() for parts in zip(*seen, strict=True))
        back = output_order(rows.lengths()[slice(None) if chosen is None else chosen])
        if outputs.shape == output.logits.shape and torch.equal(outputs[back], output.logits):
            return layers[-1], features[back].double().numpy(), output
    raise InputError(
        f"{model.config.method} refits the head's last linear layer, and these logits come from none."
    )


def logistic_fit(
    features: np.ndarray, labels: np.ndarray, shares: np.ndarray, strength: float, classes: int
) -> tuple[np.ndarray, np.ndarray]:
    """A linear layer's weight and bias, for unscaled features. It never predicts a class with no rows."""
    weight, bias = np.zeros((classes, features.shape[1])), np.full(classes, NEVER)
    present = np.unique(labels)
    weight[present], bias[present] = _fit(features, labels, shares, strength) if len(present) > 1 else (0, 0)
    return weight, bias


def _fit(
    features: np.ndarray, labels: np.ndarray, shares: np.ndarray, strength: float
) -> tuple[np.ndarray, np.ndarray]:
    from sklearn.linear_model import LogisticRegression

    # A saturated unit varies by rounding alone, which must not be blown up to a feature's size.
    mean, scale = features.mean(0), features.std(0).clip(min=LEAST_SCALE * (np.abs(features).mean() or 1))
    fit = LogisticRegression(C=strength, max_iter=MOST_ITERATIONS).fit(
        (features - mean) / scale, labels, sample_weight=shares * len(labels)
    )
    weight = fit.coef_ / scale
    bias = fit.intercept_ - weight @ mean
    if len(weight) == 1:
        # For two classes, scikit-learn gives the second's logit against the first's.
        return np.concatenate([-weight, weight]) / 2, np.concatenate([-bias, bias]) / 2
    return weight, bias
