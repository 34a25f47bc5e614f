"""From the user's seed words to the vectoriser's columns."""

import re
from collections.abc import Callable, Collection, Mapping
from itertools import compress
from typing import Any

from sktopic.text._lexicon import to_lines
from sktopic.text._negation import are_negators

Seeds = dict[Any, list[str]]

# Replaces "*" while a seed is tokenized: letters that every analyzer keeps and no word has.
_WILDCARD_MARKER = "qxqxq"


def check_seeds(seed_words: Mapping[Any, Collection[str]] | None) -> Seeds:
    """Return a list of strings for each category."""
    seeds = {}
    for category, words in (seed_words or {}).items():
        is_list = isinstance(words, Collection) and not isinstance(words, str)
        if not is_list or not all(isinstance(word, str) for word in words):
            raise ValueError(
                f"seed_words[{category!r}] must be a list of words or phrases, such as "
                f"['bag', 'lost luggage']; got {words!r:.60}."
            )
        seeds[category] = [str(word) for word in words]
    return seeds


def find_seed_columns(seeds: Seeds, vectorizer: Any) -> tuple[list[list[int]], Seeds]:
    """Return each category's columns, and the seeds that have none in a fitted vectoriser."""
    analyze, vocabulary = vectorizer.build_analyzer(), vectorizer.vocabulary_
    read = {
        word: _match_seed(word, analyze, vocabulary) for words in seeds.values() for word in words
    }
    negated = _find_negations({term for terms in read.values() for term in terms}, vocabulary)
    columns, missing = [], {}
    for category, words in seeds.items():
        found = {word: [term for term in read[word] if term in vocabulary] for word in words}
        terms = {term for own in found.values() for term in own}
        terms |= {phrase for phrase, word in negated.items() if word in terms}
        columns.append(sorted(int(vocabulary[term]) for term in terms))
        if absent := [word for word, own in found.items() if not own]:
            missing[category] = absent
    if empty := {name: seeds[name] for name, own in zip(seeds, columns, strict=True) if not own}:
        raise ValueError(
            f"The vocabulary has no seed word of these categories: {empty}. Give words that the "
            "texts use and that the vectorizer keeps, or leave the categories out."
        )
    return columns, missing


def _find_negations(terms: set[str], vocabulary: Mapping[str, int]) -> dict[str, str]:
    """Map phrases like "not clean", which are counted in place of a seed, to that seed."""
    if not terms:
        return {}
    phrases = [term for term in vocabulary if term.partition(" ")[2] in terms and term not in terms]
    pieces = [phrase.split(" ", 1) for phrase in phrases]
    is_negated = are_negators(to_lines("".join(f"{first}\n" for first, _ in pieces)))
    return {" ".join(pair): pair[1] for pair in compress(pieces, is_negated)}


def _match_seed(
    seed: str, analyze: Callable[[str], list[str]], vocabulary: Collection[str]
) -> list[str]:
    """Return a seed's terms. A "*" matches any further characters of a word in the vocabulary."""
    terms = []
    for term in _analyze_seed(seed.replace("*", _WILDCARD_MARKER), analyze):
        pieces = term.split(_WILDCARD_MARKER)
        if len(pieces) == 1:
            terms.append(term)
        elif any(pieces):
            terms += filter(re.compile(r"\S*".join(map(re.escape, pieces))).fullmatch, vocabulary)
    return terms


def _analyze_seed(seed: str, analyze: Callable[[str], list[str]]) -> list[str]:
    """Return the longest terms that a seed is read as, so that "not clean" does not claim "clean".

    Where it falls into pieces, as "out of order" may, those of pure grammar are left out.
    """
    from sktopic._adapter import is_function_word, split_term

    terms = analyze(seed)
    spelt = {term: f" {' '.join(split_term(term))} " for term in terms}
    longest = [a for a in spelt if not any(a != b and spelt[a] in spelt[b] for b in spelt)]
    if len(longest) == 1:
        return longest
    return [term for term in longest if not all(map(is_function_word, split_term(term)))]
