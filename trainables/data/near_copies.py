"""Finds texts of one template, and texts that are edits of one another, without comparing every pair."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from analysis.units import first_rows, linked, without_punctuation

# How much of two texts must be the same. Units are made at the first, and a large one is split at the rest.
SHARES = (0.6, 0.7, 0.8, 0.9)
LONGEST_GAP = 2
HASHES, ORDERS, HASHES_IN_AN_ORDER = 64, 24, 8
# Of the hashes. Two texts with a Jaccard index of 0.6 agree in fewer about once in 1,000 times.
LEAST_AGREEMENT = 0.4
ROWS_AT_ONCE = 50_000


@dataclass(frozen=True)
class Words:
    """Row i has the words `numbers[offsets[i] : offsets[i + 1]]`."""

    numbers: np.ndarray
    offsets: np.ndarray
    # By number. They depend on the word alone, so the order of the rows changes no hash.
    hashes: np.ndarray

    @classmethod
    def of(cls, texts: pd.DataFrame) -> Self:
        """The two texts of a pair count as one."""
        lengths, numbers, known = [], [], dict[str, int]()
        for start in range(0, len(texts), ROWS_AT_ONCE):
            parts = [without_punctuation(column) for _, column in texts[start : start + ROWS_AT_ONCE].items()]
            whole = pc.binary_join_element_wise(*parts, pa.scalar(" ", pa.large_string()))
            # Chinese has no spaces, so each of its characters is a word.
            spaced = pc.utf8_trim_whitespace(pc.replace_substring_regex(whole, r"\p{Han}", r" \0 "))
            lists = pa.chunked_array(pc.utf8_split_whitespace(spaced)).combine_chunks()
            words = lists.flatten().dictionary_encode()
            numbering = [known.setdefault(word, len(known)) for word in words.dictionary.to_pylist()]
            numbers.append(np.array(numbering, np.int32)[words.indices.to_numpy()])
            lengths.append(lists.value_lengths().to_numpy())
        hashes = pd.util.hash_array(np.array(list(known), object), categorize=False)
        return cls(np.concatenate(numbers), np.append(0, np.cumsum(np.concatenate(lengths))), hashes)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def hash_at(self, rows: np.ndarray, place: int, from_the_end: bool) -> np.ndarray:
        """Of each row's word at that place, together with its distance from the row's start or end."""
        positions = self.offsets[rows] + place
        distance = positions - self.offsets[rows + 1] if from_the_end else place
        return _mixed(self.hashes[self.numbers[positions]], distance)


def templates(words: Words) -> tuple[dict[float, np.ndarray], np.ndarray]:
    """Units of texts that differ in one span of at most two words, with each share of their words left.

    Those chain, since a text may fit several templates. So each row's largest template is numbered too.

    Such texts have the same hash once that span is taken out. A hash is a sum over the words before and
    after the span, so it is updated as the span moves along.
    """
    units, lengths = dict.fromkeys(SHARES, np.arange(len(words))), np.diff(words.offsets)
    before, after = np.zeros(len(words), np.uint64), _hashes_from_the_end(words)
    rows, place = np.arange(len(words)), 0
    largest, sizes = np.arange(len(words), dtype=np.uint64), np.ones(len(words), int)
    while len(rows):
        holders, hashes, left = map(
            np.concatenate, zip(*_gaps(words, rows, place, before, after), strict=True)
        )
        shared = pd.Series(hashes).duplicated(keep=False).to_numpy()
        for share in SHARES:
            if (enough := shared & (left >= share)).any():
                members = holders[enough]
                units[share] = linked(units[share], members, members[first_rows(hashes[enough])])
        enough = shared & (left >= min(SHARES))
        _keep_the_largest(largest, sizes, holders[enough], hashes[enough])
        rows = rows[lengths[rows] > place]
        before[rows] += words.hash_at(rows, place, from_the_end=False)
        after[rows] -= words.hash_at(rows, place, from_the_end=True)
        # A row that starts like no other can match none further on.
        rows, place = rows[pd.Series(before[rows]).duplicated(keep=False).to_numpy()], place + 1
    return units, pd.factorize(largest)[0]


def edits(words: Words) -> dict[float, np.ndarray]:
    """Units of texts whose sets of words have each Jaccard index.

    The rows are sorted by their MinHashes in several orders, and each is compared with its neighbour.
    """
    from scipy import sparse

    sets = sparse.csr_array((np.ones(len(words.numbers), bool), words.numbers.copy(), words.offsets.copy()))
    sets.sum_duplicates()
    sizes, (first, second) = np.diff(sets.indptr), _likely_pairs(_signatures(words))
    common = np.zeros(len(first))
    for start in range(0, len(first), ROWS_AT_ONCE):
        part = slice(start, start + ROWS_AT_ONCE)
        common[part] = np.diff(sets[first[part]].multiply(sets[second[part]]).indptr)
    index, alone = common / (sizes[first] + sizes[second] - common), np.arange(len(words))
    return {share: linked(alone, first[index >= share], second[index >= share]) for share in SHARES}


def _likely_pairs(signatures: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair once, though it may be neighbours in many orders."""
    pairs, rng = np.arange(0), np.random.RandomState(0)
    for _ in range(ORDERS):
        chosen = np.ascontiguousarray(signatures[:, rng.permutation(HASHES)[:HASHES_IN_AN_ORDER]])
        order = np.argsort(chosen.view(">u8")[:, 0].astype(np.uint64), kind="stable")
        ordered = signatures.take(order, axis=0)
        agreeing = (ordered[1:] == ordered[:-1]).view(np.uint8).sum(axis=1, dtype=np.uint8)
        likely = np.flatnonzero(agreeing >= LEAST_AGREEMENT * HASHES)
        one, other = order[likely], order[likely + 1]
        pairs = pd.unique(np.append(pairs, np.minimum(one, other) * len(order) + np.maximum(one, other)))
    return np.divmod(pairs, len(signatures))


def _keep_the_largest(largest: np.ndarray, sizes: np.ndarray, rows: np.ndarray, hashes: np.ndarray) -> None:
    _, numbers, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    order = np.lexsort([numbers, -counts[numbers]])
    best = order[np.unique(rows[order], return_index=True)[1]]
    best = best[counts[numbers[best]] > sizes[rows[best]]]
    largest[rows[best]], sizes[rows[best]] = hashes[best], counts[numbers[best]]


def _gaps(
    words: Words, rows: np.ndarray, place: int, before: np.ndarray, after: np.ndarray
) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """For each width of a span at that place: the rows, their hashes without it, and their shares left."""
    hashes, lengths = before[rows] + after[rows], words.offsets[rows + 1] - words.offsets[rows]
    for width in range(LONGEST_GAP + 1):
        yield rows, hashes, (lengths - width) / lengths
        fits = lengths > place + width
        rows, lengths = rows[fits], lengths[fits]
        hashes = hashes[fits] - words.hash_at(rows, place + width, from_the_end=True)


def _hashes_from_the_end(words: Words) -> np.ndarray:
    sums = []
    for offsets, numbers in _in_parts(words):
        distances = np.arange(len(numbers)) - np.repeat(offsets[1:], np.diff(offsets))
        sums.append(np.add.reduceat(_mixed(words.hashes[numbers], distances), offsets[:-1]))
    return np.concatenate(sums)


def _signatures(words: Words) -> np.ndarray:
    """[rows, hashes]: the last byte of the least hash of the row's words."""
    signatures = np.empty((len(words), HASHES), np.uint8)
    for number in range(HASHES):
        hashes = _mixed(words.hashes, number).astype(np.uint32)
        signatures[:, number] = np.minimum.reduceat(hashes[words.numbers], words.offsets[:-1]) & 0xFF
    return signatures


def _in_parts(words: Words) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    for start in range(0, len(words), ROWS_AT_ONCE):
        offsets = words.offsets[start : start + ROWS_AT_ONCE + 1]
        yield offsets - offsets[0], words.numbers[offsets[0] : offsets[-1]]


def _mixed(hashes: np.ndarray, salts: np.ndarray | int) -> np.ndarray:
    return pd.util.hash_array(hashes + np.asarray(salts, np.int64).view(np.uint64))
