"""Turns the sample into counts without boilerplate, and scores its terms."""

from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np

from sktopic._threads import Threads
from sktopic.aspects._sampling import Sample
from sktopic.aspects._term_priors import TermPriors, compute_term_priors
from sktopic.text.clauses import (
    LANGUAGES,
    ClauseCounts,
    TermStatistics,
    TokenizedClauses,
    Vocabulary,
    batches,
    build_vocabulary,
    concatenate_clauses,
    count_clauses,
    describe_terms,
    find_templates,
    hash_documents,
    remove_boilerplate,
    tokenize_clauses,
    word_lists,
)

Array = np.ndarray

# A template is an opinion if its documents' targets differ from the others' by this many standard
# errors, and by this many standard deviations.
_MIN_OPINION_Z_SCORE, _MIN_OPINION_EFFECT = 2.5, 0.2
# But nobody's opinion is this many tokens, word for word, in many documents, or is in nearly all.
_MAX_OPINION_LENGTH, _MAX_OPINION_SHARE = 24, 0.9
_SAME_BLOCK_SHARE = 0.9
_SENTIMENT_WORDS = {
    *word_lists.NEGATIVE_VERDICTS,
    *word_lists.NEGATIVE_QUALITIES,
    *word_lists.POSITIVE_QUALITIES,
}
_GENERAL_WORDS = {word for language in LANGUAGES.values() for words in language for word in words}
# A clause with this many copies, and this share of all clauses, is a stock phrase.
_MIN_STOCK_COUNT, _MIN_STOCK_SHARE = 10, 0.0005
# In tokens. No two people write a longer text alike by chance.
_MAX_STOCK_ANSWER_LENGTH = 10


@dataclass(frozen=True)
class Corpus:
    """The sample as the later stages see it."""

    boilerplate_keys: Array
    vocabulary: Vocabulary
    counts: ClauseCounts
    statistics: TermStatistics
    priors: TermPriors
    # For each clause, how many clauses have the same words, and whether that is very many.
    copy_counts: Array
    is_stock: Array
    # For each document, whether it is a short text that many people wrote.
    is_stock_answer: Array


def build_corpus(sample: Sample, encoder: Any, threads: Threads) -> Corpus:
    """Tokenize the sample once, and derive everything that does not need a fitted model."""
    blocks = [block for batch in batches(sample.texts) for block in batch.blocks(threads.size)]
    sizes = [len(texts) for texts, _ in blocks]
    clauses = concatenate_clauses(threads.map(tokenize_clauses, blocks), sizes)
    boilerplate_keys = _select_boilerplate(clauses, len(sample.texts), sample.target)
    clauses = remove_boilerplate(clauses, boilerplate_keys)
    document_hashes = hash_documents(clauses, len(sample.texts))
    is_stock_answer = _find_stock_answers(clauses, document_hashes)
    vocabulary = build_vocabulary(clauses, _find_distinct(document_hashes) | is_stock_answer)
    if not len(vocabulary.keys):
        raise ValueError("The vocabulary is empty: no word is in two different texts.")
    counts = count_clauses(clauses, vocabulary, len(sample.texts))
    statistics = describe_terms(clauses, vocabulary)
    priors = compute_term_priors(statistics, encoder)
    _, inverse, copy_counts = np.unique(
        counts.clause_hashes, return_inverse=True, return_counts=True
    )
    is_stock = copy_counts >= max(_MIN_STOCK_COUNT, _MIN_STOCK_SHARE * len(inverse))
    return Corpus(
        boilerplate_keys,
        vocabulary,
        counts,
        statistics,
        priors,
        copy_counts[inverse],
        is_stock[inverse],
        is_stock_answer,
    )


def _find_distinct(hashes: Array) -> Array:
    """Mark one copy of each document."""
    is_distinct = np.zeros(len(hashes), bool)
    is_distinct[np.unique(hashes, return_index=True)[1]] = True
    return is_distinct


def _find_stock_answers(clauses: TokenizedClauses, hashes: Array) -> Array:
    """Mark the short texts that many rows share, each of which is someone's own answer."""
    _, inverse, copy_counts = np.unique(hashes, return_inverse=True, return_counts=True)
    lengths = np.bincount(clauses.spans.document, np.diff(clauses.tokens.indptr), len(hashes))
    return (lengths <= _MAX_STOCK_ANSWER_LENGTH) & (copy_counts[inverse] >= _MIN_STOCK_COUNT)


def _select_boilerplate(
    clauses: TokenizedClauses, document_count: int, target: Array | None
) -> Array:
    """Return the keys of the templates that state no opinion.

    Many people can end a review with the same complaint. That differs from a footer in being short
    and in having a sentiment, by the targets or by its words.
    """
    is_distinct = _find_distinct(hash_documents(clauses, document_count))
    keys, examples, members = find_templates(clauses, is_distinct)
    if not keys.size:
        return keys
    sizes = members.sum(axis=1)
    # The templates that come with this one, such as the sentences of one footer, are one block.
    is_same_block = (members @ members.T).toarray() >= _SAME_BLOCK_SHARE * sizes[:, None]
    is_same_block &= is_same_block.T
    is_short = is_same_block @ keys[1] <= _MAX_OPINION_LENGTH
    word_sets = _collect_words(clauses, examples)
    has_sentiment = is_same_block @ [not words.isdisjoint(_SENTIMENT_WORDS) for words in word_sets]
    if target is not None:
        variances = sizes * (1 - sizes / document_count)
        limits = np.maximum(
            _MIN_OPINION_Z_SCORE * np.sqrt(variances), _MIN_OPINION_EFFECT * variances
        )
        has_sentiment |= np.abs(members @ (target - target.mean())) > limits * target.std()
    is_eligible = is_short & (sizes < _MAX_OPINION_SHARE * document_count)
    # A wording of the same subject is an opinion too, even if its own evidence falls short.
    subjects = set().union(*compress(word_sets, is_eligible & has_sentiment)) - _GENERAL_WORDS
    has_sentiment |= [not words.isdisjoint(subjects) for words in word_sets]
    return keys[:, ~(is_eligible & has_sentiment)]


def _collect_words(clauses: TokenizedClauses, rows: Array) -> list[set[str]]:
    words, (indptr, numbers, _) = clauses.get_words(), clauses.tokens
    return [{words[number] for number in numbers[indptr[row] : indptr[row + 1]]} for row in rows]
