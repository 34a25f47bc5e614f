"""Default names for topics: a few different words that say what each is about."""

from collections import Counter
from collections.abc import Mapping
from itertools import islice, product
from typing import Any

import numpy as np

from sktopic._adapter._keywords import find_keywords
from sktopic._adapter._model import TopicModelAdapter
from sktopic._adapter._ranking import select_largest
from sktopic._adapter._terms import (
    are_overlapping,
    contains_verdict,
    has_function_word_edge,
    is_uninformative,
    iter_distinct_terms,
    split_term,
)

_TERM_COUNT, _MAX_TERM_COUNT = 3, 6
_CANDIDATE_COUNT = 80
# A term with less than this part of the best one's quality would be filler in a name.
_MIN_RELATIVE_QUALITY = 0.1
# In letters.
_MIN_STEM_LENGTH, _MAX_SUFFIX_LENGTH = 4, 3


def resolve_names(adapter: TopicModelAdapter, names: Any = None) -> list[str]:
    """Name each topic as the user did, or else as the model does, or else by its words."""
    given = check_names(adapter, names)
    defaults = adapter.own_names or generate_names(adapter)
    return [given.get(topic, default) for topic, default in enumerate(defaults)]


def check_names(adapter: TopicModelAdapter, names: Any) -> dict[int, str]:
    """Return the user's names for topics, from a full sequence or a mapping of some numbers."""
    if names is None:
        return {}
    if not isinstance(names, Mapping):
        if isinstance(names, str) or len(names) != adapter.n_topics:
            raise ValueError(
                f"names must list all {adapter.n_topics} topics, or map topic numbers to names."
            )
        names = dict(enumerate(names))
    if unknown := [topic for topic in names if topic not in range(adapter.n_topics)]:
        raise ValueError(
            f"names has the keys {unknown}, but topics are numbered 0 to {adapter.n_topics - 1}."
        )
    return {int(topic): str(name) for topic, name in names.items()}


def generate_names(adapter: TopicModelAdapter) -> list[str]:
    """Return a name for each topic, no two of them of the same words."""
    if adapter.known_vocabulary is None:
        return [f"topic {topic}" for topic in range(adapter.n_topics)]
    background = (adapter.topic_sizes @ adapter.topics).clip(1e-300)
    # Verdict words do not count as mentions of a subject, so they do not name one.
    excluded = [
        frozenset() if own else adapter.verdicts for own in find_keywords(adapter).is_verdict
    ]
    found = [
        _select_terms(topic, background, adapter.vocabulary, verdicts)
        for topic, verdicts in zip(adapter.topics, excluded, strict=True)
    ]
    terms, lengths = [own for own, _ in found], [length for _, length in found]
    while True:
        keys = [frozenset(own[:length]) for own, length in zip(terms, lengths, strict=True)]
        uses = Counter(keys)
        longer = [k for k, key in enumerate(keys) if uses[key] > 1 and lengths[k] < len(terms[k])]
        if not longer:
            break
        for topic in longer:
            lengths[topic] += 1
    return [
        ", ".join(own[:length]) if uses[key] == 1 else f"{', '.join(own[:_TERM_COUNT])} ({topic})"
        for topic, (own, length, key) in enumerate(zip(terms, lengths, keys, strict=True))
    ]


def _select_terms(
    topic: np.ndarray, background: np.ndarray, vocabulary: np.ndarray, verdicts: frozenset[str]
) -> tuple[list[str], int]:
    """Return the words that add most to a topic's divergence from the corpus, and how many to show.

    Unlike relevance, this keeps a subject's main word in front though other topics use it too.
    """
    scores = topic * np.log1p(topic / background)
    columns = select_largest(scores, _CANDIDATE_COUNT)
    uses = dict(zip(vocabulary[columns], topic[columns], strict=True))
    # Weighting damps a frequent word such as "dirty", but it is as common as its phrases together.
    in_phrases = dict.fromkeys(uses, 0.0)
    for phrase in filter(lambda term: " " in term and not has_function_word_edge(term), uses):
        for word in uses.keys() & phrase.split():
            in_phrases[word] += uses[phrase]
    lifts = dict(zip(vocabulary[columns], topic[columns] / background[columns], strict=True))
    qualities = {term: max(uses[term], in_phrases[term]) * np.log1p(lifts[term]) for term in uses}
    ranked = sorted(uses, key=qualities.__getitem__, reverse=True)
    informative = {
        term: uses[term]
        for term in ranked
        if not (is_uninformative(term) or contains_verdict(term, verdicts))
    }
    terms = list(islice(iter_distinct_terms(informative, _is_repetition), _MAX_TERM_COUNT))
    whole = list(dict.fromkeys(_join_overlapping_term(term, informative) for term in terms) or uses)
    best = max((qualities[term] for term in informative), default=0)
    strong_count = sum(
        qualities[term] >= _MIN_RELATIVE_QUALITY * best for term in terms[:_TERM_COUNT]
    )
    return whole[:_MAX_TERM_COUNT], strong_count or _TERM_COUNT


def _join_overlapping_term(term: str, uses: dict[str, float]) -> str:
    """Join a run of characters to an equally common one that it overlaps, as 地理位 to 理位置."""
    if " " not in term and len(split_term(term)) > 2:
        for other, amount in uses.items():
            if len(other) == len(term) and 2 * amount >= uses[term]:
                if other[1:] == term[:-1]:
                    return other[0] + term
                if other[:-1] == term[1:]:
                    return term + other[-1]
    return term


def _is_repetition(term: str, other: str) -> bool:
    pairs = product(term.split(), other.split())
    return are_overlapping(term, other) or any(_has_same_stem(a, b) for a, b in pairs)


def _has_same_stem(a: str, b: str) -> bool:
    """Whether two words differ only in a short ending, as "bag" and "bags" do."""
    short, long = sorted([a, b], key=len)
    if len(short) < _MIN_STEM_LENGTH:
        return short == long or (len(short) == _MIN_STEM_LENGTH - 1 and long[:-1] == short)
    stem = max(_MIN_STEM_LENGTH, len(long) - _MAX_SUFFIX_LENGTH)
    return short[:stem] == long[:stem]
