"""Names each aspect by the few terms that cover most of its mentions."""

import numpy as np
from scipy import sparse

from sktopic.aspects._stems import get_stem
from sktopic.text.clauses import TermStatistics

Array = np.ndarray

_MAX_NAME_TERMS, _CANDIDATE_COUNT = 3, 30
# A name is complete once this share of the mentions has one of its terms.
_TARGET_COVERAGE = 0.6
# A further term must cover this share of what the first one does.
_MIN_RELATIVE_GAIN = 0.25
# A phrase replaces a word if it has this share of the word's mentions.
_MIN_PHRASE_SHARE = 0.55


def name_aspects(
    mentions: sparse.csr_array,
    terms: sparse.csr_array,
    usage: Array,
    affinities: Array,
    lexicon: TermStatistics,
) -> list[str]:
    """Return a name for each row of `mentions`, which weights the clauses that mention an aspect.

    `usage` is ``mentions @ terms``, and `affinities` says how far each term speaks for each aspect.
    A term can name only the aspect that it speaks for most. An aspect without one gets "".
    """
    is_owner = affinities.argmax(axis=0) == np.arange(len(affinities))[:, None]
    merits = usage * affinities.clip(0) * is_owner
    names = []
    for aspect, own_merits in enumerate(merits):
        candidates = np.argsort(-own_merits, kind="stable")[:_CANDIDATE_COUNT]
        candidates = candidates[own_merits[candidates] > 0]
        members = mentions[[aspect]]
        presence = terms[members.indices][:, candidates].toarray() > 0
        chosen = _select_terms(candidates, presence, members.data, affinities[aspect], lexicon)
        names.append(", ".join(lexicon.terms[term] for term in chosen))
    return names


def _select_terms(
    candidates: Array, presence: Array, weights: Array, affinities: Array, lexicon: TermStatistics
) -> list[int]:
    """Cover the mentions greedily. `presence` says which of them has which candidate."""
    indices = zip(lexicon.first_word[candidates], lexicon.last_word[candidates], strict=True)
    words = [{get_stem(lexicon.words[index]) for index in pair} for pair in indices]
    usage, uncovered = weights @ presence, weights.copy()
    chosen: list[int] = []
    first_gain = 0.0
    while (
        len(chosen) < _MAX_NAME_TERMS and uncovered.sum() > (1 - _TARGET_COVERAGE) * weights.sum()
    ):
        gains = (uncovered @ presence) * np.sqrt(affinities[candidates])
        if gains.max(initial=0) <= _MIN_RELATIVE_GAIN * first_gain:
            break
        best, first_gain = int(gains.argmax()), max(first_gain, gains.max())
        phrases = np.array([words[best] < other for other in words]) * usage
        if phrases.max() >= _MIN_PHRASE_SHARE * usage[best]:
            best = int(phrases.argmax())
        chosen.append(candidates[best])
        is_variant = [not words[best].isdisjoint(other) for other in words]
        uncovered *= ~presence[:, is_variant].any(axis=1)
    return chosen
