"""Moves between packed tokens, [tokens, width], and padded ones."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch

from trainables.data.tokens import Sequences
from trainables.machine.transfer import to_device


@dataclass(frozen=True)
class SentSequences(Sequences):
    """With their `numbers_of`, which went to the device in the same copy as the rest of the batch."""

    sent: np.ndarray
    on_device: torch.Tensor


def numbers_of(sequences: Sequences) -> np.ndarray:
    """End to end: each token's id, type, position and sequence, and then the offsets."""
    owners = np.repeat(np.arange(len(sequences.lengths)), sequences.lengths)
    parts = [sequences.ids, sequences.types, sequences.positions, owners, sequences.offsets]
    return np.concatenate(parts, dtype=np.int64)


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
    """The host knows every shape and the device works out the indices, so neither waits for the other."""

    def __init__(self, sequences: Sequences, device: torch.device) -> None:
        self.sequences, self.device = sequences, device
        self.count, self.longest = len(sequences.lengths), int(sequences.lengths.max())
        numbers = numbers_of(sequences)
        # A system's own code may have changed the tokens since.
        if isinstance(sequences, SentSequences) and np.array_equal(numbers, sequences.sent):
            moved = sequences.on_device.to(device)
        else:
            (moved,) = to_device([numbers], device)
        sizes = [len(sequences.ids)] * 4 + [self.count + 1]
        self.ids, self.types, self.positions, self._owners, self._offsets = moved.split(sizes)
        self.starts, self._places = self._offsets[:-1], torch.arange(self.longest, device=device)
        self._routes: dict[tuple[int, int], Route] = {}

    @cached_property
    def ends(self) -> torch.Tensor:
        """Each sequence's last token."""
        return self._offsets[1:] - 1

    @cached_property
    def real(self) -> torch.Tensor:
        return self._places < self._offsets.diff()[:, None]

    def key_mask(
        self, dtype: torch.dtype, window: int | None = None, is_causal: bool = False
    ) -> torch.Tensor:
        """To add to the scores: [sequences, 1, 1, keys], or with a row for each query where they differ."""
        seen, places = self.real[:, None, None], self._places
        if window is not None and window < self.longest - 1:
            # A padding query keeps every real key, or its softmax would have none.
            seen = seen & (((places[:, None] - places).abs() <= window) | ~self.real[:, None, :, None])
        if is_causal:
            seen = seen & (places[:, None] >= places)
        return torch.full_like(seen, -torch.inf, dtype=dtype).masked_fill_(seen, 0)

    def pad(self, packed: torch.Tensor, heads: int = 1, parts: int = 1) -> torch.Tensor:
        """To [parts × sequences, heads, longest, width / parts / heads]."""
        padded = _Pad.apply(packed.reshape(len(packed) * parts * heads, -1), *self.route(heads, parts))
        return padded.view(parts * self.count, heads, self.longest, -1)

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        return padded.flatten(0, 2).index_select(0, self.route(padded.shape[1]).back).view(len(self.ids), -1)

    def last_tokens(self, padded: torch.Tensor) -> torch.Tensor:
        """From [sequences, longest, width], each sequence's last real token."""
        return padded.flatten(0, 1).index_select(0, self.route(1).back.index_select(0, self.ends))

    def route(self, heads: int, parts: int = 1) -> Route:
        """Between rows, as [tokens, parts, heads], and slots, as [parts, sequences, heads, longest]."""
        if (heads, parts) not in self._routes:
            rows = torch.arange(parts * heads, device=self.device).view(parts, heads)
            tokens = self.starts[:, None] + self._places * self.real
            outward = tokens[:, None] * (parts * heads) + rows[:, None, :, None]
            # Where the first sequence's slots begin, for each part and head.
            firsts = (rows // heads * (self.count * heads) + rows % heads) * self.longest
            back = (self._owners * (heads * self.longest) + self.positions)[:, None, None] + firsts
            self._routes[heads, parts] = Route(outward.flatten(), back.flatten())
        return self._routes[heads, parts]
