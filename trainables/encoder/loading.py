"""Loads a checkpoint's tokenizer and weights, quietly."""

from pathlib import Path
from typing import Any

import transformers

from search_spaces.errors import InputError

# RoBERTa's first two positions are reserved, so a table of 514 holds 512 tokens.
POSITION_BLOCK = 8


def load_tokenizer(folder: Path) -> tuple[Any, int]:
    """The tokenizer, and the most tokens that the encoder can take."""
    _silence()
    try:
        config = transformers.AutoConfig.from_pretrained(folder)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    except Exception as error:  # Each tokenizer backend raises its own kinds.
        raise InputError(f"The model in {folder} cannot be loaded: {str(error).splitlines()[0]}") from None
    positions = getattr(config, "max_position_embeddings", tokenizer.model_max_length)
    return tokenizer, positions - positions % POSITION_BLOCK


def load_backbone(folder: Path) -> Any:
    _silence()
    # A checkpoint stored in fp16 would otherwise train in it, and overflow.
    return transformers.AutoModel.from_pretrained(folder, dtype="float32")


def _silence() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
