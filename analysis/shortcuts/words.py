"""Texts as words. The audit and the rules of `--group` share this, so that a rule has its finding's rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from scipy import sparse

# In order. The ending n't is a word, and so is each emoji and each character of a script with no spaces.
REWRITES = (
    (r"n['’]t\b", " nʼt"),
    (r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{So}])", r" \1 "),
    # A lone space is left as it is, which saves most of the time.
    (r"[^\pL\pN\pM\p{So}_]{2,}|[^\pL\pN\pM\p{So}_ ]", " "),
    ("nʼt", "n't"),
)


def spaced(texts: Sequence[str] | pd.Series) -> pa.Array:
    """In lower case, with one space between words, and no punctuation."""
    plain = pa.array(list(texts), pa.large_string())
    is_ascii = pc.all(pc.string_is_ascii(plain)).as_py()
    plain = pc.ascii_lower(plain) if is_ascii else pc.utf8_lower(pc.utf8_normalize(plain, "NFC"))
    for pattern, replacement in REWRITES:
        plain = pc.replace_substring_regex(plain, pattern, replacement)
    return pc.utf8_trim_whitespace(plain)


@dataclass(frozen=True)
class Words:
    """One column of texts."""

    size: int
    # For each word in turn: its row, and its place in the vocabulary.
    rows: np.ndarray
    numbers: np.ndarray
    vocabulary: pd.Index

    @classmethod
    def of(cls, texts: pd.Series) -> Self:
        lists = pc.split_pattern(spaced(texts), " ")
        words, rows = pc.list_flatten(lists), pc.list_parent_indices(lists)
        is_a_word = pc.not_equal(words, "")
        encoded = pc.dictionary_encode(words.filter(is_a_word))
        return cls(
            len(texts),
            rows.filter(is_a_word).to_numpy().astype(np.int32),
            encoded.indices.to_numpy(),
            pd.Index(encoded.dictionary.to_pylist(), dtype=object),
        )

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.bincount(self.rows, minlength=self.size)

    def have_any(self, phrases: Sequence[str]) -> np.ndarray:
        """For each row. The phrases are `spaced`."""
        found, wanted = np.zeros(self.size, bool), [self.vocabulary.get_indexer(p.split()) for p in phrases]
        candidates = np.flatnonzero(np.isin(self.numbers, [numbers[0] for numbers in wanted]))
        found[self.rows[np.isin(self.numbers, [numbers[0] for numbers in wanted if len(numbers) == 1])]] = (
            True
        )
        for numbers in (numbers for numbers in wanted if len(numbers) > 1):
            starts = candidates[candidates <= len(self.numbers) - len(numbers)]
            for offset, number in enumerate(numbers):
                starts = starts[self.numbers[starts + offset] == number]
            found[self.rows[starts[self.rows[starts] == self.rows[starts + len(numbers) - 1]]]] = True
        return found

    def shares_in(self, other: "Words") -> np.ndarray:
        """For each row, the share of its words that the other text of that row has too."""
        known = self.vocabulary.get_indexer(other.vocabulary)[other.numbers]
        width = len(self.vocabulary)
        theirs = _present(other.rows[known >= 0], known[known >= 0], (self.size, width))
        ours = sparse.csr_array((np.ones(len(self.rows), np.int32), (self.rows, self.numbers)), theirs.shape)
        return ours.multiply(theirs).sum(axis=1) / self.lengths.clip(min=1)

    def common_phrases(self, least: int) -> list[str]:
        """The words and the pairs of words that occur at least so often."""
        words = self.vocabulary.to_numpy()
        pairs, counts = np.unique(self._pairs[1], return_counts=True)
        first, second = np.divmod(pairs[counts >= least], len(words) or 1)
        return [*words[np.bincount(self.numbers) >= least], *(words[first] + " " + words[second])]

    def table(self, phrases: Sequence[str]) -> sparse.csc_array:
        """[rows, phrases]: whether a row has each phrase of one or two words."""
        parts = [phrase.partition(" ") for phrase in phrases]
        first, second = (self.vocabulary.get_indexer([part[at] for part in parts]) for at in (0, 2))
        is_pair = np.array([bool(part[1]) for part in parts], bool)
        codes = np.where(is_pair, first * len(self.vocabulary) + second, first)
        is_known = (first >= 0) & (~is_pair | (second >= 0))
        rows, columns = [], []
        for chosen, (their_rows, theirs) in ((~is_pair, (self.rows, self.numbers)), (is_pair, self._pairs)):
            places = np.flatnonzero(chosen & is_known).astype(np.int32)
            found = pd.Index(codes[places]).get_indexer(theirs)
            rows.append(their_rows[found >= 0])
            columns.append(places[found[found >= 0]])
        return _present(np.concatenate(rows), np.concatenate(columns), (self.size, len(phrases))).tocsc()

    @property
    def _pairs(self) -> tuple[np.ndarray, np.ndarray]:
        """For each two words in a row: that row, and one number for both."""
        starts = np.flatnonzero(self.rows[1:] == self.rows[:-1])
        codes = self.numbers[starts].astype(np.int64) * len(self.vocabulary) + self.numbers[starts + 1]
        return self.rows[starts], codes


def _present(rows: np.ndarray, columns: np.ndarray, shape: tuple[int, int]) -> sparse.csr_array:
    return sparse.csr_array((np.ones(len(rows), bool), (rows, columns)), shape)
