"""The two kinds of head. The validity head and the adversary are of the same kind."""

from collections.abc import Sequence

from torch import nn


def authors_head(inputs: int, widths: Sequence[int], outputs: int, dropout: float) -> nn.Module:
    """No dropout touches the features, and only the first layer is normalised."""
    parts: list[nn.Module] = []
    for number, width in enumerate(widths):
        parts.append(nn.Linear(inputs, width))
        if number == 0:
            parts.append(nn.LayerNorm(width))
        parts += [nn.ReLU(), nn.Dropout(dropout)]
        inputs = width
    return nn.Sequential(*parts, nn.Linear(inputs, outputs))


def gelu_head(inputs: int, widths: Sequence[int], outputs: int, dropout: float) -> nn.Module:
    parts: list[nn.Module] = []
    for width in widths:
        parts += [nn.Dropout(dropout), nn.Linear(inputs, width), nn.GELU()]
        inputs = width
    return nn.Sequential(*parts, nn.Dropout(dropout), nn.Linear(inputs, outputs))
