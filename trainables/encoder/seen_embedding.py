"""An embedding table that trains only the rows of the tokens in the training set."""

import numpy as np
import torch
from torch import nn
from torch.nn import functional


class SeenEmbedding(nn.Module):
    """AdamW only decays a row that never has a gradient, so one factor stands for all such rows."""

    pretrained: torch.Tensor
    seen: torch.Tensor
    row_of: torch.Tensor

    def __init__(self, table: nn.Embedding, vocabulary: np.ndarray) -> None:
        super().__init__()
        seen = torch.from_numpy(vocabulary).to(table.weight.device)
        row_of = torch.full((table.num_embeddings,), -1, device=seen.device)
        row_of[seen] = torch.arange(len(seen), device=seen.device)
        self.register_buffer("pretrained", table.weight.detach(), persistent=False)
        self.register_buffer("seen", seen, persistent=False)
        self.register_buffer("row_of", row_of, persistent=False)
        self.weight = nn.Parameter(self.pretrained[seen])
        self.decay = 1.0
        self.padding_idx = table.padding_idx
        padding_is_seen = table.padding_idx is not None and table.padding_idx in vocabulary
        self._padding_row = int(row_of[table.padding_idx]) if padding_is_seen else None

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        rows = self.row_of[ids]
        if self.training:
            return functional.embedding(rows, self.weight, self._padding_row)
        return torch.where((rows >= 0)[..., None], self.weight[rows], self.pretrained[ids] * self.decay)

    def whole(self) -> nn.Embedding:
        weight = self.pretrained * self.decay
        weight[self.seen] = self.weight.detach()
        return nn.Embedding.from_pretrained(
            weight, freeze=not self.weight.requires_grad, padding_idx=self.padding_idx
        )

    def get_extra_state(self) -> torch.Tensor:
        return torch.tensor(self.decay, dtype=torch.float64)

    def set_extra_state(self, state: torch.Tensor) -> None:
        self.decay = state.item()
