"""How well a fresh linear classifier reads a binary attribute from frozen features."""

import numpy as np


def probe_accuracy(
    train: np.ndarray, train_labels: np.ndarray, test: np.ndarray, test_labels: np.ndarray
) -> float:
    """Ridge regression on standardised features, with a penalty equal to their number."""
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import StandardScaler

    probe = make_pipeline(StandardScaler(), Ridge(alpha=train.shape[1])).fit(train, train_labels)
    return 100 * float(np.mean((probe.predict(test) > 0.5) == test_labels))
