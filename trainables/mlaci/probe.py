"""How well a fresh linear classifier reads a binary attribute from frozen features."""

import numpy as np


def probe_accuracy(
    train: np.ndarray, train_labels: np.ndarray, test: np.ndarray, test_labels: np.ndarray
) -> float:
    """Ridge regression on standardised features, with a penalty equal to their number.

    scikit-learn has it, but takes a worker longer to import than a small run takes to train.
    """
    train, share, width = train.astype(np.float64), train_labels.mean(), train.shape[1]
    mean, spread = train.mean(0), np.where(np.ptp(train, axis=0) > 0, train.std(0), 1)
    known = (train - mean) / spread
    weights = np.linalg.solve(known.T @ known + width * np.eye(width), known.T @ (train_labels - share))
    return 100 * float(np.mean(((test - mean) / spread @ weights + share > 0.5) == test_labels))
