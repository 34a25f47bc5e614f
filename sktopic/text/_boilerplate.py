"""Finds footers and templates among clauses, and removes them.

A run of tokens is identified by the sum of its words' hashes. Numbers hash to 0, so that
"Order 17" and "Order 18" are one template.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse

from sktopic.text._clauses import MIN_CLAUSE_LENGTH, ClauseSpans, TokenizedClauses
from sktopic.text._tokens import Tokens

Array = np.ndarray

# A template is in at least this many distinct documents, and in this share of them.
MIN_DOCUMENT_COUNT, MIN_DOCUMENT_SHARE = 10, 0.005
# In this share of them it is as far from the start, or from the end.
MIN_FIXED_POSITION_SHARE = 0.8
# A clause in this share of all documents is part of a form, wherever it stands.
FORM_SHARE = 0.7


class Templates(NamedTuple):
    """Repeated clauses at fixed positions. Column i of `keys` has a hash and a number of tokens."""

    keys: Array
    # One clause of each, and the documents (columns) that have each.
    examples: Array
    members: sparse.csr_array


def hash_clauses(clauses: TokenizedClauses) -> Array:
    """Return a 64-bit hash of each clause's words."""
    return np.diff(_accumulate_hashes(clauses)[clauses.tokens.indptr])


def find_templates(clauses: TokenizedClauses, is_distinct: Array) -> Templates:
    """Find the candidates for boilerplate. `is_distinct` marks one copy of each document."""
    document, clause_hashes = clauses.spans.document, hash_clauses(clauses)
    clause_counts = np.bincount(document, minlength=len(is_distinct))
    from_start = np.arange(len(document)) - (np.cumsum(clause_counts) - clause_counts)[document]
    from_end = clause_counts[document] - 1 - from_start
    is_counted = is_distinct[document] & (clause_counts[document] > 1)

    hashes, examples, counts = np.unique(
        clause_hashes[is_counted], return_index=True, return_counts=True
    )
    is_frequent = counts >= max(MIN_DOCUMENT_COUNT, MIN_DOCUMENT_SHARE * is_distinct.sum())
    examples = np.flatnonzero(is_counted)[examples[is_frequent]]
    hashes, counts = hashes[is_frequent], counts[is_frequent]
    indices = _find_hashes(hashes, clause_hashes)
    is_counted &= indices >= 0
    modal_counts = np.zeros(len(hashes), np.int64)
    for positions in from_start, from_end:
        pairs = np.stack([indices[is_counted], positions[is_counted]])
        pairs, pair_counts = np.unique(pairs, axis=1, return_counts=True)
        np.maximum.at(modal_counts, pairs[0], pair_counts)
    is_template = modal_counts >= MIN_FIXED_POSITION_SHARE * counts
    is_template |= counts >= FORM_SHARE * is_distinct.sum()
    examples = examples[is_template]
    lengths = np.diff(clauses.tokens.indptr)[examples].astype(np.uint64)
    keys = np.stack([hashes[is_template], lengths])
    templates, rows, _, _ = _find_matches(clauses, keys)
    entries = np.ones(len(rows)), (templates, document[rows])
    return Templates(
        keys, examples, sparse.csr_array(entries, (len(examples), len(is_distinct))).sign()
    )


def remove_boilerplate(clauses: TokenizedClauses, keys: Array) -> TokenizedClauses:
    """Drop the tokens of these templates, whose hashes are sorted, and the clauses left empty."""
    _, _, match_starts, match_ends = _find_matches(clauses, keys)
    if not len(match_starts):
        return clauses
    indptr, numbers, links = clauses.tokens
    depths = np.bincount(match_starts, minlength=len(numbers) + 1)
    depths -= np.bincount(match_ends, minlength=len(numbers) + 1)
    tokens = np.flatnonzero(np.cumsum(depths)[:-1] == 0)
    new_indptr = np.searchsorted(tokens, indptr)
    kept = np.flatnonzero(np.diff(new_indptr))
    first, last = tokens[new_indptr[kept]], tokens[new_indptr[kept + 1] - 1]
    document, start, end, sentence = (column[kept] for column in clauses.spans)
    start = np.where(first > indptr[kept], clauses.token_spans[0, first], start)
    end = np.where(last + 1 < indptr[kept + 1], clauses.token_spans[1, last], end)
    return clauses._replace(
        spans=ClauseSpans(document, start, end, sentence),
        tokens=Tokens(np.r_[new_indptr[kept], len(tokens)], numbers[tokens], links[tokens]),
        token_spans=clauses.token_spans[:, tokens],
        is_name=clauses.is_name[tokens],
    )


def _find_matches(clauses: TokenizedClauses, keys: Array) -> Array:
    """Return four rows: the template, a clause, and the first and after-last token of each match.

    A match needs a clause boundary at one end only, since a text may lack its last period.
    """
    matches = [np.empty((4, 0), np.int64)]
    if not keys.size:
        return matches[0]
    indptr, document, totals = (
        clauses.tokens.indptr,
        clauses.spans.document,
        _accumulate_hashes(clauses),
    )
    lowest, highest = (
        indptr[np.searchsorted(document, document, side)] for side in ("left", "right")
    )
    for length in np.unique(keys[1]).tolist():
        is_long_enough = (length >= MIN_CLAUSE_LENGTH) | (np.diff(indptr) == length)
        for starts in indptr[:-1], indptr[1:] - length:
            rows = np.flatnonzero(
                is_long_enough & (starts >= lowest) & (starts + length <= highest)
            )
            starts = starts[rows]
            templates = _find_hashes(keys[0], totals[starts + length] - totals[starts])
            is_match = (templates >= 0) & (keys[1, templates] == length)
            matches.append(np.stack([templates, rows, starts, starts + length])[:, is_match])
    return np.concatenate(matches, axis=1)


def _accumulate_hashes(clauses: TokenizedClauses) -> Array:
    totals = np.zeros(len(clauses.tokens.numbers) + 1, np.uint64)
    np.cumsum(clauses.word_hashes[clauses.tokens.numbers], out=totals[1:])
    return totals


def _find_hashes(sorted_hashes: Array, queries: Array) -> Array:
    """Return the index of each query in `sorted_hashes`, or -1."""
    if not len(sorted_hashes):
        return np.full(len(queries), -1)
    indices = np.searchsorted(sorted_hashes, queries).clip(max=len(sorted_hashes) - 1)
    return np.where(sorted_hashes[indices] == queries, indices, -1)
