"""Counts of words and phrases with a row for each clause."""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sktopic._sparse import csr_from
from sktopic.text._boilerplate import hash_clauses
from sktopic.text._clauses import ClauseSpans, TokenizedClauses, find_contrasts
from sktopic.text._lexicon import from_lines
from sktopic.text._negation import LINKED
from sktopic.text._selection import Limits, automatic_min_df, extended
from sktopic.text._tally import tally_tokens
from sktopic.text._tokens import Tokens
from sktopic.text._vocabulary import Vocabulary

Array = np.ndarray

# No model may keep a word that one document alone used.
MIN_DOCUMENT_FREQUENCY = 2
MAX_TERM_COUNT = 60_000


class ClauseCounts(NamedTuple):
    """Which terms each clause has. Document d owns the rows from ``indptr[d]`` to the next."""

    spans: ClauseSpans
    indptr: Array
    # "not clean" counts as that phrase and "not" in `signed`, and also as "clean" in `unsigned`.
    signed: sparse.csr_array
    unsigned: sparse.csr_array
    # Whether a clause follows one of its document, and one of its sentence without a "but".
    has_previous: Array
    continues_previous: Array
    # Equal for texts that differ only in case, punctuation, numbers or the order of their words.
    document_hashes: Array
    clause_hashes: Array


def hash_documents(clauses: TokenizedClauses, document_count: int) -> Array:
    """Return the sum of the clause hashes of each document."""
    return _sum_by_document(hash_clauses(clauses), clauses.spans, document_count)


def build_vocabulary(clauses: TokenizedClauses, is_distinct: Array) -> Vocabulary:
    """Select the words and phrases that recur among the documents marked by `is_distinct`."""
    indptr, numbers, links = _unlink_clauses(clauses.tokens)
    lengths = np.diff(indptr[_get_document_indptr(clauses.spans, len(is_distinct))])
    is_kept = np.repeat(is_distinct, lengths)
    tokens = Tokens(np.r_[0, np.cumsum(lengths[is_distinct])], numbers[is_kept], links[is_kept])
    tally = tally_tokens(tokens, from_lines(clauses.words))
    min_df = max(MIN_DOCUMENT_FREQUENCY, automatic_min_df(tally.n_texts) - 1)
    return extended(None, tally, Limits(min_df, tally.n_texts, MAX_TERM_COUNT, frozenset()))


def count_clauses(
    clauses: TokenizedClauses, vocabulary: Vocabulary, document_count: int
) -> ClauseCounts:
    """Mark the terms of `vocabulary` in each clause."""
    indptr, numbers, links = _unlink_clauses(clauses.tokens)
    vocabulary_numbers, clause_hashes = (
        vocabulary.lexicon.find(clauses.words),
        hash_clauses(clauses),
    )

    def count_terms(token_links: Array) -> sparse.csr_array:
        rows = vocabulary.count_tokens(Tokens(indptr, numbers, token_links), vocabulary_numbers)
        ones = np.ones(len(rows.indices), np.float32)
        return csr_from(ones, rows.indices, rows.indptr.astype(np.int32), len(vocabulary.keys))

    has_previous = np.diff(clauses.spans.document, prepend=-1) == 0
    is_contrast = find_contrasts(clauses.words)
    return ClauseCounts(
        clauses.spans,
        _get_document_indptr(clauses.spans, document_count),
        count_terms(links),
        count_terms(np.minimum(links, LINKED)),
        has_previous,
        (np.diff(clauses.spans.sentence, prepend=-1) == 0) & ~is_contrast[numbers[indptr[:-1]]],
        _sum_by_document(clause_hashes, clauses.spans, document_count),
        clause_hashes,
    )


def _get_document_indptr(spans: ClauseSpans, document_count: int) -> Array:
    return np.searchsorted(spans.document, np.arange(document_count + 1))


def _sum_by_document(clause_hashes: Array, spans: ClauseSpans, document_count: int) -> Array:
    hashes = np.zeros(document_count, np.uint64)
    np.add.at(hashes, spans.document, clause_hashes)
    return hashes


def _unlink_clauses(tokens: Tokens) -> Tokens:
    """Return the tokens with no phrase across the start of a clause."""
    links = tokens.links.copy()
    links[tokens.indptr[:-1]] = 0
    return tokens._replace(links=links)
