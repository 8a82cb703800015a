"""Moves between packed tokens, [tokens, width], and padded ones."""

from typing import Any

import numpy as np
import torch

from trainables.data.tokens import Sequences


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
        self.real = self._on_device(self._real)
        self._routes: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}

    def pad(self, packed: torch.Tensor, heads: int = 1) -> torch.Tensor:
        """To [sequences, heads, longest, width / heads]. A padding slot repeats the first token."""
        padded = _Pad.apply(packed.reshape(len(packed) * heads, -1), *self._route(heads))
        return padded.view(self.count, heads, self.longest, -1)

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        back = self._route(padded.shape[1])[1]
        return padded.flatten(0, 2).index_select(0, back).view(len(self.ids), -1)

    def last_tokens(self, padded: torch.Tensor) -> torch.Tensor:
        """From [sequences, longest, width], each sequence's last real token."""
        slots = np.arange(self.count) * self.longest + self.sequences.lengths - 1
        return padded.flatten(0, 1).index_select(0, self._on_device(slots))

    def _route(self, heads: int) -> tuple[torch.Tensor, torch.Tensor]:
        """For each padded slot its packed row, and for each packed row its slot."""
        if heads not in self._routes:
            tokens = self.sequences.offsets[:-1, None] + np.arange(self.longest) * self._real
            outward = tokens[:, None] * heads + np.arange(heads)[:, None]
            back = np.arange(outward.size).reshape(outward.shape).transpose(0, 2, 1)[self._real]
            self._routes[heads] = self._on_device(outward.ravel()), self._on_device(back.ravel())
        return self._routes[heads]

    def _on_device(self, array: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(array).to(self.device, non_blocking=True)
