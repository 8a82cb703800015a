"""Encoders of a known shape with random weights, for a machine with no network."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from trainables.encoder.random_models import DEBERTA_V3_OPTIONS, save_random_model

_BASE = {"hidden_size": 768, "num_hidden_layers": 12, "num_attention_heads": 12, "intermediate_size": 3072}
SHAPES: dict[str, tuple[str, dict[str, Any]]] = {
    "trivial": (
        "bert",
        {
            "hidden_size": 4,
            "num_hidden_layers": 1,
            "num_attention_heads": 1,
            "intermediate_size": 4,
            "vocab_size": 8,
        },
    ),
    "bert-tiny": (
        "bert",
        {"hidden_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 512},
    ),
    "minilm-l6": (
        "bert",
        {"hidden_size": 384, "num_hidden_layers": 6, "num_attention_heads": 12, "intermediate_size": 1536},
    ),
    "deberta-v3-base": ("deberta-v2", {**_BASE, **DEBERTA_V3_OPTIONS, "vocab_size": 128_100}),
}


def save_shape(name: str, texts: Iterable[str], folder: Path) -> None:
    save_random_model(*SHAPES[name], texts, folder)
