"""Numbers distinct words by their exact spelling, without making Python strings of them.

Words travel as *lines*: an array of code points with a line break after each word.
"""

import numpy as np

from sktopic._jit import kernel, subroutine

NEWLINE = ord("\n")
# Numba checks signed indices for wrapping around, and makes a float of signed plus unsigned.
Index = np.uint64
ONE = Index(1)
# An odd number near 2⁶⁴ over the golden ratio. Products with it are well mixed in their high bits.
MIXER = Index(0x9E3779B97F4A7C15)
_HASHED = Index(1 << 63)


def to_lines(text: str) -> np.ndarray:
    """Return the code points of a string, lone surrogates included, in a writable array."""
    if text.isascii():
        return np.frombuffer(text.encode(), np.uint8).astype(np.uint32)
    return np.array([text]).view(np.uint32)


def from_lines(lines: np.ndarray) -> str:
    return str(lines.data, "utf-32")


class Lexicon:
    """Words, numbered in the order in which they were added."""

    def __init__(self, words: str = "") -> None:
        self.size = 0
        self._letters, self._ends = np.zeros(1, np.uint32), np.zeros(1, np.int64)
        self._keys, self._slots = np.zeros(0, Index), np.zeros(1, np.uint32)
        self.add(to_lines(words))

    def text(self) -> str:
        """Return the words, one a line."""
        return from_lines(self._letters[: self._ends[self.size]])

    def find(self, lines: np.ndarray) -> np.ndarray:
        """Return the number of each word. All unknown words share the one after the last."""
        return _look_up(lines, *self._arrays(), self.size, False, False)[0]

    def add(self, lines: np.ndarray) -> np.ndarray:
        """Return the number of each word, giving the next ones to the unknown."""
        n_words = self.size + int(np.count_nonzero(lines == NEWLINE))
        if (n_letters := self._ends[self.size] + len(lines)) > len(self._letters):
            self._letters = _lengthened(self._letters, n_letters)
        if is_full := n_words > len(self._keys):
            self._keys = _lengthened(self._keys, n_words)
            self._ends = _lengthened(self._ends, len(self._keys) + 1)
            self._slots = np.empty(2 << len(self._keys).bit_length(), np.uint32)
        numbers, self.size = _look_up(lines, *self._arrays(), self.size, True, is_full)
        return numbers

    def _arrays(self) -> tuple[np.ndarray, ...]:
        return self._letters, self._ends, self._keys, self._slots


def _lengthened(array: np.ndarray, least: int) -> np.ndarray:
    longer = np.zeros(max(least, 2 * len(array)), array.dtype)
    longer[: len(array)] = array
    return longer


@subroutine
def pack(packed: Index, code: int) -> Index:
    return packed << Index(7) | Index(code)


@subroutine
def key_of(lines: np.ndarray, first: Index, last: Index, packed: Index, all_bits: int) -> Index:
    """Return 64 bits for the word ``lines[first:last]``, given `pack` and the OR of its letters.

    Most words are up to nine ASCII letters, and those fit whole. The others are hashed.
    """
    if last - first <= Index(9) and all_bits < 128:
        return packed
    digest = Index(0)
    for i in range(first, last):
        digest = (digest ^ digest >> Index(29) ^ Index(lines[i])) * MIXER
    return digest | _HASHED


@subroutine
def home_slot(key: Index, mask: Index) -> Index:
    return (key ^ key >> Index(32)) * MIXER >> Index(32) & mask


@subroutine
def find_slot(
    lines: np.ndarray,
    first: Index,
    key: Index,
    letters: np.ndarray,
    ends: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    mask: Index,
) -> Index:
    """Return the slot of the word at ``lines[first]``, which holds its number plus 1, or 0."""
    slot = home_slot(key, mask)
    while slots[slot]:
        word = Index(slots[slot] - 1)
        if keys[word] == key:
            if key < _HASHED:
                break
            i, j = first, Index(ends[word])
            while lines[i] == letters[j] and lines[i] != NEWLINE:
                i, j = i + ONE, j + ONE
            if lines[i] == letters[j]:
                break
        slot = (slot + ONE) & mask
    return slot


@subroutine
def fill_slots(slots: np.ndarray, mask: Index, keys: np.ndarray, n_words: int) -> None:
    """Lay out the hash table anew in ``slots[:mask + 1]``."""
    for slot in range(np.int64(mask) + 1):
        slots[slot] = 0
    for word in range(n_words):
        free = home_slot(keys[word], mask)
        while slots[free]:
            free = (free + ONE) & mask
        slots[free] = word + 1


@kernel
def _look_up(
    lines: np.ndarray,
    letters: np.ndarray,
    ends: np.ndarray,
    keys: np.ndarray,
    slots: np.ndarray,
    n_words: int,
    adding: bool,
    rehash: bool,
) -> tuple[np.ndarray, int]:
    """Number the words of `lines`. If `adding`, the arrays must have room for all of them."""
    mask = Index(len(slots) - 1)
    if rehash:
        fill_slots(slots, mask, keys, n_words)
    # Keys first, in a loop of their own: the cache misses of the next loop can then overlap.
    firsts, line_keys = np.empty(len(lines) + 1, Index), np.empty(len(lines), Index)
    n_lines = all_bits = 0
    firsts[0] = packed = Index(0)
    for i in range(Index(len(lines))):
        if lines[i] == NEWLINE:
            line_keys[n_lines] = key_of(lines, firsts[n_lines], i, packed, all_bits)
            n_lines += 1
            firsts[n_lines], packed, all_bits = i + ONE, Index(0), 0
        else:
            packed, all_bits = pack(packed, lines[i]), all_bits | lines[i]
    numbers = np.empty(n_lines, np.int32)
    for line in range(n_lines):
        slot = find_slot(lines, firsts[line], line_keys[line], letters, ends, keys, slots, mask)
        numbers[line] = slots[slot] - 1 if slots[slot] else n_words
        if adding and not slots[slot]:
            end = ends[n_words]
            for i in range(firsts[line], firsts[line + 1]):
                letters[end] = lines[i]
                end += 1
            keys[n_words] = line_keys[line]
            n_words += 1
            slots[slot], ends[n_words] = n_words, end
    return numbers, n_words
