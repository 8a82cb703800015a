"""Runs a Llama over sequences that start alike, such as prompts, and computes each distinct start once."""

from collections.abc import Sequence
from itertools import accumulate, chain
from typing import Any

import numpy as np
import torch

from trainables.data.tokens import Sequences
from trainables.encoder.decoders import Llama
from trainables.encoder.packing import Packing
from trainables.machine.transfer import to_device

Tokens = tuple[int, ...]


class _SharingLlama(Llama):
    """Its rows are the distinct starts. Only attention sees every sequence whole."""

    def __init__(self, backbone: Any, sequences: Sequence[Tokens], read: Sequence[tuple[int, int]]) -> None:
        ids, offsets = np.fromiter(chain(*sequences), int), list(accumulate(map(len, sequences), initial=0))
        super().__init__(
            backbone, Packing(Sequences(ids, np.zeros_like(ids), np.array(offsets)), backbone.device)
        )
        starts: dict[tuple[int, int], int] = {}
        rows = []
        for sequence in sequences:
            row = -1
            for token in sequence:
                rows.append(row := starts.setdefault((row, token), len(starts)))
        places = [rows[offsets[number] + place] for number, place in read]
        arrays = [np.array(rows), np.unique(rows, return_index=True)[1], np.array(places)]
        self._rows, self._firsts, self.read = to_device(arrays, backbone.device)
        self.ids, self.cos, self.signed_sin = (
            each[self._firsts] for each in (self.ids, self.cos, self.signed_sin)
        )

    def context_of(self, projected: torch.Tensor, rate: float) -> torch.Tensor:
        return super().context_of(projected.index_select(0, self._rows), rate).index_select(0, self._firsts)


@torch.no_grad()
def last_states(backbone: Any, sequences: Sequence[Tokens], read: Sequence[tuple[int, int]]) -> torch.Tensor:
    """The top layer's output at each place in `read`, which is a sequence's number and a position in it."""
    family, top = _SharingLlama(backbone, sequences, read), backbone.config.num_hidden_layers - 1
    hidden = family.embed()
    for index in range(top):
        hidden = family.layer(index, hidden, None)
    return family.layer(top, hidden, hidden.index_select(0, family.read))
