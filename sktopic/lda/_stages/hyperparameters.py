"""The hyperparameters that depend on the corpus: the priors, Λ, and the tolerance."""

from typing import NamedTuple

import numpy as np

from sktopic._sparse import row_sums
from sktopic._threads import Threads
from sktopic.lda._data.corpus import Corpus
from sktopic.lda._data.documents import Documents
from sktopic.lda._model.dpp_prior import DPPPrior
from sktopic.lda._settings import FitSettings
from sktopic.lda._stages.vocabulary import CorpusSize, Vocabulary

Array = np.ndarray

# exp ψ(x) is about x - ½, so below this a topic that a document has lost can hardly come back.
_BASE_PRIOR = 0.5
# The word prior's largest share of an average topic; more would wash out the smaller topics.
_MAX_WORD_PRIOR_SHARE = 0.3
# Keeps a topic without tokens a distribution.
MIN_WORD_PRIOR = 1e-15


class TokenCounts(NamedTuple):
    """The weighted tokens so far, and each topic group's weight of documents."""

    n_tokens: float = 0.0
    group_weights: Array = np.zeros(1)
    # The same for an average document among the last `batch_size` or so.
    recent_group_weights: Array = np.zeros(1)


class Hyperparameters(NamedTuple):
    """`size` and `n_tokens` are those of the whole corpus, as `total_samples` extrapolates it."""

    size: CorpusSize
    n_tokens: float
    word_prior: float
    dpp_prior: DPPPrior
    tol: float
    # The tokens of the prior at the initial topics, relative to `n_tokens`.
    anchor_weight: float
    # The rows that hold as many non-zeros as there are words.
    min_batch_rows: float

    def compute_doc_topic_prior(self, mass: float, topic_sizes: Array) -> Array:
        """Return an α that adds `mass` tokens to a document, but at most twice its mean length."""
        mass = min(mass, 2 * self.n_tokens / self.size.weight)
        return _BASE_PRIOR + mass * topic_sizes / topic_sizes.sum()


def count_tokens(
    corpus: Corpus, added: CorpusSize, batch_size: int, past: TokenCounts
) -> TokenCounts:
    """Add a corpus of weighted `Documents`, whose size is `added`."""
    n_tokens, weights, _ = corpus.map_sum(_count_part_tokens)
    retention = 0.1 ** (added.n_texts / batch_size) * past.recent_group_weights.any()
    recent = retention * past.recent_group_weights + (1 - retention) * weights / added.weight
    return TokenCounts(past.n_tokens + n_tokens, past.group_weights + weights, recent)


def resolve_hyperparameters(
    settings: FitSettings, vocabulary: Vocabulary, size: CorpusSize, n_tokens: float
) -> Hyperparameters:
    factor, n_words = (settings.total_samples or size.n_rows) / size.n_rows, len(vocabulary.words)
    dpp_prior = settings.create_dpp_prior(n_tokens * factor / settings.n_topics)
    n_tokens, word_prior = n_tokens * factor or 1.0, settings.topic_word_prior
    tol = settings.mode.tol if settings.tol is None else settings.tol
    if word_prior is None:
        word_prior = (
            min(settings.mode.word_prior_mass, _MAX_WORD_PRIOR_SHARE * n_tokens / n_words)
            / settings.n_topics
        )
    return Hyperparameters(
        size=CorpusSize(*np.multiply(size, factor).tolist()),
        n_tokens=n_tokens,
        word_prior=max(float(word_prior), MIN_WORD_PRIOR),
        dpp_prior=dpp_prior,
        # A very strong DPP prior scales the objective, and so `tol`.
        tol=tol * max(dpp_prior.strength * settings.n_topics / n_tokens, 1),
        anchor_weight=settings.mode.anchor_words / vocabulary.mean_row_nnz,
        min_batch_rows=n_words / vocabulary.mean_row_nnz,
    )


def _count_part_tokens(part: Documents, threads: Threads) -> TokenCounts:
    n_tokens = part.topic_weights @ row_sums(part.counts.indptr, part.counts.data)
    return TokenCounts(float(n_tokens), part.group_weights.sum(axis=0))
