"""What an update reports: topics whose top words have drifted, and subjects without a topic."""

from typing import Any

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.special import xlogy

from sktopic._adapter import (
    TopicModelAdapter,
    are_overlapping,
    is_function_word,
    rank_words,
    select_largest,
)

Array = np.ndarray
Table = dict[str, Any]

# A topic covers this many of its leading words: if they surge, so does its prevalence.
_N_COVERED = 20
# A word has surged if it is this many times as common as it was, in at least so many texts.
_MIN_RATIO, _MIN_TEXTS = 3, 3
_MAX_SURGED = 1000
# Log-likelihood ratios against an unchanged rate: for each word, and for a subject's together.
_WORD_EVIDENCE, _SUBJECT_EVIDENCE = 4.0, 15.0
# A subject is in at least this many of the new texts, and this share of them.
_SUBJECT_TEXTS, _SUBJECT_SHARE = 5, 0.01
_N_EXAMPLES = 3


def build_drift_table(names: list[str], then: list[list[str]], now: list[list[str]]) -> Table:
    """Compare each topic's leading words at two times."""
    gained, lost = _subtract_terms(now, then), _subtract_terms(then, now)
    kept = np.array([1 - len(gone) / len(old) for gone, old in zip(lost, then, strict=True)])
    return {
        "topic": np.arange(len(names)),
        "name": list(names),
        "kept": kept,
        "drifted": kept < 0.5,
        "gained": gained,
        "lost": lost,
    }


def _subtract_terms(lists: list[list[str]], others: list[list[str]]) -> list[list[str]]:
    """A word that is now listed within a phrase, or the other way round, is still there."""
    return [
        [term for term in terms if not any(are_overlapping(term, other) for other in rest)]
        for terms, rest in zip(lists, others, strict=True)
    ]


def build_uncovered_table(estimator: Any, counts: Any, vocabulary: Array, min_df: float) -> Table:
    """Find groups of words that have surged together in `counts`, and that lead no topic.

    `estimator` has not seen the counts, whose columns past its own are new words. Those
    were in under `min_df` of its texts.
    """
    uses = sparse.csc_array(counts > 0, dtype=np.float64)
    evidence = _compute_surge_evidence(estimator, uses, min_df)
    adapter = TopicModelAdapter(estimator, vocabulary[: estimator.n_features_in_])
    leading = vocabulary[rank_words(adapter, _N_COVERED, "relevance")]
    covered = set(" ".join(leading.ravel()).split())
    # A phrase can be new only by the vectoriser's rules, so subjects are told by their words.
    surged = [
        column
        for column in np.flatnonzero(evidence >= _WORD_EVIDENCE)
        if not (" " in (word := vocabulary[column]) or word in covered or is_function_word(word))
    ]
    columns = np.array(surged, np.intp)
    columns = columns[select_largest(evidence[columns], _MAX_SURGED)] if surged else columns

    subjects = []
    for words in _cluster_cooccurring_words(uses, columns):
        hits = uses[:, words].sum(axis=1)
        n_texts = int(np.count_nonzero(hits >= min(len(words), 2)))
        is_common = n_texts >= max(_SUBJECT_TEXTS, _SUBJECT_SHARE * len(hits))
        if is_common and evidence[words].sum() >= _SUBJECT_EVIDENCE:
            examples = select_largest(hits, _N_EXAMPLES).tolist()
            subjects.append((vocabulary[words].tolist(), n_texts, examples))
    subjects.sort(key=lambda subject: -subject[1])
    n_documents = np.array([n_texts for _, n_texts, _ in subjects], np.intp)
    return {
        "words": [words for words, _, _ in subjects],
        "n_documents": n_documents,
        "prevalence": n_documents / max(uses.shape[0], 1),
        "examples": [examples for _, _, examples in subjects],
    }


def _compute_surge_evidence(estimator: Any, uses: sparse.csc_array, min_df: float) -> Array:
    """Return the evidence that each word is in more texts than it used to be, or 0."""
    now, old = uses.sum(axis=0), estimator.get_document_frequencies() * estimator.n_samples_seen_
    known = np.flatnonzero(old)
    # An unknown word may have only just missed the vocabulary.
    before = np.full(
        len(now), max(old[known].min(initial=min(min_df, estimator.n_samples_seen_)) - 1, 0.5)
    )
    before[known] = old[known]
    # By words and not texts, since longer texts have more of every word.
    growth = max(now[known].sum(), uses.shape[0], 1) / max(old.sum(), 1)
    expected = (now + before) / (1 + growth) + 1e-300
    evidence = xlogy(now, now / (growth * expected)) + xlogy(before, before / expected)
    return evidence * (now >= np.maximum(_MIN_RATIO * growth * before, _MIN_TEXTS))


def _cluster_cooccurring_words(uses: sparse.csc_array, columns: Array) -> list[Array]:
    """Group columns, linking two if half the texts with the rarer word also have the other."""
    together = (uses[:, columns].T @ uses[:, columns]).toarray()
    rarer = np.minimum.outer(together.diagonal(), together.diagonal())
    n_groups, groups = connected_components(together >= np.maximum(rarer / 2, _MIN_TEXTS))
    return [columns[groups == group] for group in range(n_groups)]
