"""The clause in which a word topic is mentioned, and the sentence around any mention."""

import numpy as np
from scipy import sparse

from sktopic._adapter import Documents, Keywords
from sktopic.text.clauses import split_clauses

Array = np.ndarray

# Bounds the clauses that are held as strings and as counts.
_MENTIONS_PER_BLOCK = 10_000


def locate_keyword_clauses(
    documents: Documents, keywords: Keywords, rows: Array, topics: Array
) -> tuple[Array, Array]:
    """Return, for each pair of a row and a topic, the clause with the most keyword weight.

    That is the whole text if no clause has a keyword on its own, and -1 without texts.
    """
    source = documents.source
    if source is None:
        return np.full(len(rows), -1), np.full(len(rows), -1)
    start = np.zeros(len(rows), dtype=np.intp)
    end = np.array([len(source.texts[row]) for row in rows.tolist()], dtype=np.intp)
    columns = source.reader.columns
    weights = sparse.csr_array(keywords.weights[:, columns] * (columns >= 0)).T
    for offset in range(0, len(rows), _MENTIONS_PER_BLOCK):
        block = slice(offset, offset + _MENTIONS_PER_BLOCK)
        distinct_rows, owners = np.unique(rows[block], return_inverse=True)
        texts = [source.texts[row] for row in distinct_rows.tolist()]
        clauses = split_clauses(texts)
        if not len(clauses.document):
            continue
        spans = zip(*(column.tolist() for column in clauses[:3]), strict=True)
        counts = source.count_words([texts[index][left:right] for index, left, right in spans])
        sums = (counts.astype(bool) @ weights).tocoo()
        # Sorted by document and topic, and within those by descending weight.
        keys = clauses.document[sums.row] * weights.shape[1] + sums.col
        order = np.lexsort([sums.row, -sums.data, keys])
        queries = owners * weights.shape[1] + topics[block]
        found = np.flatnonzero(np.isin(queries, keys))
        best = sums.row[order[np.searchsorted(keys[order], queries[found])]]
        start[offset + found], end[offset + found] = clauses.start[best], clauses.end[best]
    return start, end


def locate_sentences(texts: list[str], start: Array, end: Array) -> tuple[Array, Array]:
    """Extend the span of each text to the sentences that it touches."""
    clauses = split_clauses(texts)
    owners = clauses.document
    touched = clauses.sentence[(clauses.end > start[owners]) & (clauses.start < end[owners])]
    is_included = np.isin(clauses.sentence, touched)
    start, end = start.copy(), end.copy()
    np.minimum.at(start, owners[is_included], clauses.start[is_included])
    np.maximum.at(end, owners[is_included], clauses.end[is_included])
    return start, end
