"""Builds aspects for the user's categories, from their names, words and example sentences."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from sktopic._topic_names import check_names
from sktopic.aspects._clustering import MAX_SIMILARITY, Clusters
from sktopic.aspects._corpus import Corpus
from sktopic.aspects._detection import MIN_THRESHOLD, shrink_loadings
from sktopic.aspects._encoder import encode_texts
from sktopic.aspects._linalg import normalize_rows
from sktopic.aspects._stems import get_stem
from sktopic.aspects._subject_space import SubjectSpace
from sktopic.text.clauses import words_of

Array = np.ndarray

# Cosines in the encoder's space: a term is related to a category, or is its synonym.
_RELATED_SIMILARITY, _SYNONYM_SIMILARITY = 0.15, 0.7
# A category is a common subject if it has this cosine to a cluster of clauses. Cosines are lower
# between languages, and the user may have named the categories in English.
_COMMON_SIMILARITY, _COMMON_FOREIGN_SIMILARITY = 0.5, 0.38
# A cluster belongs to a category if its cosines in the two spaces add up to this.
_JOINING_AFFINITY = 0.8
# The relevance of a word of a longer entry, and the loading of a term that the user wrote.
_PARTIAL_RELEVANCE, _LITERAL_LOADING = 0.5, 0.7
# This share of a category's mentions must hold a term of this relevance. A rare subject needs more.
_COMMON_PURITY, _COMMON_EVIDENCE = 0.25, 0.35
_RARE_PURITY, _RARE_EVIDENCE = 0.75, 0.65
_FREQUENCY_POWER = 0.4


@dataclass(frozen=True)
class CategoryMatches:
    """How the terms match the categories, in arrays of shape (n_categories, n_terms)."""

    # 1 for a term that the user wrote or an inflection of it, and less for a word of a sentence.
    literal: Array
    # The encoder's cosine to the category's nearest entry; 0 without an encoder.
    similarity: Array
    # The encoder's unit vectors of each category's entries.
    entry_vectors: list[Array]


@dataclass(frozen=True)
class CategoryComponents:
    """A component for each supported category, whose index is in `topics`."""

    topics: Array
    directions: Array
    loadings: Array


def check_categories(categories: Any) -> dict[str, list[str]]:
    """Return the `categories` parameter as a list of entries for each name."""
    if categories is None:
        return {}
    if not isinstance(categories, Mapping):
        check_names(list(categories))
        categories = dict.fromkeys(categories, ())
    checked = {}
    for name in check_names(list(categories)):
        entries = categories[name]
        entries = [entries] if isinstance(entries, str) else () if entries is None else entries
        if not isinstance(entries, Iterable) or not all(isinstance(e, str) for e in entries):
            raise ValueError(
                f"categories[{name!r}] must be a list of words, phrases or sentences; got "
                f"{categories[name]!r}."
            )
        checked[name] = [entry for entry in entries if entry.strip()]
    return checked


def match_categories(
    categories: Mapping[str, Sequence[str]], corpus: Corpus, encoder: Any
) -> CategoryMatches:
    """Compare every term with each category's name and entries."""
    shape = len(categories), len(corpus.statistics.terms)
    matches = CategoryMatches(np.zeros(shape), np.zeros(shape), [])
    stems = np.array(list(map(get_stem, corpus.statistics.words)) if categories else [])
    for index, (name, entries) in enumerate(categories.items()):
        literal = [_match_entry(entry, stems, corpus) for entry in (name, *entries)]
        matches.literal[index] = np.max(literal, axis=0)
        if corpus.priors.embeddings is not None:
            vectors = normalize_rows(encode_texts(encoder, [name, *entries]))
            matches.similarity[index] = (corpus.priors.embeddings @ vectors.T).max(axis=1)
            matches.entry_vectors.append(vectors)
    return matches


def _match_entry(entry: str, stems: Array, corpus: Corpus) -> Array:
    """Return the relevance of each term to one entry. `stems` are those of the corpus's words."""
    first, last = corpus.statistics.first_word, corpus.statistics.last_word
    entry_stems = np.array(list(map(get_stem, words_of(entry)[0])), dtype=str)
    is_equal = entry_stems[:, None] == stems
    is_word = (first == last) & is_equal[:, first].any(axis=0)
    is_phrase = (first != last) & (is_equal[:-1, first] & is_equal[1:, last]).any(axis=0)
    if len(entry_stems) == 1:
        return is_word
    # The few known words of an entry are no evidence: "life" is not "battery life".
    is_covered = np.count_nonzero(is_equal.any(axis=1)) > len(entry_stems) / 2
    has_subject = corpus.priors.subject_weight > 0
    relevance = _PARTIAL_RELEVANCE * is_covered * ((is_word | is_phrase) & has_subject)
    return np.where(is_phrase & (len(entry_stems) == 2), 1, relevance)


def boost_category_terms(space: SubjectSpace, matches: CategoryMatches) -> SubjectSpace:
    """Give the terms that the user wrote at least the weight of an average subject term."""
    is_written = (matches.literal == 1).any(axis=0)
    return replace(space, weights=np.maximum(space.weights, is_written, dtype=np.float32))


def build_categories(
    matches: CategoryMatches,
    clusters: Clusters,
    subjects: sparse.csr_array,
    space: SubjectSpace,
    corpus: Corpus,
) -> tuple[CategoryComponents, Clusters]:
    """Return the categories' components, and the clusters that are about something else."""
    vectors = space.vectors
    frequencies = np.bincount(subjects.indices, minlength=len(vectors))
    literal, similarity = (
        matches.literal * (frequencies > 0),
        matches.similarity * (frequencies > 0),
    )
    cluster_terms = _weight_cluster_terms(clusters, subjects, space)
    cluster_similarity = _compare_clusters(matches, cluster_terms, corpus)
    is_supported = literal.any(axis=1) | (similarity >= _SYNONYM_SIMILARITY).any(axis=1)
    is_english = corpus.statistics.languages.keys() == {"en"}
    min_similarity = _COMMON_SIMILARITY if is_english else _COMMON_FOREIGN_SIMILARITY
    is_common = cluster_similarity.max(axis=1, initial=0) >= min_similarity
    topics = np.flatnonzero(is_supported | is_common)
    if not len(topics):
        return CategoryComponents(topics, vectors[:0], vectors[:, :0]), clusters

    relevance = np.maximum(literal, similarity)[topics]
    # A term shapes only the category that it is most relevant to.
    weights = (relevance - _RELATED_SIMILARITY).clip(0) * (relevance == relevance.max(axis=0))
    directions = normalize_rows((weights * space.weights * frequencies**_FREQUENCY_POWER) @ vectors)
    affinities = directions @ clusters.directions.T + cluster_similarity[topics]
    if corpus.priors.embeddings is None:
        affinities *= _JOINING_AFFINITY / MAX_SIMILARITY
    is_joined = (affinities >= _JOINING_AFFINITY) & (affinities == affinities.max(axis=0))
    joined = normalize_rows((is_joined * np.sqrt(clusters.sizes)) @ clusters.directions)
    directions = normalize_rows(directions + joined).astype(np.float32)

    loadings = shrink_loadings(directions @ vectors.T)
    loadings = np.where(literal[topics] == 1, loadings.clip(_LITERAL_LOADING), loadings)
    for row, topic in enumerate(topics):
        is_broad = is_common[topic] or (is_joined[row].any() and not matches.entry_vectors)
        purity, evidence = (
            (_COMMON_PURITY, _COMMON_EVIDENCE) if is_broad else (_RARE_PURITY, _RARE_EVIDENCE)
        )
        is_evidence = (relevance[row] >= evidence) | (literal[topic] > 0)
        loadings[row] = _restrict_loadings(loadings[row], is_evidence, purity, subjects)
    # A cluster that the category does not count after all is left to be discovered.
    is_counted = (loadings > MIN_THRESHOLD) @ cluster_terms.T >= cluster_terms.sum(axis=1) / 2
    is_free = ~(is_joined & is_counted).any(axis=0)
    return CategoryComponents(topics, directions, loadings.T), clusters.select_rows(is_free)


def _restrict_loadings(
    loadings: Array, is_evidence: Array, min_purity: float, subjects: sparse.csr_array
) -> Array:
    """Scale down the terms that are no evidence of a category, until enough mentions have evidence.

    Otherwise a rare category would count whichever common subject lies nearest to it.
    """
    has_evidence = subjects @ is_evidence > 0
    for factor in np.linspace(1, 0, 9):
        scaled = np.where(is_evidence, loadings, factor * loadings)
        is_mention = subjects @ scaled > MIN_THRESHOLD
        if (is_mention & has_evidence).sum() >= min_purity * is_mention.sum():
            break
    return scaled


def _weight_cluster_terms(
    clusters: Clusters, subjects: sparse.csr_array, space: SubjectSpace
) -> Array:
    """Return the weight of each term (column) in the cluster (row) that it is nearest to."""
    cosines = clusters.directions @ space.vectors.T
    return cosines.clip(0) * (cosines == cosines.max(axis=0)) * subjects.sum(axis=0)


def _compare_clusters(matches: CategoryMatches, cluster_terms: Array, corpus: Corpus) -> Array:
    """Return the encoder's cosine between each category and the terms of each cluster."""
    if not matches.entry_vectors:
        return np.zeros((len(matches.literal), len(cluster_terms)))
    centroids = normalize_rows(cluster_terms @ corpus.priors.embeddings)
    return np.array([(entries @ centroids.T).max(axis=0) for entries in matches.entry_vectors])
