"""Gives one token's features at chosen layers, by the fastest path that is the same training."""

import inspect
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from torch import nn

from search_spaces.errors import InputError
from trainables.data.tokens import Sequences
from trainables.encoder.frozen_features import FrozenFeatures
from trainables.encoder.kinds import Token
from trainables.encoder.loading import load_backbone
from trainables.encoder.packed import packed_features
from trainables.encoder.packing import Packing
from trainables.encoder.seen_embedding import SeenEmbedding
from trainables.encoder.stock_modules import StockModules
from trainables.machine.products import Backend, backend_for

# Two texts that differ in one token.
PROBE_IDS = np.array([[5, 6, 7, 8, 9, 10], [5, 6, 7, 11, 9, 10]])


class Encoder(nn.Module):
    def __init__(self, backbone: Any, token: Token = "first") -> None:
        super().__init__()
        self.backbone, self.token = backbone, token
        self._arguments = set(inspect.signature(backbone.forward).parameters)
        self.width: int = backbone.config.hidden_size
        self.depth: int = backbone.config.num_hidden_layers
        # Padding goes on the right, whatever the tokenizer prefers, so that no position depends on the batch.
        self.padding: int = getattr(backbone.config, "pad_token_id", None) or 0
        # The transforms set these four.
        self.has_dropout = True
        self.frozen_features: FrozenFeatures | None = None
        self.routes_products = False
        self.packable: StockModules | None = None
        # Set for a model that was trained so, whose adapters would be noise.
        self.passes_over_changes = False
        self._stock_shapes = self._shapes()

    @property
    def packed(self) -> bool:
        """It reads the stock modules' weights, so it would pass over an adapter or a hook."""
        return self.packable is not None and (
            self.passes_over_changes or self.packable.are_all_of(self.backbone)
        )

    def train(self, mode: bool = True) -> Self:
        return super().train(mode and self.has_dropout)

    def forward(self, sequences: Sequences, layers: tuple[int, ...]) -> torch.Tensor:
        """For each i in `layers`, `hidden_states[i]` at [CLS] or a decoder's last token, side by side."""
        if self.frozen_features:
            return self.frozen_features.of(sequences, layers, self.backbone.device)
        return self.compute(sequences, layers)

    def compute(self, sequences: Sequences, layers: tuple[int, ...]) -> torch.Tensor:
        packing = Packing(sequences, self.backbone.device)
        if self.packed:
            return packed_features(self.backbone, packing, layers)
        # A table that was cut down for packed rows lacks the padding token. The mask hides any other as well.
        is_cut = self.packable and isinstance(self.backbone.get_input_embeddings(), SeenEmbedding)
        padding = int(sequences.ids[0]) if is_cut else self.padding
        inputs: dict[str, Any] = {
            "input_ids": packing.pad(packing.ids).flatten(1).masked_fill(~packing.real, padding),
            "attention_mask": packing.real.long(),
        }
        if sequences.types.any() and "token_type_ids" in self._arguments:
            inputs["token_type_ids"] = packing.pad(packing.types).flatten(1)
        if "use_cache" in self._arguments:
            inputs["use_cache"] = False
        states = self.backbone(**inputs, output_hidden_states=True).hidden_states
        if self.token == "first":
            return torch.cat([states[layer][:, 0] for layer in layers], dim=-1)
        return torch.cat([packing.last_tokens(states[layer]) for layer in layers], dim=-1)

    @torch.no_grad()
    def probe(self) -> torch.Tensor:
        sequences = Sequences(PROBE_IDS.ravel(), np.zeros(PROBE_IDS.size, np.int64), np.array([0, 6, 12]))
        return self.eval()(sequences, (self.depth,))

    def refuse_if_blind(self) -> None:
        """A model whose kind was misjudged would otherwise train to chance without a word."""
        if self.packed:
            return
        one, other = self.probe()
        if torch.allclose(one, other, rtol=0, atol=1e-7):
            raise InputError(
                f"The {self.token} token of this {self.backbone.config.model_type} does not see the text, "
                "so it cannot be fine-tuned here."
            )

    def backend(self, dtype: torch.dtype) -> Backend:
        """The one that its linear layers multiply through."""
        return backend_for(self.backbone.device, dtype, self.width) if self.routes_products else "stock"

    def set_table(self, table: nn.Module) -> None:
        """Our own change of the embedding table, which keeps the packed path."""
        was_stock = self.packable and self.packable.are_all_of(self.backbone)
        self.backbone.set_input_embeddings(table)
        if was_stock:
            self.packable = StockModules(self.backbone)

    def save(self, folder: Path, checkpoint: Path) -> dict[str, torch.Tensor]:
        """Writes an ordinary checkpoint. Returns the tensors that it has no place for, such as adapters."""
        state, stock = self.state_dict(), self.backbone
        own = {name: state[name] for name, _ in self._shapes() - self._stock_shapes}
        if self._shapes() != self._stock_shapes:
            stock = load_backbone(checkpoint)
            stock.load_state_dict(
                {name.removeprefix("backbone."): state[name] for name in state.keys() - own}, strict=False
            )
        stock.save_pretrained(folder)
        return own

    def _shapes(self) -> set[tuple[str, torch.Size]]:
        return {(name, tensor.shape) for name, tensor in self.state_dict().items()}
