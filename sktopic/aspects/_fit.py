"""The fit of an aspect model: clauses, then sentiment, subjects, aspects and names."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sktopic._sparse import product
from sktopic._threads import Threads
from sktopic.aspects._analysis import ModelState
from sktopic.aspects._categories import (
    CategoryComponents,
    boost_category_terms,
    build_categories,
    match_categories,
)
from sktopic.aspects._clustering import (
    MAX_ASPECT_COUNT,
    MAX_SIMILARITY,
    Clusters,
    cluster_clauses,
    merge_clusters,
)
from sktopic.aspects._corpus import Corpus, build_corpus
from sktopic.aspects._detection import (
    MIN_THRESHOLD,
    Detector,
    compute_loadings,
    compute_thresholds,
    detect_mentions,
    select_one_per_aspect,
    weight_subjects,
)
from sktopic.aspects._naming import name_aspects
from sktopic.aspects._polarity import classify_polarity, fit_calibration
from sktopic.aspects._sampling import Sample
from sktopic.aspects._scoring import fit_scorer, score_clauses
from sktopic.aspects._subject_space import SubjectSpace, build_subject_space

Array = np.ndarray

# The weight of a mention that does not complain, in an aspect's name and words.
_NON_COMPLAINT_WEIGHT = 0.3
# An aspect is about the whole thing reviewed if more of its mentions than this name that thing.
_MAX_ENTITY_SHARE = 0.35


@dataclass(frozen=True)
class Settings:
    """The estimator's parameters, validated, with the encoder loaded."""

    aspect_count: int | None
    encoder: Any
    categories: Mapping[str, Sequence[str]]
    higher_is_better: bool | None
    predicts_log_odds: bool
    seed: int


@dataclass(frozen=True)
class FitResult:
    """The model, and how to describe its aspects. The categories come first."""

    state: ModelState
    names: list[str]
    term_counts: Array


def fit_aspects(sample: Sample, settings: Settings, threads: Threads) -> FitResult:
    """Fit an aspect model to a sample."""
    corpus = build_corpus(sample, settings.encoder, threads)
    counts = corpus.counts
    scorer = fit_scorer(corpus, sample.target, settings.higher_is_better, threads)
    sentiment, _ = score_clauses(scorer, counts)
    is_complaint = classify_polarity(sentiment, scorer.has_praise) < 0

    matches = match_categories(settings.categories, corpus, settings.encoder)
    space = build_subject_space(corpus, sentiment, settings.seed, threads)
    space = boost_category_terms(space, matches)
    subjects = weight_subjects(counts.unsigned, space.weights)
    clusters = cluster_clauses(
        subjects, is_complaint, corpus, space, settings.aspect_count, threads
    )
    if settings.categories:
        # A category takes a whole subject, not the one wording that is nearest to it.
        clusters = merge_clusters(clusters, len(clusters.sizes), MAX_SIMILARITY)
    categories, clusters = build_categories(matches, clusters, subjects, space, corpus)
    directions = _select_directions(clusters, settings)

    category_count = len(settings.categories)
    while True:
        detector = _build_detector(
            categories, category_count, directions, subjects, space, corpus, threads
        )
        aspect_count = category_count + len(directions)
        names, term_counts, is_general = _describe_aspects(
            detector, aspect_count, corpus, is_complaint
        )
        # An aspect that no term of its own names is a duplicate of others.
        is_dropped = np.array([not name for name in names], bool)
        is_dropped |= is_general & (settings.aspect_count is None and not is_general.all())
        if not is_dropped[category_count:].any():
            break
        if is_dropped.all() and not category_count:
            raise ValueError("The vocabulary is empty of subjects that could be told apart.")
        directions = directions[~is_dropped[category_count:]]
    topics = detector.component_topics

    clauses, components, _ = detect_mentions(detector, counts.unsigned)
    target = sample.target if scorer.higher_is_better or sample.target is None else -sample.target
    calibration = fit_calibration(counts, sentiment, clauses, components, len(topics), target)
    output_range = None
    if not settings.predicts_log_odds:
        ends = (-1, 1) if sample.target is None else (sample.target.min(), sample.target.max())
        output_range = float(ends[0]), float(ends[1])
    vocabulary, keys = corpus.vocabulary, corpus.boilerplate_keys
    state = ModelState(
        vocabulary.words,
        vocabulary.keys,
        keys,
        scorer,
        detector,
        calibration,
        aspect_count,
        output_range,
    )
    discovered = [
        f"{name} (other)" if name in settings.categories else name
        for name in names[category_count:]
    ]
    return FitResult(state, [*settings.categories, *discovered], term_counts)


def _select_directions(clusters: Clusters, settings: Settings) -> Array:
    """Join the clusters that no category took into the aspects that are left to discover."""
    count = (settings.aspect_count or MAX_ASPECT_COUNT) - len(settings.categories)
    if count <= 0 or not len(clusters.sizes):
        return clusters.directions[:0]
    max_similarity = MAX_SIMILARITY if settings.aspect_count is None else np.inf
    return merge_clusters(clusters, count, max_similarity).directions


def _build_detector(
    categories: CategoryComponents,
    category_count: int,
    directions: Array,
    subjects: sparse.csr_array,
    space: SubjectSpace,
    corpus: Corpus,
    threads: Threads,
) -> Detector:
    """Put the categories' components before those of the discovered `directions`."""
    loadings = compute_loadings(space.vectors, np.vstack([categories.directions, directions]))
    is_category = np.arange(loadings.shape[1]) < len(categories.topics)
    loadings[:, is_category] = categories.loadings
    thresholds, dominances = compute_thresholds(
        product(subjects, loadings, threads), corpus.is_stock
    )
    return Detector(
        space.weights,
        loadings,
        np.where(is_category, MIN_THRESHOLD, thresholds),
        dominances,
        is_category,
        np.r_[categories.topics, category_count + np.arange(len(directions))],
    )


def _describe_aspects(
    detector: Detector, aspect_count: int, corpus: Corpus, is_complaint: Array
) -> tuple[list[str], Array, Array]:
    """Return each aspect's name, its terms' weights, and whether it is a general verdict."""
    terms = corpus.counts.unsigned
    clauses, components, _ = detect_mentions(detector, terms)
    topics = detector.component_topics[components]
    kept = select_one_per_aspect(clauses, topics, components)
    clauses, topics = clauses[kept], topics[kept]
    weights = np.where(is_complaint[clauses], 1, _NON_COMPLAINT_WEIGHT)
    mentions = sparse.csr_array((weights, (topics, clauses)), (aspect_count, terms.shape[0]))
    affinities = np.zeros((aspect_count, terms.shape[1]), np.float32)
    np.maximum.at(affinities, detector.component_topics, detector.loadings.T)
    affinities *= detector.term_weights
    usage = (mentions @ terms).toarray()
    names = name_aspects(mentions, terms, usage, affinities, corpus.statistics)
    term_counts, is_entity = usage * affinities, corpus.priors.is_entity
    own_usage = np.take_along_axis(usage, (term_counts * ~is_entity).argmax(axis=1)[:, None], 1)
    limits = np.maximum(own_usage[:, 0], _MAX_ENTITY_SHARE * mentions.sum(axis=1))
    return names, term_counts, usage @ is_entity > limits
