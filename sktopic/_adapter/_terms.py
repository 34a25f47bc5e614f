"""Which of a topic's words and phrases are worth showing beside one another."""

import re
from collections.abc import Callable, Iterator, Mapping

import numpy as np

from sktopic.text.clauses import LANGUAGES, detect_languages, word_lists

# Thai, Lao, Burmese, Khmer, Chinese and Japanese put no spaces between words.
UNSPACED = r"\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u2e80-\ua4cf\U00020000-\U0003ffff"
_IS_UNSPACED = re.compile(rf"[{UNSPACED}]{{2}}")

_NEGATION = re.compile(r"no|not|never|cannot|\w+n['’]t")
_FUNCTION_WORDS = frozenset(word_lists.FUNCTION_WORDS + word_lists.TOKEN_FRAGMENTS)
_GENERAL_WORDS = frozenset(word_lists.GENERAL_WORDS)
# These complete a word, as in "on hold" and "check in", where "the" and "was" add nothing.
_PARTICLES = frozenset(["on", "in", "out", "off", "up", "you"])
# A phrase replaces a word if it holds this share of the word's weight in the topic.
_MIN_PHRASE_SHARE, _MIN_PARTICLE_PHRASE_SHARE = 0.4, 0.8


def split_term(term: str) -> list[str]:
    return list(term) if _IS_UNSPACED.match(term) else term.split() or [term]


def is_function_word(word: str) -> bool:
    return word.lower().replace("’", "'").partition("'")[0] in _FUNCTION_WORDS


def is_uninformative(term: str) -> bool:
    """Whether a term has only function words, general words such as "told", and numbers."""
    return all(
        is_function_word(word) or word in _GENERAL_WORDS or not any(map(str.isalpha, word))
        for word in split_term(term)
    )


def find_verdicts(vocabulary: np.ndarray, probabilities: np.ndarray) -> frozenset[str]:
    """Return the words that praise or blame anything, in English and the vocabulary's languages."""
    shares = dict(zip(vocabulary.tolist(), probabilities.tolist(), strict=True))
    languages = [LANGUAGES[code] for code in {"en", "zh", *detect_languages(shares)}]
    return frozenset(word for own in languages for word in own.positive + own.negative)


def contains_verdict(term: str, verdicts: frozenset[str]) -> bool:
    """Whether a term has one of these words, or only intensifies one."""
    if _IS_UNSPACED.match(term):
        return any(term[start : start + 2] in verdicts for start in range(len(term)))
    words = term.lower().split()
    return not verdicts.isdisjoint(words) or all(word in word_lists.INTENSIFIERS for word in words)


def has_function_word_edge(term: str) -> bool:
    """Whether a term begins or ends with a function word, unless it begins by negating the rest."""
    words = split_term(term)
    return is_function_word(words[-1]) or (
        is_function_word(words[0]) and not _NEGATION.fullmatch(words[0].lower())
    )


def are_overlapping(term: str, other: str) -> bool:
    """Whether two terms may be parts of the same words in a text."""
    if _IS_UNSPACED.match(term):
        return not set(term).isdisjoint(other)
    return not set(term.split()).isdisjoint(split_term(other))


def iter_distinct_terms(
    uses: Mapping[str, float], repeats: Callable[[str, str], bool] = are_overlapping
) -> Iterator[str]:
    """Yield terms in their order, a word as its usual phrase, and none that `repeats` another.

    So "customer", "service", "customer service" and "your customer" come out as one. Terms
    with a function word at an edge are left out.
    """
    phrases: dict[str, str] = {}
    for phrase, amount in uses.items():
        for word in _list_inner_terms(phrase):
            if word not in uses or amount < _MIN_PHRASE_SHARE * uses[word]:
                continue
            is_completed = not _PARTICLES.isdisjoint(phrase.split())
            if not has_function_word_edge(phrase) or (
                is_completed and amount >= _MIN_PARTICLE_PHRASE_SHARE * uses[word]
            ):
                phrases.setdefault(word, phrase)
    listed: list[str] = []
    for word in uses:
        if has_function_word_edge(word):
            continue
        for term in phrases.get(word, word), word:
            if not any(repeats(term, other) for other in listed):
                listed.append(term)
                yield term
                break


def _list_inner_terms(term: str) -> list[str]:
    if _IS_UNSPACED.match(term):
        return [term[1:], term[:-1]] if len(term) > 2 else []
    return term.split() if " " in term.strip() else []
