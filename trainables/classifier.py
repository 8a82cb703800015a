"""The model side of a system's heavy half: what a batch means."""

import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any, Generic

import numpy as np
import torch
from torch import nn
from torch.nn import functional

from trainables.data.tokens import Sequences, TokenisedRows
from trainables.encoder.encoder import Encoder
from trainables.encoder.packing import SentSequences, numbers_of
from trainables.machine.transfer import to_device
from trainables.recipe import Config

__all__ = ["Batch", "Classifier", "Output"]


@dataclass(frozen=True)
class Batch:
    sequences: Sequences
    # The recipe's columns: int64 for whole types and float32 for others, with one entry for each row.
    columns: Mapping[str, torch.Tensor]
    # The share of training that is done.
    progress: float = 1.0

    @classmethod
    def of(
        cls, rows: TokenisedRows, chosen: np.ndarray, device: torch.device, progress: float = 1.0
    ) -> "Batch":
        tokens = rows.sequences(chosen)
        numbers = numbers_of(tokens)
        moved, *columns = to_device(
            [numbers, *(_widened(each[chosen]) for each in rows.columns.values())], device
        )
        sequences = SentSequences(tokens.ids, tokens.types, tokens.offsets, numbers, moved)
        return cls(sequences, dict(zip(rows.columns, columns, strict=True)), progress)


def _widened(values: np.ndarray) -> np.ndarray:
    return values.astype(np.float32 if values.dtype.kind == "f" else np.int64)


@dataclass(frozen=True)
class Output:
    logits: torch.Tensor
    # Whatever else `loss`, `diagnose` or `explain` needs, with one entry for each row.
    extras: Mapping[str, torch.Tensor] = field(default_factory=dict)


@contextmanager
def own_random_stream(seed: int, name: str) -> Iterator[None]:
    """A part built inside starts from the same weights whichever other parts exist."""
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(zlib.crc32(f"{seed} {name}".encode()))
        yield


class Classifier(nn.Module, Generic[Config]):
    """BERT's usual head and cross entropy. A system overrides what it does otherwise."""

    def __init__(self, encoder: Encoder, config: Config, classes: int, seed: int) -> None:
        super().__init__()
        self.encoder, self.seed = encoder, seed
        self.config: Config = config
        with own_random_stream(seed, "head"):
            self.head = self.build_head(classes)

    @classmethod
    def for_config(cls, config: Config) -> type["Classifier[Config]"]:
        """Lets a system train some configs with another class."""
        return cls

    def build_head(self, classes: int) -> nn.Module:
        width = self.encoder.width
        dense = nn.Linear(width, width)
        pooler = getattr(getattr(self.encoder.backbone, "pooler", None), "dense", None)
        if pooler is not None:
            dense.load_state_dict(pooler.state_dict())
        return nn.Sequential(dense, nn.Tanh(), nn.Dropout(self.config.dropout), nn.Linear(width, classes))

    def forward(self, batch: Batch) -> Output:
        return Output(self.head(self.encoder(batch.sequences, (self.encoder.depth,))))

    def loss(self, output: Output, batch: Batch) -> torch.Tensor:
        """The mean over the batch's rows."""
        return functional.cross_entropy(output.logits, batch.columns["label"])

    def diagnose(self, train: TokenisedRows, validation: TokenisedRows) -> dict[str, float]:
        """Further figures about the finished model, kept in the run's record."""
        return {}

    def explain(self, output: Output, rows: TokenisedRows) -> list[dict[str, Any]]:
        """Further fields for each row's prediction."""
        return [{} for _ in range(len(rows))]


def is_a_users(method: object) -> bool:
    return not method.__module__.startswith("trainables.")
