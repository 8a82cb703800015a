"""Moves between packed tokens, [tokens, …], and padded ones, [sequences, longest, …]."""

import numpy as np
import torch

from trainables.data.tokens import Sequences


class Packing:
    """All indices are worked out on the host, so that a GPU step never waits for a result."""

    def __init__(self, sequences: Sequences, device: torch.device) -> None:
        def on_device(array: np.ndarray) -> torch.Tensor:
            return torch.from_numpy(array).to(device, non_blocking=True)

        self.count, self.longest = len(sequences.lengths), int(sequences.lengths.max())
        slots, starts = np.arange(self.longest), sequences.offsets[:-1]
        real = slots < sequences.lengths[:, None]
        self.ids = on_device(sequences.ids)
        self.types = on_device(sequences.types)
        self.positions = on_device(sequences.positions)
        self.starts = on_device(starts)
        self.real = on_device(real)
        # A padding slot repeats its sequence's first token; attention masks it out.
        self._token_of_slot = on_device((starts[:, None] + slots * real).ravel())
        self._slot_of_token = on_device(np.flatnonzero(real))

    def pad(self, packed: torch.Tensor) -> torch.Tensor:
        return packed.index_select(0, self._token_of_slot).unflatten(0, (self.count, self.longest))

    def pack(self, padded: torch.Tensor) -> torch.Tensor:
        return padded.flatten(0, 1).index_select(0, self._slot_of_token)
