"""Splits a block of texts into words."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from sktopic._jit import kernel, subroutine
from sktopic.text._characters import (
    CODE_MASK,
    DECIMAL,
    DIGIT,
    EMOJI,
    HYPHEN,
    IGNORED,
    JOINER,
    KIND_SHIFT,
    MARK,
    SPACE,
    TABLE,
    UNSPACED,
    phrase_name,
    respell,
)
from sktopic.text._lexicon import (
    NEWLINE,
    ONE,
    Index,
    fill_slots,
    find_slot,
    from_lines,
    key_of,
    pack,
    to_lines,
)
from sktopic.text._markup import plain_codes
from sktopic.text._negation import NEGATED, negate
from sktopic.text._word_lists import ELIDED_WORDS

_ZERO_WIDTH_JOINER = 0x200D
_FIRST_REGION, _LAST_REGION = 0x1F1E6, 0x1F1FF
_FIRST_SKIN_TONE, _LAST_SKIN_TONE = 0x1F3FB, 0x1F3FF
_APOSTROPHE, _VOWELS = ord("'"), tuple(map(ord, "aeiouyh"))
_ELIDED_KEYS = np.array([reduce(pack.py_func, map(ord, word), Index(0)) for word in ELIDED_WORDS])


class Tokens(NamedTuple):
    """The words of some texts in order, as numbers. Text d has ``indptr[d]:indptr[d + 1]``."""

    indptr: np.ndarray
    numbers: np.ndarray
    # How each word stands to the one before it: 0, LINKED or NEGATED.
    links: np.ndarray


class Split(NamedTuple):
    """Tokens, the words that their numbers stand for, and where they are in the block."""

    tokens: Tokens
    # As lines. Two spellings of one word have a number each.
    words: np.ndarray
    starts: np.ndarray
    stops: np.ndarray
    text_starts: np.ndarray
    # The block's code points, without markup.
    codes: np.ndarray


def split(texts: list[str], lengths: np.ndarray, drop_elisions: bool = True) -> Split:
    """Tokenise a block of texts. With `drop_elisions`, "l'attente" is the word "attente"."""
    codes, is_unsettled = plain_codes("\n".join(["", *texts, ""]))
    text_starts, indptr, numbers, links, starts, stops, words = _scan(
        codes, lengths, TABLE, _ELIDED_KEYS if drop_elisions else _ELIDED_KEYS[:0]
    )
    if is_unsettled:
        words = to_lines(respell(from_lines(words)))
    n_tokens = negate(words, indptr, numbers, links, starts, stops)
    tokens = Tokens(indptr, numbers[:n_tokens], links[:n_tokens])
    return Split(tokens, words, starts, stops, text_starts, codes)


def words_of(text: str) -> tuple[list[str], list[int]]:
    """Return the words of one text, and their links."""
    tokens, lines, *_ = split([text], np.array([len(text)], np.int64))
    words = from_lines(lines).split("\n")
    return [words[number] for number in tokens.numbers.tolist()], tokens.links.tolist()


def terms_of(text: str, stop_words: frozenset[str] = frozenset()) -> list[str]:
    """Return every word and every possible phrase of one text, in the order of their starts."""
    terms, previous = [], None
    for word, link in zip(*words_of(text), strict=True):
        if word in stop_words:
            previous = None
            continue
        if link and previous and (phrase := phrase_name(previous, word)) not in stop_words:
            terms.append(phrase)
        if link != NEGATED:
            terms.append(word)
        previous = word
    return terms


@kernel
def _scan(
    codes: np.ndarray, lengths: np.ndarray, table: np.ndarray, elided_keys: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Find the tokens, and number their distinct spellings, which come back one a line.

    `codes` has a line break before and after each text, at which every look ahead stops.
    """
    # These are sized for a token at every character. Memory that stays untouched costs nothing.
    size = len(codes)
    numbers, links = np.empty(size, np.int32), np.empty(size, np.uint8)
    starts, stops = np.empty(size, np.int32), np.empty(size, np.int32)
    letters, ends = np.empty(3 * size, np.uint32), np.empty(size + 1, np.uint32)
    keys, slots = np.empty(size, Index), np.empty(8 * size + 16, np.uint32)
    text_starts, indptr = np.empty(len(lengths), np.int64), np.empty(len(lengths) + 1, np.int64)

    n_tokens = n_words = Index(0)
    ends[0] = indptr[0] = 0
    mask = Index(15)
    fill_slots(slots, mask, keys, 0)
    text_end = Index(0)
    for text in range(len(lengths)):
        i = text_end + ONE
        text_starts[text] = i
        text_end = i + Index(lengths[text])
        # A word that starts here continues a phrase; so does a pair that starts at `overlap`.
        link = overlap = Index(0)
        while i < text_end:
            kind = _kind(codes, table, i)
            start, first = i, Index(ends[n_words])
            if kind <= DIGIT:
                stop, last, key = _copy_word(codes, table, elided_keys, i, letters, first)
                is_linked = link == start
                i = link = stop
                if _kind(codes, table, i) == SPACE or (
                    _kind(codes, table, i) == HYPHEN and _kind(codes, table, i + ONE) <= DIGIT
                ):
                    i = link = stop + ONE
            elif kind == UNSPACED:
                i = stop = _marks_end(codes, table, i + ONE)
                is_linked = overlap == start
                if _kind(codes, table, i) == UNSPACED:
                    overlap, stop = i, _marks_end(codes, table, i + ONE)
                elif is_linked:
                    continue
                last, key = _copy(codes, table, start, stop, letters, first)
            elif kind == EMOJI:
                i = stop = _emoji_end(codes, table, i)
                is_linked = False
                last, key = _copy(codes, table, start, stop, letters, first)
            else:
                i += ONE
                if link == start and (kind == SPACE or kind == IGNORED):  # noqa: SIM109
                    link = i
                continue

            letters[last] = NEWLINE
            slot = find_slot(letters, first, key, letters, ends, keys, slots, mask)
            if slots[slot]:
                numbers[n_tokens] = slots[slot] - 1
            else:
                numbers[n_tokens], keys[n_words] = n_words, key
                n_words += ONE
                slots[slot], ends[n_words] = n_words, last + ONE
                if n_words > mask >> Index(2):
                    mask += mask + ONE
                    fill_slots(slots, mask, keys, np.int64(n_words))
            starts[n_tokens], stops[n_tokens], links[n_tokens] = start, stop, is_linked
            n_tokens += ONE
        indptr[text + 1] = n_tokens
    return text_starts, indptr, numbers, links, starts, stops, letters[: ends[n_words]]


@subroutine
def _kind(codes: np.ndarray, table: np.ndarray, i: Index) -> int:
    return table[codes[i]] >> KIND_SHIFT


@subroutine
def _next_kind(codes: np.ndarray, table: np.ndarray, i: Index) -> int:
    """Return the kind of the next visible character after `i`."""
    i += ONE
    while _kind(codes, table, i) == IGNORED:
        i += ONE
    return _kind(codes, table, i)


@subroutine
def _marks_end(codes: np.ndarray, table: np.ndarray, i: Index) -> Index:
    while MARK <= _kind(codes, table, i) <= IGNORED:
        i += ONE
    return i


@subroutine
def _emoji_end(codes: np.ndarray, table: np.ndarray, i: Index) -> Index:
    """Take in a flag's second half, skin tones, and further emoji that are joined on."""
    if _FIRST_REGION <= codes[i] <= _LAST_REGION and (
        _FIRST_REGION <= codes[i + ONE] <= _LAST_REGION
    ):
        i += ONE
    while True:
        i = _marks_end(codes, table, i + ONE)
        if codes[i] == _ZERO_WIDTH_JOINER and _kind(codes, table, i + ONE) == EMOJI:
            i += ONE
        elif not _FIRST_SKIN_TONE <= codes[i] <= _LAST_SKIN_TONE:
            return i


@subroutine
def _is_elision(
    codes: np.ndarray, table: np.ndarray, elided_keys: np.ndarray, i: Index, packed: Index
) -> bool:
    """Whether the character at `i` is an apostrophe between an elided word and a vowel or h."""
    if table[codes[i]] & CODE_MASK != _APOSTROPHE:
        return False
    following = table[codes[i + ONE]] & CODE_MASK
    is_listed = False
    for key in elided_keys:
        is_listed |= key == packed
    return is_listed and (following >= 128 or following in _VOWELS)


@subroutine
def _copy_word(
    codes: np.ndarray,
    table: np.ndarray,
    elided_keys: np.ndarray,
    i: Index,
    letters: np.ndarray,
    first: Index,
) -> tuple[Index, Index, Index]:
    """Fold the word at `i` into `letters`. Return its end in both arrays, and its key."""
    last, packed, all_bits, after_digit = first, Index(0), 0, False
    while True:
        entry = table[codes[i]]
        kind = entry >> KIND_SHIFT
        if kind > MARK:
            if kind > DECIMAL:
                break
            if kind == IGNORED:
                i += ONE
                continue
            if kind == DECIMAL:
                if not after_digit or _next_kind(codes, table, i) != DIGIT:
                    break
            elif kind == JOINER and _next_kind(codes, table, i) > MARK:
                break
            elif all_bits < 128 and _is_elision(codes, table, elided_keys, i, packed):
                i, last, packed, all_bits = i + ONE, first, Index(0), 0
                continue
        letters[last] = letter = entry & CODE_MASK
        packed, all_bits = pack(packed, letter), all_bits | letter
        after_digit, i, last = kind == DIGIT, i + ONE, last + ONE
    return i, last, key_of(letters, first, last, packed, all_bits)


@subroutine
def _copy(
    codes: np.ndarray, table: np.ndarray, i: Index, stop: Index, letters: np.ndarray, first: Index
) -> tuple[Index, Index]:
    """Fold a stretch that is not ASCII into `letters`. Return its end there, and its key."""
    last = first
    while i < stop:
        if _kind(codes, table, i) != IGNORED:
            letters[last] = table[codes[i]] & CODE_MASK
            last += ONE
        i += ONE
    return last, key_of(letters, first, last, Index(0), CODE_MASK)
