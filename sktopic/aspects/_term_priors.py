"""What is known of each term before any rating is read: its sentiment, and if it is a subject.

Word lists give both for the listed words. An encoder extends them to all words, through a ridge
regression from the listed words' vectors.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from sktopic.aspects._encoder import encode_texts
from sktopic.aspects._linalg import normalize_rows
from sktopic.aspects._stems import get_stem
from sktopic.text.clauses import LANGUAGES, TermStatistics, word_lists

Array = np.ndarray

_PROBE_PENALTY = 3.0
# A predicted sentiment is shrunk to zero by this much; listed words have ±1.
_SENTIMENT_SHRINKAGE = 0.1
_NEGATOR_SENTIMENT = -0.5
# The predicted subject scores that map to weights of 0 and 1; listed words have targets 0 and 1.
_SUBJECT_SCORE_RANGE = 0.2, 0.8
_MAX_RELATIVE_NORM = 1.5
# "Rude" and "slow" imply a subject, but a noun beside them decides which.
_QUALITY_WEIGHT = 0.55
# The thing reviewed, such as "hotel", is no aspect of itself. It is the noun that "this" modifies
# most often, or nearly so, if that is not rare: in tokens, and as a share of the noun's tokens.
_MIN_RELATIVE_ENTITY_COUNT, _MIN_ENTITY_COUNT, _MIN_ENTITY_SHARE = 0.18, 10, 0.02
# It is also in at least this share of all tokens.
_MIN_ENTITY_FREQUENCY = 0.0015
_ENTITY_WEIGHT = 0.2
# If more of a corpus's words are capitalised, as in German, capitals do not mark names.
_MAX_NAME_SHARE = 0.3


@dataclass(frozen=True)
class TermPriors:
    """Arrays with an entry for each term. `embeddings` has unit rows, or is None."""

    sentiment: Array
    subject_weight: Array
    is_entity: Array
    embeddings: Array | None
    # Whether `sentiment` covers the language of the corpus.
    knows_language: bool


def compute_term_priors(statistics: TermStatistics, encoder: Any) -> TermPriors:
    """Score the terms with the lists of the corpus's languages and of English."""
    languages = [LANGUAGES[code] for code in sorted({"en", *statistics.languages})]
    positive = [word for language in languages for word in language.positive]
    negative = [word for language in languages for word in language.negative]
    general = [word for language in languages for word in language.general]
    sentiments = dict.fromkeys([*positive, *word_lists.POSITIVE_QUALITIES], 1.0)
    sentiments |= dict.fromkeys([*negative, *word_lists.NEGATIVE_QUALITIES], -1.0)
    non_subjects = dict.fromkeys([*general, *positive, *negative], 0.0)
    subjects = dict.fromkeys(word_lists.SUBJECT_EXAMPLES, 1.0)

    words, first, last = statistics.words, statistics.first_word, statistics.last_word
    has_subject = np.array([word not in non_subjects and _is_word(word) for word in words])
    weights = (has_subject[first] & has_subject[last]).astype(np.float64)
    is_quality = np.array([term in sentiments for term in statistics.terms])
    weights[is_quality] *= _QUALITY_WEIGHT
    word_sentiment = np.array([sentiments.get(word, 0.0) for word in words])
    embeddings = None
    if encoder is not None:
        vectors = encode_texts(encoder, statistics.terms)
        embeddings, norms = normalize_rows(vectors), np.linalg.norm(vectors, axis=1)
        low, high = _SUBJECT_SCORE_RANGE
        scores = _predict_subject_scores(encoder, subjects | non_subjects, embeddings)
        weights *= np.where(is_quality, 1, ((scores - low) / (high - low)).clip(0, 1))
        weights *= (norms / (np.median(norms) or 1)).clip(0, _MAX_RELATIVE_NORM)
        neutral = [*word_lists.FUNCTION_WORDS, *word_lists.SUBJECT_EXAMPLES]
        is_word = first == last
        predicted = np.zeros(len(words))
        predicted[first[is_word]] = _predict_sentiments(
            encoder, sentiments, neutral, embeddings[is_word]
        )
        word_sentiment = np.where(word_sentiment, word_sentiment, predicted)

    is_entity = _find_entities(statistics, has_subject)
    is_common = np.array([word in subjects or word in sentiments for word in words])
    factors = _compute_name_factors(statistics, is_common, has_subject)
    factors[is_entity] *= _ENTITY_WEIGHT
    weights *= np.minimum(factors[first], factors[last])
    return TermPriors(
        _apply_negation(statistics, word_sentiment),
        weights,
        is_entity[first] & (first == last),
        embeddings,
        encoder is not None or bool(statistics.languages),
    )


def _is_word(token: str) -> bool:
    """Return False for an emoji, a number or an identifier such as "ua1481"."""
    return token[0].isalpha() and (token.isalpha() or sum(map(str.isdigit, token)) < 2)


def _solve_ridge(vectors: Array, targets: Array, weights: Array) -> Array:
    weighted = vectors.T * weights
    gram = weighted @ vectors + _PROBE_PENALTY * np.eye(vectors.shape[1])
    return np.linalg.solve(gram, weighted @ targets).astype(np.float32)


def _predict_subject_scores(encoder: Any, labels: dict[str, float], embeddings: Array) -> Array:
    vectors = normalize_rows(encode_texts(encoder, list(labels)))
    targets = np.array(list(labels.values()))
    weights = 0.5 / np.where(targets, targets.mean(), 1 - targets.mean())
    mean = np.average(vectors, axis=0, weights=weights)
    coefficients = _solve_ridge(vectors - mean, targets - 0.5, weights)
    return embeddings @ coefficients - mean @ coefficients + 0.5


def _predict_sentiments(
    encoder: Any, sentiments: dict[str, float], neutral: Iterable[str], embeddings: Array
) -> Array:
    labels = {word: 0.0 for word in neutral if "n't" not in word} | sentiments
    vectors = normalize_rows(encode_texts(encoder, list(labels)))
    targets = np.array(list(labels.values()))
    scores = embeddings @ _solve_ridge(vectors, targets, np.ones(len(targets)))
    return np.sign(scores) * (np.abs(scores) - _SENTIMENT_SHRINKAGE).clip(0)


def _apply_negation(statistics: TermStatistics, word_sentiment: Array) -> Array:
    """Return each term's sentiment. A phrase has none beyond its words', unless it is negated."""
    first, last = statistics.first_word, statistics.last_word
    is_negator = statistics.is_negator | np.isin(statistics.words, ["no", "without"])
    own = np.where(is_negator, _NEGATOR_SENTIMENT, word_sentiment)[first]
    return np.where(first == last, own, is_negator[first] * -word_sentiment[last].clip(0))


def _find_entities(statistics: TermStatistics, has_subject: Array) -> Array:
    """Mark the words for the thing reviewed, with their inflections."""
    counts, token_counts = statistics.demonstrative_counts * has_subject, statistics.token_counts
    counts[np.isin(statistics.words, word_lists.PRICE_WORDS)] = 0
    is_entity = counts >= max(_MIN_ENTITY_COUNT, _MIN_RELATIVE_ENTITY_COUNT * counts.max())
    is_entity &= counts >= _MIN_ENTITY_SHARE * token_counts
    is_entity &= token_counts >= _MIN_ENTITY_FREQUENCY * token_counts.sum()
    stems = {get_stem(statistics.words[index]) for index in np.flatnonzero(is_entity)}
    prefixes = {stem[:2] for stem in stems}
    return np.array([word[:2] in prefixes and get_stem(word) in stems for word in statistics.words])


def _compute_name_factors(
    statistics: TermStatistics, is_common: Array, has_subject: Array
) -> Array:
    """Return a factor for each word that is near 0 for a proper name."""
    shares = statistics.name_counts * ~is_common / (statistics.token_counts + 1)
    is_german_style = (shares > 0.5) @ has_subject.astype(int) > _MAX_NAME_SHARE * has_subject.sum()
    return 1 - shares**2 * (not is_german_style)
