"""How well a fresh linear classifier reads a binary attribute from frozen features."""

import numpy as np


def probe_accuracy(
    train: np.ndarray, train_labels: np.ndarray, test: np.ndarray, test_labels: np.ndarray
) -> float:
    """Ridge regression on standardised features, with a penalty equal to their number."""
    mean, scale, width = train.mean(0), train.std(0) + 1e-6, train.shape[1]
    known, unseen = (((part - mean) / scale).astype(np.float64) for part in (train, test))
    base_rate = train_labels.mean()
    weights = np.linalg.solve(known.T @ known + width * np.eye(width), known.T @ (train_labels - base_rate))
    return 100 * float(np.mean((unseen @ weights + base_rate > 0.5) == test_labels))
