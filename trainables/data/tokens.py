"""Tokenised rows, and the batches cut from them."""

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import accumulate, chain
from typing import Any

import numpy as np

Columns = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Sequences:
    """Token sequences end to end: sequence i is `ids[offsets[i] : offsets[i + 1]]`."""

    ids: np.ndarray
    types: np.ndarray
    offsets: np.ndarray

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.offsets)

    @cached_property
    def positions(self) -> np.ndarray:
        return np.arange(len(self.ids)) - np.repeat(self.offsets[:-1], self.lengths)


def tokenise(tokenizer: Any, texts: Sequence[list[str]], max_length: int) -> tuple[Sequences, int]:
    """`texts` is one list, or the two lists of a pair. Also counts the inputs that were truncated."""
    given, adds_none = texts, not tokenizer.num_special_tokens_to_add(pair=len(texts) == 2)
    if adds_none:
        texts = _with_separator(texts, tokenizer.eos_token or "\n")
    encoded = tokenizer(*texts, truncation=True, max_length=max_length, return_attention_mask=False)
    if adds_none and len(texts) == 2 and tokenizer.eos_token and tokenizer.is_fast and len(encoded) == 1:
        _cut_around_the_separator(encoded["input_ids"], tokenizer, given, max_length)
    lengths = list(map(len, encoded["input_ids"]))
    ids = np.fromiter(chain.from_iterable(encoded["input_ids"]), np.int32)
    types = np.zeros(len(ids), np.int8)
    if "token_type_ids" in encoded:
        types = np.fromiter(chain.from_iterable(encoded["token_type_ids"]), np.int8)
    at_limit = [index for index, length in enumerate(lengths) if length == max_length]
    whole = tokenizer(*([part[i] for i in at_limit] for part in texts))["input_ids"] if at_limit else []
    offsets = np.fromiter(accumulate(lengths, initial=0), np.int32)
    return Sequences(ids, types, offsets), sum(len(sequence) > max_length for sequence in whole)


def _cut_around_the_separator(
    ids: list[list[int]], tokenizer: Any, texts: Sequence[list[str]], most: int
) -> None:
    """As an exported tokenizer does, for which the separator is part of neither text."""
    for row in (row for row, tokens in enumerate(ids) if len(tokens) == most):
        pair = tokenizer([texts[0][row]], [texts[1][row]], truncation=True, max_length=most - 1)
        first, tokens = pair.sequence_ids(0).count(0), pair["input_ids"][0]
        ids[row] = [*tokens[:first], tokenizer.eos_token_id, *tokens[first:]]


def batches_of_like_length(lengths: np.ndarray, tokens: int) -> list[np.ndarray]:
    """For inference: the rows' numbers, the shortest first."""
    order = np.argsort(lengths, kind="stable")
    return np.split(order, np.flatnonzero(np.diff(np.cumsum(lengths[order]) // tokens)) + 1)


def batches_of_one_length(lengths: np.ndarray, tokens: int) -> Iterator[np.ndarray]:
    """They need no padding, so that in any architecture a row's output is what it would be alone."""
    for batch in batches_of_like_length(lengths, tokens):
        yield from np.split(batch, np.flatnonzero(np.diff(lengths[batch])) + 1)


def _with_separator(texts: Sequence[list[str]], separator: str) -> list[list[str]]:
    """A tokenizer such as GPT-2's adds no token: a pair would run together, and "" would be nothing."""
    if len(texts) == 2:
        return [texts[0], [separator + text for text in texts[1]]]
    return [[text or separator for text in texts[0]]]


class TokenisedRows:
    """Each row has `per_row` sequences and a number or a vector in each column. Chunks may be mapped."""

    def __init__(self, chunks: Sequence[Sequences], columns: Columns) -> None:
        self.chunks = chunks
        self.columns = columns
        self._starts = list(accumulate((len(chunk.offsets) - 1 for chunk in chunks), initial=0))
        self.per_row = self._starts[-1] // len(self)

    def __len__(self) -> int:
        return len(self.columns["label"])

    def lengths(self) -> np.ndarray:
        return np.concatenate([chunk.lengths for chunk in self.chunks]).reshape(len(self), -1).sum(axis=1)

    def vocabulary(self) -> np.ndarray:
        return np.unique(np.concatenate([np.flatnonzero(np.bincount(chunk.ids)) for chunk in self.chunks]))

    def sequences(self, rows: np.ndarray) -> Sequences:
        ids, types = [], []
        for index in (rows[:, None] * self.per_row + np.arange(self.per_row)).ravel().tolist():
            number = bisect_right(self._starts, index) - 1
            chunk, within = self.chunks[number], index - self._starts[number]
            span = slice(chunk.offsets[within], chunk.offsets[within + 1])
            ids.append(chunk.ids[span])
            types.append(chunk.types[span])
        offsets = np.fromiter(accumulate(map(len, ids), initial=0), np.int64)
        return Sequences(np.concatenate(ids, dtype=np.int64), np.concatenate(types, dtype=np.int64), offsets)
