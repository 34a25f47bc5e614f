"""Copies of a fitted vectoriser that have further columns for new words."""

import copy
import math
from collections import Counter
from numbers import Integral
from typing import Any

from sktopic.text import PhraseVectorizer
from sktopic.text._selection import automatic_min_df

# A word of one text alone, such as a name or an address, is neither learned nor saved.
_MIN_TEXTS = 2


def extend_vectorizer(vectorizer: Any, texts: list[str], n_earlier: int) -> Any:
    """Append the terms that reach `min_df` in all updates together, `max_features` at most."""
    if hasattr(vectorizer, "idf_") or getattr(vectorizer, "fixed_vocabulary_", False):
        return vectorizer
    extended, n_texts = copy.copy(vectorizer), n_earlier + len(texts)
    min_df = max(math.ceil(_resolve_frequency(vectorizer.min_df, n_texts)), _MIN_TEXTS)
    if not isinstance(vectorizer, PhraseVectorizer):
        _append_terms(extended, texts, n_texts, min_df)
        return extended
    extended.min_df = min_df
    if vectorizer.max_features is not None:
        extended.max_features += len(vectorizer.vocabulary_)
    extended.partial_fit(texts).forget_rare_terms(_MIN_TEXTS)
    return extended.set_params(**vectorizer.get_params())


def _append_terms(vectorizer: Any, texts: list[str], n_texts: int, min_df: int) -> None:
    """Do for a ``CountVectorizer`` what `PhraseVectorizer.partial_fit` does."""
    analyze, known = vectorizer.build_analyzer(), vectorizer.vocabulary_
    # The number of texts in all updates, and the document frequency there of each unknown term.
    n_seen, pending = getattr(vectorizer, "_waiting", (0, {}))
    n_seen, pending = n_seen + len(texts), Counter(pending)
    for text in texts:
        pending.update(term for term in dict.fromkeys(analyze(text)) if term not in known)
    # The fit left out its commonest words, and only their rate in the updates identifies them.
    max_df = _resolve_frequency(vectorizer.max_df, n_texts) * n_seen / n_texts
    new = [term for term, count in pending.most_common() if min_df <= count <= max_df]
    new = sorted(new[: vectorizer.max_features])
    vectorizer.vocabulary_ = known | {term: column for column, term in enumerate(new, len(known))}
    vectorizer._waiting = (
        n_seen,
        {
            term: count
            for term, count in pending.items()
            if count >= _MIN_TEXTS and term not in vectorizer.vocabulary_
        },
    )


def get_effective_min_df(vectorizer: Any, n_texts: int) -> float:
    """Return in how many of `n_texts` a word is sure to be in the vocabulary."""
    is_full = len(vectorizer.vocabulary_) >= (vectorizer.max_features or math.inf)
    return math.inf if is_full else _resolve_frequency(vectorizer.min_df, n_texts)


def _resolve_frequency(limit: Any, n_texts: int) -> float:
    if limit == "auto":
        return automatic_min_df(n_texts)
    return float(limit) * (1 if isinstance(limit, Integral) else n_texts)
