"""Measures how a model's tokenizer suits some texts. Short English ones need no tokenizer to tell."""

import math
from pathlib import Path

import numpy as np
import pandas as pd

from trainables.data.tokens import tokenise

ROWS_MEASURED = 10_000
SHARE_THAT_FITS, LONGEST, STEP = 0.99, 512, 32
# No tokenizer makes more tokens than a text has bytes, but for these.
MOST_SPECIAL_TOKENS = 6


def fitted_length(folder: Path, texts: pd.DataFrame, least: int) -> int:
    """The tokens that 99% of the rows fit in, from `least` up to 512 or what the encoder takes."""
    sizes = sum(column.str.encode("utf-8").str.len() for _, column in texts.items())
    if np.max(sizes) + MOST_SPECIAL_TOKENS <= least:
        return least
    from trainables.encoder.loading import load_tokenizer

    tokenizer, limit = load_tokenizer(folder)
    lengths = tokenise(tokenizer, _as_lists(texts), min(limit, LONGEST))[0].lengths
    needed = np.quantile(lengths, SHARE_THAT_FITS, method="higher")
    return max(least, min(STEP * math.ceil(needed / STEP), limit, LONGEST))


def unknown_share(folder: Path, texts: pd.DataFrame) -> float:
    """Of the texts' tokens, those that the tokenizer does not know."""
    if np.mean([text.isascii() for text in texts.to_numpy().ravel()]) > 0.5:
        return 0.0
    from trainables.encoder.loading import load_tokenizer

    tokenizer = load_tokenizer(folder)[0]
    encoded = tokenizer(
        texts.to_numpy().ravel().tolist(), add_special_tokens=False, truncation=True, max_length=LONGEST
    )
    ids = np.concatenate(encoded["input_ids"])
    return float(np.mean(ids == tokenizer.unk_token_id)) if len(ids) else 1.0


def _as_lists(texts: pd.DataFrame) -> list[list[str]]:
    return [column.tolist() for _, column in texts.items()]
