"""Loads a checkpoint's tokenizer and weights, quietly."""

from pathlib import Path
from typing import Any

import transformers

from search_spaces.errors import InputError, first_line

# RoBERTa's first two positions are reserved, so a table of 514 holds 512 tokens.
POSITION_BLOCK = 8
# A pooler or a spare table may be missing. More than this is another architecture under a known name.
MOST_TENSORS_MISSING = 0.2


def load_tokenizer(folder: Path) -> tuple[Any, int]:
    """The tokenizer, and the most tokens that the encoder can take."""
    _silence()
    try:
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    except Exception as error:  # Each tokenizer backend raises its own kinds.
        raise InputError(f"The model in {folder} cannot be loaded: {first_line(error)}") from None
    positions = getattr(config, "max_position_embeddings", -1)
    if positions < 0:
        positions = tokenizer.model_max_length
    return tokenizer, positions - positions % POSITION_BLOCK


def load_backbone(folder: Path) -> Any:
    _silence()
    # A checkpoint stored in fp16 would otherwise train in it, and overflow. Kernels would be fetched
    # from the hub once the model is on a GPU, which fails on a node with no network.
    backbone, loading = transformers.AutoModel.from_pretrained(
        folder, dtype="float32", use_kernels=False, trust_remote_code=False, output_loading_info=True
    )
    missing = sorted(loading["missing_keys"])
    if len(missing) > MOST_TENSORS_MISSING * len(backbone.state_dict()):
        raise InputError(
            f"The model in {folder} lacks {len(missing)} tensors of a {backbone.config.model_type}, such as "
            f"{missing[0]}, which would start at random. Give a checkpoint that Transformers loads whole."
        )
    return backbone


def _silence() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
