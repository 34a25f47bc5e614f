"""How a corpus writes each word of a vocabulary."""

from typing import NamedTuple

import numpy as np

from sktopic.text._clauses import TokenizedClauses
from sktopic.text._languages import LANGUAGES, detect_languages
from sktopic.text._lexicon import to_lines
from sktopic.text._negation import are_negators
from sktopic.text._tally import term_words
from sktopic.text._vocabulary import Vocabulary

Array = np.ndarray

# From a demonstrative to its noun, in tokens, where that is not 1. Chinese tokens overlap.
_NOUN_OFFSETS = {"id": -1, "vi": -1, "zh": 2}


class TermStatistics(NamedTuple):
    """The words of each term, and for each word how it is used."""

    terms: list[str]
    # Indices into `words`. A term of one word has it in both.
    first_word: Array
    last_word: Array
    words: list[str]
    is_negator: Array
    # A word's tokens, and those that are written as a name or that "this" modifies.
    token_counts: Array
    name_counts: Array
    demonstrative_counts: Array
    languages: dict[str, float]


def describe_terms(clauses: TokenizedClauses, vocabulary: Vocabulary) -> TermStatistics:
    """Measure the usage of the words of `vocabulary` in `clauses`."""
    words = vocabulary.words.split("\n")[:-1]
    # Unknown words share the index after the last.
    tokens = vocabulary.lexicon.find(clauses.words)[clauses.tokens.numbers]

    def count_tokens(selected: Array) -> Array:
        return np.bincount(selected, minlength=len(words) + 1)[:-1]

    counts = count_tokens(tokens)
    languages = detect_languages(dict(zip(words, (counts / len(tokens)).tolist(), strict=True)))
    modified = [tokens[:0]]
    for code in languages:
        is_demonstrative = np.isin([*words, ""], LANGUAGES[code].demonstratives)
        positions = np.flatnonzero(is_demonstrative[tokens])
        nouns = (positions + _NOUN_OFFSETS.get(code, 1)).clip(0, len(tokens) - 1)
        modified.append(tokens[nouns[clauses.tokens.links[np.maximum(positions, nouns)] > 0]])
    first, second = term_words(vocabulary.keys)
    return TermStatistics(
        list(vocabulary.columns),
        first,
        np.where(second < 0, first, second),
        words,
        are_negators(to_lines(vocabulary.words)),
        counts,
        count_tokens(tokens[clauses.is_name]),
        count_tokens(np.concatenate(modified)),
        languages,
    )
