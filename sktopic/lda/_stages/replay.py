"""Synthetic documents for the groups that a stream lacks, as when it is sorted by label.

The head must be right for every group, and the earlier documents are gone. But the teacher knows
how often each group uses each word, and documents sampled from those rates serve as well.
"""

import numpy as np
from scipy import sparse

from sktopic._validation import check_counts
from sktopic._weighting import damped
from sktopic.lda._data.corpus import LocalCorpus
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Labels, Ratings
from sktopic.lda._stages.hyperparameters import TokenCounts
from sktopic.lda._stages.topic_groups import TopicLayout
from sktopic.lda._stages.training import Problem
from sktopic.lda._stages.vocabulary import CorpusSize, Vocabulary

Array = np.ndarray

_N_DOCUMENTS = 400
# Replay starts when a group has less than this fraction of its expected weight.
_MIN_PRESENCE = 0.25


def is_group_missing(tokens: TokenCounts, labels: Labels, layout: TopicLayout) -> bool:
    """Whether recent documents lack a group, compared with a random sample of all documents."""
    group_weights = tokens.recent_group_weights
    if isinstance(labels, Ratings):
        ratios = group_weights.reshape(-1, min(len(group_weights), 2))
    else:
        shares = labels.mean @ layout.group_signals
        ratios = group_weights[None] / (shares * (1 - shares) + 1e-6)
    return bool((ratios < _MIN_PRESENCE * ratios.mean(axis=1, keepdims=True)).any())


def sample_replay_corpus(
    problem: Problem, vocabulary: Vocabulary, size: CorpusSize, word_weights: Array | None
) -> LocalCorpus:
    """Return weighted and scored documents like all those so far."""
    teacher, seed = problem.teacher, int(size.n_rows)
    assert teacher is not None
    part = sample_synthetic_documents(
        teacher.word_rates, size.text_weight, vocabulary.mean_row_nnz, seed
    )
    part = part if word_weights is None else part.replace_values(damped(part.counts.data))
    corpus = LocalCorpus([part], problem.threads).map(teacher.score_documents, problem.labels)
    return corpus.map(Documents.apply_word_weights, word_weights)


def sample_synthetic_documents(rates: Array, weight: float, length: float, seed: int) -> Documents:
    """Sample documents of `length` words from each column of `rates`, of mean `weight`."""
    random, n_words = np.random.default_rng(seed), len(rates)
    shape = max(_N_DOCUMENTS // rates.shape[1], 20), int(np.ceil(length))
    words = np.vstack([random.choice(n_words, shape, p=p / p.sum()) for p in rates.T + 1e-30])
    rows = np.repeat(np.arange(len(words)), shape[1])
    counts = sparse.coo_array((np.ones(words.size), (rows, words.ravel())), (len(words), n_words))
    weights = np.repeat(rates.sum(axis=0) + 1e-30, shape[0])
    weights *= weight / weights.mean()
    return Documents(check_counts(counts), weights, hashes=np.zeros(len(words)))
