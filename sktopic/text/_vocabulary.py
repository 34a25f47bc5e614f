"""The fitted terms, and the counting of them in texts."""

import re
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers as integers

from sktopic._jit import kernel, subroutine
from sktopic.text._characters import phrase_name
from sktopic.text._input import Block
from sktopic.text._lexicon import MIXER, ONE, Index, Lexicon, home_slot
from sktopic.text._negation import NEGATED
from sktopic.text._tally import HALF, LOW_HALF, term_words
from sktopic.text._tokens import Tokens, split
from sktopic.text._word_lists import ELIDED_WORDS

trailing_zeros: Callable[..., int] = integers.trailing_zeros
_ELIDED_WORD = re.compile(rf"\n(?:{'|'.join(ELIDED_WORDS)})'[aeiouyh\x80-\uffff]")


class Spans(NamedTuple):
    """Where each counted occurrence of a word or phrase stands in its text.

    Attributes
    ----------
    indptr : ndarray of shape (n_texts + 1,)
        Text d owns the entries ``indptr[d]:indptr[d + 1]`` of the other arrays, in the order of
        their starts. A phrase overlaps its words.
    column : ndarray of shape (n_occurrences,)
        The feature that was counted.
    start, stop : ndarray of shape (n_occurrences,)
        It was read from ``text[start:stop]``.
    """

    indptr: np.ndarray
    column: np.ndarray
    start: np.ndarray
    stop: np.ndarray


class Rows(NamedTuple):
    """A block of a CSR matrix."""

    indptr: np.ndarray
    indices: np.ndarray
    data: np.ndarray


def term_names(words: list[str], keys: np.ndarray) -> list[str]:
    first, second = term_words(keys)
    return [
        words[one] if other < 0 else phrase_name(words[one], words[other])
        for one, other in zip(first.tolist(), second.tolist(), strict=True)
    ]


class Vocabulary:
    """Finds the columns of words and of pairs of words. It never changes once made.

    Parameters
    ----------
    words : str
        The words that are terms or parts of terms, one a line.
    keys : ndarray of shape (n_columns,)
        The term of each column, with words numbered by their lines.
    """

    def __init__(self, words: str, keys: np.ndarray) -> None:
        self.words, self.keys, self.lexicon = words, np.array(keys, np.int64), Lexicon(words)
        # Slots hold a column plus 1, and the empty ones lead to a key that no pair has.
        self._tables = np.append(0, self.keys), *_index(self.keys, self.lexicon.size)
        # A vocabulary of format 2 may have columns such as "l'attente", which must still count.
        self._drops_elisions = not _ELIDED_WORD.search("\n" + words)

    @cached_property
    def columns(self) -> dict[str, int]:
        """The column of each name. Counting does not need it, so it is made on demand."""
        names = term_names(self.words.split("\n"), self.keys)
        return dict(zip(names, range(len(names)), strict=True))

    def count(self, block: Block) -> Rows:
        tokens, words, *_ = split(*block, self._drops_elisions)
        return self.count_tokens(tokens, self.lexicon.find(words))

    def count_tokens(self, tokens: Tokens, numbers: np.ndarray) -> Rows:
        """Count tokens, given what their words' numbers are in this vocabulary."""
        return self._rows(*self._terms(tokens, numbers)[:2])

    def locate(self, block: Block) -> tuple[Rows, Spans]:
        tokens, words, starts, stops, text_starts, _ = split(*block, self._drops_elisions)
        indptr, columns, places = self._terms(tokens, self.lexicon.find(words))
        offsets = np.repeat(text_starts.astype(np.int32), np.diff(indptr))
        start, stop = starts.take(places >> 1), stops.take(places + 1 >> 1)
        spans = Spans(indptr, columns.copy(), start - offsets, stop - offsets)
        return self._rows(indptr, columns), spans

    def _terms(self, tokens: Tokens, numbers: np.ndarray) -> tuple[np.ndarray, ...]:
        return _find_terms(*tokens, numbers, *self._tables)

    def _rows(self, indptr: np.ndarray, columns: np.ndarray) -> Rows:
        indptr, indices, data = _count_rows(indptr, columns, len(self.keys))
        return Rows(indptr, indices.copy(), data.copy())


@subroutine
def _slot(key: Index, seed: int, mask: Index) -> Index:
    return home_slot(key * (Index(seed) * MIXER | ONE), mask)


@kernel
def _index(keys: np.ndarray, n_words: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the column of each word and of the unknown, or -1, and a perfect hash of the pairs.

    A first hash puts the pairs in small buckets, and each bucket gets a seed with which a second
    hash gives its pairs slots of their own. A look-up then has no branch to mispredict.
    """
    word_columns, n_buckets = np.empty(n_words + 1, np.int32), 1
    for word in range(n_words + 1):
        word_columns[word] = -1
    while 2 * n_buckets < len(keys):
        n_buckets *= 2
    # A linked list of each bucket's columns, plus 1.
    heads, links = np.zeros(n_buckets, np.int32), np.empty(len(keys), np.int32)
    for column in range(len(keys)):
        if keys[column] & LOW_HALF:
            bucket = home_slot(Index(keys[column]), Index(n_buckets - 1))
            links[column], heads[bucket] = heads[bucket], column + 1
        else:
            word_columns[keys[column] >> HALF] = column
    seeds, slots = np.zeros(n_buckets, np.int32), np.zeros(4 * n_buckets, np.int32)
    mask = Index(len(slots) - 1)
    for bucket in range(n_buckets):
        entry = heads[bucket]
        while entry:
            slot = _slot(Index(keys[entry - 1]), seeds[bucket], mask)
            if not slots[slot]:
                slots[slot], entry = entry, links[entry - 1]
                continue
            placed = heads[bucket]
            while placed != entry:
                slots[_slot(Index(keys[placed - 1]), seeds[bucket], mask)] = 0
                placed = links[placed - 1]
            seeds[bucket] += 1
            entry = heads[bucket]
    return word_columns, seeds, slots


@kernel
def _find_terms(
    token_indptr: np.ndarray,
    numbers: np.ndarray,
    links: np.ndarray,
    own_numbers: np.ndarray,
    slot_keys: np.ndarray,
    word_columns: np.ndarray,
    seeds: np.ndarray,
    slots: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List the known terms of each text, with their places: 2i for token i, 2i − 1 for a pair."""
    # One short loop for each load that may miss the cache, so that many misses overlap.
    n_tokens = Index(len(numbers))
    pairs, entries = np.empty(n_tokens, Index), np.empty(n_tokens, np.uint32)
    pair = Index(0)
    for i in range(n_tokens):
        pair = (pair - ONE) << Index(HALF) | Index(own_numbers[Index(numbers[i])] + 1)
        seed = seeds[home_slot(pair, Index(len(seeds) - 1))]
        pairs[i], entries[i] = pair, _slot(pair, seed, Index(len(slots) - 1))
    for i in range(n_tokens):
        entry = Index(slots[entries[i]])
        entries[i] = entry * Index((links[i] > 0) & (Index(slot_keys[entry]) == pairs[i]))

    indptr = np.empty(len(token_indptr), np.int64)
    columns, places = np.empty(2 * len(numbers), np.int32), np.empty(2 * len(numbers), np.int32)
    indptr[0] = n_terms = Index(0)
    for text in range(len(indptr) - 1):
        for i in range(Index(token_indptr[text]), Index(token_indptr[text + 1])):
            # Each term is written, and kept by moving on: that needs no branch to predict.
            columns[n_terms], places[n_terms] = entries[i] - 1, 2 * np.int64(i) - 1
            n_terms += Index(entries[i] > 0)
            column = word_columns[(pairs[i] & Index(LOW_HALF)) - ONE]
            columns[n_terms], places[n_terms] = column, 2 * np.int64(i)
            n_terms += Index((column >= 0) & (links[i] != NEGATED))
        indptr[text + 1] = n_terms
    return indptr, columns[:n_terms], places[:n_terms]


@kernel
def _count_rows(
    term_indptr: np.ndarray, columns: np.ndarray, n_columns: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Count each text's columns, in ascending order.

    A bit marks each column in use, and a bit of `groups` each 64 of those. Reading the bits
    back is several times faster than a sort.
    """
    # Not cleared, which would be most of the work for one text: a count is valid if its bit is set.
    counts = np.empty(n_columns, np.int32)
    bits, groups = (
        np.zeros((n_columns >> 6) + 1, np.int64),
        np.zeros((n_columns >> 12) + 1, np.int64),
    )
    indptr = np.zeros(len(term_indptr), np.int64)
    indices, data = np.empty(len(columns), np.int32), np.empty(len(columns), np.int32)
    n_entries = Index(0)
    for text in range(len(indptr) - 1):
        for i in range(Index(term_indptr[text]), Index(term_indptr[text + 1])):
            column = np.int64(columns[i])
            is_in_use = bits[Index(column >> 6)] >> (column & 63) & 1
            counts[Index(column)] = counts[Index(column)] * is_in_use + 1
            bits[Index(column >> 6)] |= 1 << (column & 63)
            groups[Index(column >> 12)] |= 1 << (column >> 6 & 63)
        for top in range(len(groups)):
            in_use, groups[top] = groups[top], 0
            while in_use:
                group = Index(top << 6 | trailing_zeros(in_use))
                in_use &= in_use - 1
                members, bits[group] = bits[group], 0
                while members:
                    found = group << Index(6) | Index(trailing_zeros(members))
                    members &= members - 1
                    indices[n_entries], data[n_entries] = found, counts[found]
                    n_entries += ONE
        indptr[text + 1] = n_entries
    return indptr, indices[:n_entries], data[:n_entries]
