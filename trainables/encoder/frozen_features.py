"""A frozen encoder's features, computed once."""

from collections.abc import Callable, Iterator

import numpy as np
import torch

from trainables.data.tokens import Sequences, TokenisedRows, batches_of_like_length

Layers = tuple[int, ...]


class FrozenFeatures:
    """Every feature comes from a batch that the rows alone decide, so a resumed run gets the same bits."""

    def __init__(
        self,
        compute: Callable[[Sequences, Layers], torch.Tensor],
        train: TokenisedRows,
        tokens_per_batch: int,
    ) -> None:
        self._compute, self._train, self._tokens = torch.no_grad()(compute), train, tokens_per_batch
        self._of_training: dict[Layers, dict[bytes, torch.Tensor]] = {}
        self._of_batches: dict[tuple[object, ...], torch.Tensor] = {}

    def of(self, sequences: Sequences, layers: Layers, device: torch.device) -> torch.Tensor:
        if torch.is_grad_enabled():
            if layers not in self._of_training:
                self._of_training[layers] = dict(self._every_training_sequence(layers))
            known = self._of_training[layers]
            return torch.stack([known[name] for name in _names(sequences)]).to(device)
        # Validation comes in the same batches after each epoch.
        if (name := (layers, *_names(sequences))) not in self._of_batches:
            self._of_batches[name] = self._compute(sequences, layers).cpu()
        return self._of_batches[name].to(device, copy=True)

    def _every_training_sequence(self, layers: Layers) -> Iterator[tuple[bytes, torch.Tensor]]:
        for rows in batches_of_like_length(self._train.lengths(), self._tokens):
            sequences = self._train.sequences(rows)
            yield from zip(_names(sequences), self._compute(sequences, layers).cpu(), strict=True)


def _names(sequences: Sequences) -> list[bytes]:
    tokens = np.stack([sequences.ids, sequences.types], axis=1).astype(np.int32)
    return [part.tobytes() for part in np.split(tokens, sequences.offsets[1:-1])]
