"""Splits texts into sentences and clauses, at the gaps between their tokens."""

from functools import cache
from typing import NamedTuple

import numpy as np

from sktopic._jit import kernel, subroutine
from sktopic.text import _word_lists
from sktopic.text._characters import (
    CODE_MASK,
    DIGIT,
    EMOJI,
    KIND_SHIFT,
    LETTER,
    TABLE,
    UNSPACED,
)
from sktopic.text._input import Block, batches
from sktopic.text._lexicon import MIXER, NEWLINE, Index, Lexicon, from_lines, to_lines
from sktopic.text._tokens import Tokens, split

Array = np.ndarray

# A shorter piece, such as "Sadly," or one item of a list, joins its neighbour. In tokens.
MIN_CLAUSE_LENGTH = 3
# A longer piece is cut into equal parts, which gives a text without punctuation its clauses.
MAX_CLAUSE_LENGTH = 24

# The boundary before a token.
_NO_BOUNDARY, _CLAUSE_BOUNDARY, _SENTENCE_BOUNDARY = range(3)

_SPACE, _NEWLINE, _PERIOD, _STOP, _UNSPACED_STOP, _PAUSE, _DASH = (1 << bit for bit in range(7))
_PUNCTUATION = {
    _SPACE: " \t\r\n\xa0\u2028\u2029\u202f\u3000" + "".join(map(chr, range(0x2000, 0x200B))),
    _NEWLINE: "\n\u2028\u2029",
    _PERIOD: ".",
    _STOP: "!?…",
    # These need no space after them, and abbreviate nothing.
    _UNSPACED_STOP: "。！？．｡।॥؟۔።။។։",
    _PAUSE: ",;:，、；：،؛—•|",
    # A pause only beside a space.
    _DASH: "-–",
}
_PUNCTUATION_TABLE_SIZE = 0x10000
_AT, _ZERO, _NINE = map(ord, "@09")

_ABBREVIATION, _NUMBER_ABBREVIATION, _ORDINAL_ARTICLE, _CONTRAST, _OPENER = 1, 2, 4, 8, 16
_WORD_LISTS = {
    _ABBREVIATION: _word_lists.ABBREVIATIONS,
    _NUMBER_ABBREVIATION: _word_lists.NUMBER_ABBREVIATIONS,
    _ORDINAL_ARTICLE: _word_lists.ORDINAL_ARTICLES,
    _CONTRAST: _word_lists.CONTRASTS,
    _OPENER: _word_lists.FUNCTION_WORDS,
}


class ClauseSpans(NamedTuple):
    """Clause i is ``texts[document[i]][start[i]:end[i]]``; `sentence` counts across all texts."""

    document: Array
    start: Array
    end: Array
    sentence: Array


class TokenizedClauses(NamedTuple):
    """The clauses of some texts, with a row of `tokens` for each."""

    spans: ClauseSpans
    tokens: Tokens
    # Of shape (2, n_tokens): where each token starts and ends in its text.
    token_spans: Array
    # Whether a token is written as a name: after "@", or capitalised inside a sentence.
    is_name: Array
    # The words as lines, and a hash of each that is 0 for a number.
    words: Array
    word_hashes: Array

    def get_words(self) -> list[str]:
        """Return the word of each token number."""
        return from_lines(self.words).split("\n")[:-1]


def split_clauses(texts: list[str]) -> ClauseSpans:
    """Return the clauses of all texts in order. A text without a word has none."""
    blocks = [block for batch in batches(texts) for block in batch.blocks(1)]
    spans = [tokenize_clauses(block).spans for block in blocks]
    return _concatenate_spans(spans, [len(strings) for strings, _ in blocks])


def tokenize_clauses(block: Block) -> TokenizedClauses:
    """Tokenize a block of texts and group the tokens into clauses."""
    tokens, words, starts, stops, text_starts, codes = split(*block)
    lexicon, listed_flags = _build_word_flags()
    flags = listed_flags[lexicon.find(words)][tokens.numbers]
    punctuation = _build_punctuation_table()
    boundaries = _find_boundaries(codes, TABLE, punctuation, tokens.indptr, starts, stops, flags)
    indptr, spans = _group_tokens(
        codes, punctuation, tokens.indptr, starts, stops, boundaries, text_starts, block[1]
    )
    # Copies release the scanner's oversized buffers.
    clause_tokens = Tokens(indptr.copy(), tokens.numbers.copy(), tokens.links.copy())
    token_spans, is_name = _describe_tokens(
        codes, TABLE, tokens.indptr, starts, stops, boundaries, text_starts
    )
    return TokenizedClauses(
        ClauseSpans(*spans.T.copy()),
        clause_tokens,
        token_spans,
        is_name,
        words.copy(),
        _hash_words(words),
    )


def concatenate_clauses(blocks: list[TokenizedClauses], sizes: list[int]) -> TokenizedClauses:
    """Join consecutive blocks, of `sizes` texts each, and number their words alike."""
    lexicon = Lexicon()
    numbers = [lexicon.add(block.words)[block.tokens.numbers] for block in blocks]
    words = to_lines(lexicon.text())
    lengths = np.concatenate([np.diff(block.tokens.indptr) for block in blocks])
    links = np.concatenate([block.tokens.links for block in blocks])
    return TokenizedClauses(
        _concatenate_spans([block.spans for block in blocks], sizes),
        Tokens(np.r_[0, np.cumsum(lengths)], np.concatenate(numbers), links),
        np.concatenate([block.token_spans for block in blocks], axis=1),
        np.concatenate([block.is_name for block in blocks]),
        words,
        _hash_words(words),
    )


def _concatenate_spans(blocks: list[ClauseSpans], sizes: list[int]) -> ClauseSpans:
    parts, document_count, sentence_count = [np.empty((4, 0), np.int64)], 0, 0
    for spans, size in zip(blocks, sizes, strict=True):
        parts.append(np.add(spans, [[document_count], [0], [0], [sentence_count]]))
        document_count += size
        sentence_count += spans.sentence.max(initial=-1) + 1
    return ClauseSpans(*np.concatenate(parts, axis=1))


def find_contrasts(words: Array) -> Array:
    """Return whether each word, given as lines, is "but" or the like."""
    lexicon, listed_flags = _build_word_flags()
    return listed_flags[lexicon.find(words)] & _CONTRAST > 0


@cache
def _build_word_flags() -> tuple[Lexicon, Array]:
    lexicon = Lexicon()
    indices = {
        flag: lexicon.add(to_lines("\n".join([*words, ""]))) for flag, words in _WORD_LISTS.items()
    }
    flags = np.zeros(lexicon.size + 1, np.uint8)
    for flag, members in indices.items():
        flags[members] |= flag
    return lexicon, flags


@cache
def _build_punctuation_table() -> Array:
    table = np.zeros(_PUNCTUATION_TABLE_SIZE, np.uint8)
    for flag, characters in _PUNCTUATION.items():
        table[list(map(ord, characters))] |= flag
    return table


@subroutine
def _get_punctuation(codes: Array, punctuation: Array, index: int) -> int:
    return punctuation[min(codes[index], np.uint32(_PUNCTUATION_TABLE_SIZE - 1))]


@subroutine
def _is_upper(codes: Array, table: Array, index: int) -> bool:
    return table[codes[index]] & CODE_MASK != codes[index]


@subroutine
def _is_title_case(codes: Array, table: Array, index: int) -> bool:
    """Whether a capital and then a small letter stand at `index`."""
    is_letter = table[codes[index + 1]] >> KIND_SHIFT == LETTER
    return is_letter and _is_upper(codes, table, index) and not _is_upper(codes, table, index + 1)


@kernel
def _find_boundaries(
    codes: Array,
    table: Array,
    punctuation: Array,
    indptr: Array,
    starts: Array,
    stops: Array,
    flags: Array,
) -> Array:
    """Classify the gap before each token."""
    boundaries = np.zeros(len(flags), np.uint8)
    for document in range(len(indptr) - 1):
        for token in range(indptr[document] + 1, indptr[document + 1]):
            gap_start, gap_end = stops[token - 1], starts[token]
            gap = 0
            for index in range(gap_start, gap_end):
                gap |= _get_punctuation(codes, punctuation, index)
            if flags[token] & _CONTRAST:
                boundaries[token] = _CLAUSE_BOUNDARY
            if not gap:
                continue
            # A title or a post can end without punctuation, as in "Great stay The room was big".
            if (
                gap == _SPACE
                and flags[token] & _OPENER
                and _is_title_case(codes, table, gap_end)
                and token + 1 < indptr[document + 1]
                and table[codes[starts[token + 1]]] >> KIND_SHIFT == LETTER
                and not _is_upper(codes, table, starts[token + 1])
            ):
                boundaries[token] = _SENTENCE_BOUNDARY
                continue
            kind = table[codes[gap_end]] >> KIND_SHIFT
            previous_kind = table[codes[starts[token - 1]]] >> KIND_SHIFT
            is_upper = _is_upper(codes, table, gap_end)
            previous_length = gap_start - starts[token - 1]
            has_space = gap & _SPACE != 0

            ends_sentence = gap & _UNSPACED_STOP != 0 or gap & _STOP != 0
            # Mail is wrapped in the middle of its sentences.
            ends_sentence |= gap & _NEWLINE != 0 and (is_upper or kind != LETTER)
            if gap & _PERIOD:
                is_abbreviation = (
                    flags[token - 1] & _ABBREVIATION != 0
                    or (previous_length == 1 and previous_kind == LETTER)
                    or (flags[token - 1] & _NUMBER_ABBREVIATION != 0 and kind == DIGIT)
                    or (
                        previous_kind == DIGIT
                        and previous_length <= 2
                        and token - 2 >= indptr[document]
                        and flags[token - 2] & _ORDINAL_ARTICLE != 0
                    )
                )
                is_ellipsis = codes[gap_start + 1] == codes[gap_start]
                is_spaced = has_space or is_upper or kind == UNSPACED
                ends_sentence |= is_ellipsis or (is_spaced and not is_abbreviation)
            # An emoji comments on the words before it.
            if kind == EMOJI:
                continue
            if ends_sentence:
                boundaries[token] = _SENTENCE_BOUNDARY
            elif gap & _PAUSE or (
                has_space
                and (gap & _DASH or previous_kind == EMOJI or kind == previous_kind == UNSPACED)
            ):
                boundaries[token] = _CLAUSE_BOUNDARY
    return boundaries


@subroutine
def _find_next_boundary(boundaries: Array, token: int, limit: int, level: int) -> int:
    while token < limit and boundaries[token] < level:
        token += 1
    return min(token, limit)


@subroutine
def _find_clause_end(boundaries: Array, first: int, sentence_end: int) -> int:
    """Return the first boundary that has MIN_CLAUSE_LENGTH tokens in the pieces on both sides."""
    end = _find_next_boundary(boundaries, first + MIN_CLAUSE_LENGTH, sentence_end, _CLAUSE_BOUNDARY)
    while end < sentence_end:
        following = _find_next_boundary(boundaries, end + 1, sentence_end, _CLAUSE_BOUNDARY)
        if following - end >= MIN_CLAUSE_LENGTH:
            break
        end = following
    return end


@kernel
def _group_tokens(
    codes: Array,
    punctuation: Array,
    indptr: Array,
    starts: Array,
    stops: Array,
    boundaries: Array,
    text_starts: Array,
    lengths: Array,
) -> tuple[Array, Array]:
    """Return each clause's first token, and rows of `ClauseSpans` that take in its punctuation."""
    clause_indptr = np.zeros(len(boundaries) + 1, np.int64)
    spans = np.empty((len(boundaries), 4), np.int32)
    clause = sentence = 0
    for document in range(len(lengths)):
        first, last, origin = indptr[document], indptr[document + 1], text_starts[document]
        end = origin
        while first < last:
            sentence_end = _find_next_boundary(boundaries, first + 1, last, _SENTENCE_BOUNDARY)
            while first < sentence_end:
                length = _find_clause_end(boundaries, first, sentence_end) - first
                for remaining_count in range(-(-length // MAX_CLAUSE_LENGTH), 0, -1):
                    after = first + length // remaining_count
                    start = np.int64(starts[first])
                    while start > end and not _is_space(codes, punctuation, start - 1):
                        start -= 1
                    limit = starts[after] if after < last else origin + lengths[document]
                    # Pairs of unspaced characters overlap, and clauses must not.
                    end = min(stops[after - 1], limit)
                    while end < limit and not _is_space(codes, punctuation, end):
                        end += 1
                    spans[clause, 0], spans[clause, 3] = document, sentence
                    spans[clause, 1], spans[clause, 2] = start - origin, end - origin
                    clause += 1
                    clause_indptr[clause], length, first = after, length - (after - first), after
            sentence += 1
    return clause_indptr[: clause + 1], spans[:clause]


@subroutine
def _is_space(codes: Array, punctuation: Array, index: int) -> bool:
    return _get_punctuation(codes, punctuation, index) & _SPACE != 0


@kernel
def _describe_tokens(
    codes: Array,
    table: Array,
    indptr: Array,
    starts: Array,
    stops: Array,
    boundaries: Array,
    text_starts: Array,
) -> tuple[Array, Array]:
    """Return `token_spans` and `is_name`."""
    spans, is_name = np.empty((2, len(boundaries)), np.int32), np.empty(len(boundaries), np.bool_)
    for document, origin in enumerate(text_starts):
        for token in range(indptr[document], indptr[document + 1]):
            start = starts[token]
            spans[0, token], spans[1, token] = start - origin, stops[token] - origin
            is_title = _is_title_case(codes, table, start)
            is_inside = token > indptr[document] and boundaries[token] == _NO_BOUNDARY
            is_name[token] = (is_title and is_inside) or codes[start - 1] == _AT
    return spans, is_name


@kernel
def _hash_words(words: Array) -> Array:
    hashes = np.empty(len(words), Index)
    count, first, digest = 0, 0, Index(0)
    for index, code in enumerate(words):
        digest = (digest ^ digest >> Index(29) ^ Index(code)) * MIXER
        if code == NEWLINE:
            hashes[count] = Index(0) if _ZERO <= words[first] <= _NINE else digest
            count, first, digest = count + 1, index + 1, Index(0)
    return hashes[:count].copy()
