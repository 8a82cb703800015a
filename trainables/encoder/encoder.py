"""Gives one token's features at chosen layers, by the fastest path that is the same training."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from search_spaces.errors import InputError
from trainables.data.tokens import Sequences
from trainables.encoder.kinds import Token
from trainables.encoder.linear import route_linear_layers
from trainables.encoder.loading import load_backbone
from trainables.encoder.packed import packed_features, supports_packing
from trainables.encoder.packing import Packing
from trainables.encoder.seen_embedding import SeenEmbedding
from trainables.encoder.stock_modules import StockModules, is_untouched
from trainables.machine.products import Backend, backend_for

# Two texts that differ in one token.
PROBE_IDS = np.array([[5, 6, 7, 8, 9, 10], [5, 6, 7, 11, 9, 10]])


class Encoder(nn.Module):
    def __init__(self, backbone: Any, plain: bool, token: Token = "first") -> None:
        super().__init__()
        self.backbone = backbone
        self.plain, self.token = plain, token
        self._may_pack = not plain and token == "first" and supports_packing(backbone.config)
        self._arguments = set(inspect.signature(backbone.forward).parameters)
        self.width: int = backbone.config.hidden_size
        self.depth: int = backbone.config.num_hidden_layers
        # Padding goes on the right, whatever the tokenizer prefers, so that no position depends on the batch.
        self._padding: int = getattr(backbone.config, "pad_token_id", None) or 0
        if not plain:
            route_linear_layers(backbone)
        self._stock = StockModules(backbone)
        # Set for a model that was trained so, whose adapters would be noise.
        self.passes_over_changes = False
        self._stock_shapes = self._shapes()

    @property
    def packed(self) -> bool:
        """It reads the stock modules' weights, so it would pass over an adapter or a hook."""
        return self._may_pack and (self.passes_over_changes or self._stock.are_all_of(self.backbone))

    def forward(self, sequences: Sequences, layers: tuple[int, ...]) -> torch.Tensor:
        """For each i in `layers`, `hidden_states[i]` at [CLS] or a decoder's last token, side by side."""
        packing = Packing(sequences, self.backbone.device)
        if self.packed:
            return packed_features(self.backbone, packing, layers)
        # A table that was cut down for packed rows lacks the padding token. The mask hides any other as well.
        is_cut = self._may_pack and isinstance(self.backbone.get_input_embeddings(), SeenEmbedding)
        padding = int(sequences.ids[0]) if is_cut else self._padding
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
    def _probe(self) -> torch.Tensor:
        sequences = Sequences(PROBE_IDS.ravel(), np.zeros(PROBE_IDS.size, np.int64), np.array([0, 6, 12]))
        return self.eval()(sequences, (self.depth,))

    def refuse_if_blind(self) -> None:
        """A model whose kind was misjudged would otherwise train to chance without a word."""
        if self.packed:
            return
        one, other = self._probe()
        if torch.allclose(one, other, rtol=0, atol=1e-7):
            raise InputError(
                f"The {self.token} token of this {self.backbone.config.model_type} does not see the text, "
                "so it cannot be fine-tuned here."
            )

    def backend(self, dtype: torch.dtype) -> Backend:
        """The one that its linear layers multiply through."""
        return "stock" if self.plain else backend_for(self.backbone.device, dtype, self.width)

    def train_only(self, vocabulary: np.ndarray) -> None:
        """Leaves the embedding rows of all other tokens out of the optimiser."""
        table = self.backbone.get_input_embeddings()
        uses = sum(weight is table.weight for _, weight in self.named_parameters(remove_duplicate=False))
        is_stock = type(table) is nn.Embedding and is_untouched(table)
        if self.plain or not is_stock or uses > 1 or not table.weight.requires_grad:
            return
        if self.packed:
            self._set_table(SeenEmbedding(table, vocabulary))
        elif not self._adds_tokens_of_its_own(table):
            self._set_table(SeenEmbedding(table, np.union1d(vocabulary, [self._padding])))

    def _set_table(self, table: nn.Module) -> None:
        was_stock = self._stock.are_all_of(self.backbone)
        self.backbone.set_input_embeddings(table)
        if was_stock:
            self._stock = StockModules(self.backbone)

    def _adds_tokens_of_its_own(self, table: nn.Embedding) -> bool:
        looked_up: set[int] = set()
        with table.register_forward_pre_hook(lambda _, given: looked_up.update(given[0].ravel().tolist())):
            self._probe()
        return looked_up - {self._padding} != set(PROBE_IDS.ravel().tolist()) - {self._padding}

    def train_whole_vocabulary(self) -> None:
        table = self.backbone.get_input_embeddings()
        if isinstance(table, SeenEmbedding):
            self._set_table(table.whole())

    def decay_unseen(self, factor: float) -> None:
        table = self.backbone.get_input_embeddings()
        # AdamW leaves a weight that had no gradient as it is.
        if isinstance(table, SeenEmbedding) and table.weight.grad is not None:
            table.decay *= factor

    def save(self, folder: Path, checkpoint: Path) -> dict[str, torch.Tensor]:
        """Writes an ordinary checkpoint. Returns the tensors that it has no place for, such as adapters."""
        self.train_whole_vocabulary()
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
