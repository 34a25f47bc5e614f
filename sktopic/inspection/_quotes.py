"""Quotes of mentions: the sentence around each, and a choice of those that show a topic best."""

import re
from typing import NamedTuple

import numpy as np

from sktopic.inspection._mentions import Mentions
from sktopic.inspection._spans import locate_sentences

Array = np.ndarray

_MAX_QUOTE_LENGTH = 240
# A shorter sentence, such as "Never again.", shows a topic but does not say what happened.
_FULL_QUOTE_LENGTH = 80
_MIN_CANDIDATE_COUNT, _CANDIDATES_PER_QUOTE = 40, 4
# Two quotes are duplicates above this Jaccard similarity of their words.
_MAX_SIMILARITY = 0.6


class Quote(NamedTuple):
    """The passage of a `source` text from `start` to `end`, and the mention within it."""

    row: int
    source: str
    start: int
    end: int
    mention_start: int
    mention_end: int
    is_cut_before: bool
    is_cut_after: bool

    @property
    def text(self) -> str:
        """The passage on one line, with an ellipsis where a sentence was cut."""
        line = " ".join(self.source[self.start : self.end].split())
        return "… " * self.is_cut_before + line + " …" * self.is_cut_after


def quote_mentions(mentions: Mentions, indices: Array) -> list[Quote]:
    """Quote each mention's sentence, or the mention alone if that is too long; [] without texts."""
    texts = mentions.documents.texts
    if texts is None:
        return []
    rows = mentions.document[indices].tolist()
    sources = [texts[row] for row in rows]
    start, end = mentions.locate_spans(indices)
    end = np.minimum(end, start + _MAX_QUOTE_LENGTH)
    sentence_start, sentence_end = locate_sentences(sources, start, end)
    is_cut = sentence_end - sentence_start > _MAX_QUOTE_LENGTH
    passage = np.where(is_cut, [start, end], [sentence_start, sentence_end])
    columns = *passage, start, end, is_cut & (sentence_start < start), is_cut & (end < sentence_end)
    return list(map(Quote, rows, sources, *(column.tolist() for column in columns)))


def select_examples(
    mentions: Mentions, keys: Array, n: int, outcome: Array | None = None
) -> tuple[Array, list[Quote]]:
    """Return up to `n` mentions for each of their `keys`, by key and best first, and their quotes.

    No two are alike. With an `outcome` for each document, higher being better, complaints come
    from documents below its mean and praise from those above, as far as there are any.
    """
    priority = mentions.salience
    if outcome is not None:
        deviations = np.nan_to_num(outcome - np.nanmean(outcome))[mentions.document]
        priority = np.where(deviations * mentions.polarity < 0, 1e-6, 1) * priority
    candidates = _select_candidates(mentions, keys, priority, n)
    quotes = quote_mentions(mentions, candidates)
    if not quotes:
        ranks = np.arange(len(candidates)) - np.searchsorted(keys[candidates], keys[candidates])
        return candidates[ranks < n], []
    lengths = np.array([quote.end - quote.start for quote in quotes])
    priority = priority[candidates] * np.sqrt(np.minimum(lengths / _FULL_QUOTE_LENGTH, 1))
    selected: dict[int, dict[int, set[str]]] = {key: {} for key in keys[candidates].tolist()}
    seen: set[frozenset[str]] = set()
    for index in np.argsort(-priority, kind="stable").tolist():
        others = selected[keys[candidates[index]]]
        if len(others) == n:
            continue
        words = set(re.findall(r"[\u2e80-\ua4cf]|\w+", quotes[index].text.casefold()))
        if frozenset(words) not in seen and all(
            len(words & other) <= _MAX_SIMILARITY * len(words | other) for other in others.values()
        ):
            others[index] = words
            seen.add(frozenset(words))
    order = [index for own in selected.values() for index in own]
    return candidates[order], [quotes[index] for index in order]


def _select_candidates(mentions: Mentions, keys: Array, priority: Array, n: int) -> Array:
    """Return the best mentions of each key from distinct documents, by key and best first."""
    documents = mentions.documents
    if documents.texts is None:
        identities = documents.counts @ np.random.default_rng(0).random(documents.counts.shape[1])
    else:
        first_rows: dict[str, int] = {}
        identities = np.array([first_rows.setdefault(t, i) for i, t in enumerate(documents.texts)])
    candidates = [np.empty(0, dtype=np.intp)]
    for key in np.unique(keys[keys >= 0]):
        own = np.flatnonzero(keys == key)
        own = own[np.argsort(-priority[own], kind="stable")]
        own = own[np.sort(np.unique(identities[mentions.document[own]], return_index=True)[1])]
        candidates.append(own[: _MIN_CANDIDATE_COUNT + _CANDIDATES_PER_QUOTE * n])
    return np.concatenate(candidates)


def select_first_mentions(keys: Array, *priorities: Array) -> Array:
    """Return for each distinct key the mention that is highest by `priorities`, in their order."""
    order = np.lexsort([*(-priority for priority in reversed(priorities)), keys])
    return order[np.unique(keys[order], return_index=True)[1]]
