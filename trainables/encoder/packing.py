"""Moves between packed tokens, [tokens, width], and padded ones."""

from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from trainables.data.tokens import Sequences


class Route(NamedTuple):
    # For each padded slot, its packed row. A padding slot repeats the first token.
    outward: torch.Tensor
    # For each packed row, its slot.
    back: torch.Tensor


class _Pad(torch.autograd.Function):
    """Attention gives padding no gradient, so the way back is a gather too, not a sum."""

    @staticmethod
    def forward(ctx: Any, packed: torch.Tensor, outward: torch.Tensor, back: torch.Tensor) -> torch.Tensor:
        ctx.back = back
        return packed.index_select(0, outward)

    @staticmethod
    def backward(ctx: Any, gradient: torch.Tensor) -> tuple[torch.Tensor, None, None]:
        return gradient.index_select(0, ctx.back), None, None


class Packing:
    """All indices are worked out on the host, so that a GPU step never waits for a result."""

    def __init__(self, sequences: Sequences, device: torch.device) -> None:
        self.sequences, self.device = sequences, device
        self.count, self.longest = len(sequences.lengths), int(sequences.lengths.max())
        self._real = np.arange(self.longest) < sequences.lengths[:, None]
        self.ids = self._on_device(sequences.ids)
        self.types = self._on_device(sequences.types)
        self.positions = self._on_device(sequences.positions)
        self.starts = self._on_device(sequences.offsets[:-1])
        self._routes: dict[tuple[int, int], Route] = {}

    @cached_property
    def real(self) -> torch.Tensor:
        return self._on_device(self._real)

    def key_mask(self, dtype: torch.dtype, window: int | None = None) -> torch.Tensor:
        """To add to the scores: [sequences, 1, 1, keys], or with a row for each query if a window matters."""
        seen = self._real[:, None, None]
        if window is not None and window < self.longest - 1:
            places = np.arange(self.longest)
            # A padding query keeps every real key, or its softmax would have none.
            seen = seen & ((abs(places[:, None] - places) <= window) | ~self._real[:, None, :, None])
        return self._on_device(np.where(seen, np.float32(0), np.float32(-np.inf))).to(dtype)

    def pad(self, packed: torch.Tensor, heads: int = 1, parts: int = 1) -> torch.Tensor:
        """To [parts × sequences, heads, longest, width / parts / heads]."""
        padded = _Pad.apply(packed.reshape(len(packed) * parts * heads, -1), *self.route(heads, parts))
        return padded.view(parts * self.count, heads, self.longest, -1)

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        return padded.flatten(0, 2).index_select(0, self.route(padded.shape[1]).back).view(len(self.ids), -1)

    def last_tokens(self, padded: torch.Tensor) -> torch.Tensor:
        """From [sequences, longest, width], each sequence's last real token."""
        slots = np.arange(self.count) * self.longest + self.sequences.lengths - 1
        return padded.flatten(0, 1).index_select(0, self._on_device(slots))

    def route(self, heads: int, parts: int = 1) -> Route:
        """Between rows, as [tokens, parts, heads], and slots, as [parts, sequences, heads, longest]."""
        if (heads, parts) not in self._routes:
            tokens = self.sequences.offsets[:-1, None] + np.arange(self.longest) * self._real
            outward = tokens[:, None] * parts * heads + np.arange(parts * heads).reshape(parts, 1, heads, 1)
            back = np.arange(outward.size).reshape(outward.shape).transpose(1, 3, 0, 2)[self._real]
            self._routes[heads, parts] = Route(
                self._on_device(outward.ravel()), self._on_device(back.ravel())
            )
        return self._routes[heads, parts]

    def _on_device(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)
