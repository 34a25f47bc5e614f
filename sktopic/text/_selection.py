"""Which words and pairs of a tally become features."""

from typing import NamedTuple

import numpy as np

from sktopic.text._lexicon import Lexicon, to_lines
from sktopic.text._negation import are_negators
from sktopic.text._tally import Tally, Terms, renumbered, term_words
from sktopic.text._vocabulary import Vocabulary, term_names

# Most pairs with a word that makes up this share of a corpus are grammar, such as "the room". They
# would nearly double the counts and blur the topics, so they must occur far more often than by
# chance. The fewer distinct words there are, the less far they can.
_FREQUENT_SHARE = 0.002
_LEAST_LIFT, _USUAL_LIFT, _WORDS_PER_LIFT = 3, 20, 200


def automatic_min_df(n_texts: int) -> int:
    """Return 1 for under 40 texts, 2 up to 3,600, 3 at 10,000 and 10 at a million."""
    return 1 if n_texts < 40 else max(2, round(n_texts**0.25 / 3.1))


def phrase_min_df(n_texts: int) -> int:
    """Return about twice `automatic_min_df`, but the same for small corpora."""
    return 1 if n_texts < 40 else round(n_texts**0.25 / 1.6)


class Limits(NamedTuple):
    """What a term must meet. Frequencies are numbers of texts."""

    min_df: float
    max_df: float
    max_features: int | None
    stop_words: frozenset[str]


def extended(known: Vocabulary | None, tally: Tally, limits: Limits) -> Vocabulary:
    """Append to a vocabulary the terms of a tally that qualify, in alphabetical order."""
    words = tally.words.split("\n")[:-1]
    places = _qualified(tally, words, limits)
    used, keys = _alphabetical(words, tally.terms.keys[places])
    order = np.argsort(keys)
    keys, places = keys[order], places[order]
    known_keys = known.keys if known else keys[:0]
    if known:
        lexicon = Lexicon(known.words)
        keys, used = renumbered(keys, lexicon.add(to_lines(used))), lexicon.text()
        is_new = ~np.isin(keys, known_keys)
        keys, places = keys[is_new], places[is_new]
    if limits.max_features is not None:
        by_frequency = np.argsort(-tally.terms.occurrences[places], kind="stable")
        keys = keys[np.sort(by_frequency[: max(limits.max_features - len(known_keys), 0)])]
    keys = np.concatenate([known_keys, keys])
    if limits.max_features is not None:
        used, keys = _alphabetical(used.split("\n")[:-1], keys)
    return Vocabulary(used, keys)


def drop_rare_terms(tally: Tally, min_df: int) -> Tally:
    """Return the tally without the terms in under `min_df` texts, and without their words."""
    terms = Terms(*(values[tally.terms.texts >= min_df] for values in tally.terms))
    words, keys = _alphabetical(tally.words.split("\n")[:-1], terms.keys)
    return Tally(tally.n_texts, words, terms._replace(keys=keys))


def _alphabetical(words: list[str], keys: np.ndarray) -> tuple[str, np.ndarray]:
    """Return the words that these terms use, sorted and one a line, and the terms' new keys."""
    first, second = term_words(keys)
    # The entry after the last word stands for a missing second word.
    is_used = np.zeros(len(words) + 1, bool)
    is_used[first] = is_used[second] = True
    used = sorted(np.flatnonzero(is_used[:-1]).tolist(), key=words.__getitem__)
    numbers = np.zeros(len(words), np.int64)
    numbers[used] = np.arange(len(used))
    return "\n".join([*map(words.__getitem__, used), ""]), renumbered(keys, numbers)


def _qualified(tally: Tally, words: list[str], limits: Limits) -> np.ndarray:
    """Return the places in the tally of the terms that may be features."""
    keys, occurrences, texts = tally.terms
    places = np.flatnonzero((texts >= limits.min_df) & (texts <= limits.max_df))
    first, second = term_words(keys[places])
    kept = _is_phrase(tally, len(words), first, second, occurrences[places])
    # Most rare pairs are accidents, however rare the words are that the user wants.
    kept &= texts[places] >= phrase_min_df(tally.n_texts)
    kept |= second < 0
    if stop_words := limits.stop_words:
        allowed = np.array([word not in stop_words for word in words] + [True])
        kept &= allowed[first] & allowed[second]
        kept[kept] = [name not in stop_words for name in term_names(words, keys[places[kept]])]
    return places[kept]


def _is_phrase(
    tally: Tally, n_words: int, first: np.ndarray, second: np.ndarray, together: np.ndarray
) -> np.ndarray:
    keys, occurrences, _ = tally.terms
    is_word = keys.astype(np.uint32) == 0
    n_tokens = max(occurrences[is_word].sum(), 10_000)
    shares = np.zeros(n_words + 1)
    shares[term_words(keys[is_word])[0]] = occurrences[is_word] / n_tokens
    one, other = shares[first], shares[second]
    commoner = np.maximum(one, other)
    lift = np.clip(n_words / _WORDS_PER_LIFT, _LEAST_LIFT, _USUAL_LIFT)
    # Two words that mostly stand together are a phrase, however frequent they are.
    needed = np.minimum(lift * one * other, commoner / 2) * n_tokens
    is_negation = are_negators(to_lines(tally.words))[first]
    return (commoner < _FREQUENT_SHARE) | (together >= needed) | is_negation
