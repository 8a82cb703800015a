"""Gives the [CLS] features of chosen layers, by the fastest path that is the same training."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from trainables.data.tokens import Sequences
from trainables.encoder.packed import packed_features, supports_packing
from trainables.encoder.packing import Packing
from trainables.encoder.seen_embedding import SeenEmbedding


class Encoder(nn.Module):
    def __init__(self, backbone: Any, plain: bool) -> None:
        super().__init__()
        self.backbone = backbone
        self.plain = plain
        self.packed = not plain and supports_packing(backbone.config)
        self.width: int = backbone.config.hidden_size
        self.depth: int = backbone.config.num_hidden_layers

    def forward(self, sequences: Sequences, layers: tuple[int, ...]) -> torch.Tensor:
        """The [CLS] vectors of `hidden_states[i]` for each i in `layers`, side by side."""
        packing = Packing(sequences, self.backbone.device)
        if self.packed:
            return packed_features(self.backbone, packing, layers)
        padding = self.backbone.config.pad_token_id or 0
        inputs = {
            "input_ids": packing.pad(packing.ids).flatten(1).masked_fill(~packing.real, padding),
            "attention_mask": packing.real.long(),
        }
        if sequences.types.any():
            inputs["token_type_ids"] = packing.pad(packing.types).flatten(1)
        states = self.backbone(**inputs, output_hidden_states=True).hidden_states
        return torch.cat([states[layer][:, 0] for layer in layers], dim=-1)

    def train_only(self, vocabulary: np.ndarray) -> None:
        """Leaves the embedding rows of all other tokens out of the optimiser."""
        table = self.backbone.get_input_embeddings()
        if self.packed and type(table) is nn.Embedding:
            self.backbone.set_input_embeddings(SeenEmbedding(table, vocabulary))

    def decay_unseen(self, factor: float) -> None:
        table = self.backbone.get_input_embeddings()
        if isinstance(table, SeenEmbedding):
            table.decay *= factor

    def save(self, folder: Path) -> None:
        """Writes an ordinary Hugging Face checkpoint, with its whole vocabulary."""
        table = self.backbone.get_input_embeddings()
        if isinstance(table, SeenEmbedding):
            self.backbone.set_input_embeddings(table.whole())
        self.backbone.save_pretrained(folder)
