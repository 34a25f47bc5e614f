"""Topic models without a target."""

from dataclasses import dataclass
from typing import Any, Self

from sktopic._base import fitting
from sktopic._completion import log_likelihood_per_word
from sktopic._dask import is_dask
from sktopic.lda._base import BaseLDA, DPPPriorMixin
from sktopic.lda._data import dask_arrays
from sktopic.lda._parameters import document_parameters


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class LDATransformer(BaseLDA):
    """Latent Dirichlet allocation, by variational EM.

    {sections}

    Examples
    --------
    >>> from sktopic import LDATransformer
    >>> from sktopic.datasets import make_topic_regression
    >>> X, _ = make_topic_regression(300, n_topics=4, random_state=0)
    >>> LDATransformer(4, random_state=0).fit_transform(X).shape
    (300, 4)
    """

    @fitting
    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Learn the topics.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_documents, n_words)
            Word counts, which may be fractional.
        y : ignored
        sample_weight : array-like of shape (n_documents,), default=None
            How many times each document counts.

        Returns
        -------
        self
        """
        self._fit(X, None, sample_weight)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Make one pass of online EM over more documents. The parameters are those of `fit`."""
        self._fit(X, None, sample_weight, streaming=True)
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood per word of half of each document, given its other half.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_documents, n_words)
            Word counts of documents that the model was not fitted on.
        y : ignored

        Returns
        -------
        float
            Higher is better; the perplexity is ``exp(-score)``.
        """
        if is_dask(X):
            return dask_arrays.score_blocks(self, X)
        return log_likelihood_per_word(self, X)


@document_parameters
@dataclass(eq=False, repr=False, kw_only=True)
class DPPLDATransformer(DPPPriorMixin, LDATransformer):
    """Latent Dirichlet allocation with a determinantal prior that keeps the topics apart.

    {sections}

    Examples
    --------
    >>> from sktopic import DPPLDATransformer
    >>> from sktopic.datasets import make_topic_regression
    >>> X, _ = make_topic_regression(300, n_topics=4, random_state=0)
    >>> DPPLDATransformer(4, diversity=0.3, random_state=0).fit(X).components_.shape
    (4, 1000)
    """

    word_weighting: str | None = "damped"
    diversity: float = 0.1
