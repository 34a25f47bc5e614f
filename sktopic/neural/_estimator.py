"""The estimator behind every model: it checks input, runs the trainer, and keeps the result."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import KW_ONLY, dataclass
from itertools import pairwise
from math import ceil
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.utils import check_array, check_random_state, check_scalar
from sklearn.utils.validation import check_is_fitted

from sktopic._base import TopicModel, fitting
from sktopic._blas import single_threaded_blas
from sktopic._compat.neural import migrate_neural
from sktopic._completion import Probabilities, log_likelihood_per_word
from sktopic._progress import Progress
from sktopic._simd import padded
from sktopic._threads import Threads
from sktopic._validation import check_counts, check_memory
from sktopic._weighting import WordCounts, content_weights, count_words, weigh
from sktopic.neural._corpus import Corpus, as_tokens, centre_of, directions, unit_rows
from sktopic.neural._decoder import Decoder
from sktopic.neural._embedding import LEARNED_DIMENSIONS, EmbeddingDecoder
from sktopic.neural._latent import Latent
from sktopic.neural._mixture import MixtureDecoder
from sktopic.neural._network import Network
from sktopic.neural._parameters import CONSTRAINTS
from sktopic.neural._product import ProductDecoder
from sktopic.neural._start import rough_topics
from sktopic.neural._trainer import History, Trainer
from sktopic.neural._weights import Weights

_PREVALENCE_DOCUMENTS = 2048
# Added to a word's tokens before and after weighting, as the topics' prior adds to the latter.
_SMOOTHING = 2.0


@dataclass(eq=False, repr=False)
class NeuralTopicModel(TopicModel):
    """Subclasses choose the latent layer; their fields are their parameters."""

    n_components: int = 10
    _: KW_ONLY
    decoder: str = "mixture"
    word_weighting: str | None = "damped"
    diversity: float = 0.5
    coherence: float = 0.5
    word_vectors: ArrayLike | None = None
    hidden_layer_sizes: Any = (100,)
    batch_size: int = 200
    learning_rate_init: float = 0.01
    max_iter: int = 3000
    tol: float = 0.01
    early_stopping: bool = False
    validation_fraction: float = 0.1
    warm_start: bool = False
    n_jobs: int | None = None
    random_state: Any = None
    verbose: int = 0

    _parameter_constraints: ClassVar[dict[str, list[Any]]] = CONSTRAINTS  # type: ignore[misc]
    _gives_proportions: ClassVar[bool] = True

    @fitting
    def fit(self, X: Any, y: Any = None, *, embeddings: ArrayLike | None = None) -> Self:
        """Train the network until the bound stops rising, or for `max_iter` epochs.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            Word counts. Empty documents are skipped.
        y : None
            Ignored.
        embeddings : array-like of shape (n_documents, n_dimensions), default=None
            A vector for each document, from any sentence encoder. The encoder reads it beside the
            words, and the topics must explain it as well as them.

        Returns
        -------
        self
            The fitted model.
        """
        resume = self.warm_start and hasattr(self, "weights_")
        counts, held_out = check_counts(X, self, reset=not resume), None
        # Adam's moments are twice the size of the model, so only `partial_fit` keeps them.
        self._adam: dict[str, Any] = {}
        corpus = self._prepare(counts, embeddings, resume, is_part=False)
        if self.early_stopping:
            corpus, held_out = _hold_out(corpus, self.validation_fraction, self._seed)
        with (
            self._trainer(corpus, resume) as trainer,
            Progress(type(self).__name__, self.max_iter, self.verbose) as progress,
        ):
            history = trainer.fit(corpus, held_out, self.max_iter, self.tol, progress)
            self._keep(trainer, history, corpus, share_of_documents=1.0)
        if self.tol > 0:
            self._warn_unless_converged(stacklevel=3)
        return self

    @fitting
    def partial_fit(self, X: Any, y: Any = None, *, embeddings: ArrayLike | None = None) -> Self:
        """Train for one epoch on some documents, at a rate that falls with the steps taken so far.

        Each call also copies the model, so pass many documents at a time. Fewer than about ten
        teach the encoder slowly.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            Word counts. Empty documents are skipped.
        y : None
            Ignored.
        embeddings : array-like of shape (n_documents, n_dimensions), default=None
            A vector for each document, from any sentence encoder. The encoder reads it beside the
            words, and the topics must explain it as well as them.

        Returns
        -------
        self
            The updated model.
        """
        resume = hasattr(self, "weights_")
        counts = check_counts(X, self, reset=not resume)
        if not resume:
            self._adam = {}
        elif counts.nnz == 0:
            return self
        corpus = self._prepare(counts, embeddings, resume, is_part=resume)
        with self._trainer(corpus, resume) as trainer:
            history = trainer.partial_fit(corpus, self.n_samples_seen_)
            self._keep(trainer, history, corpus, corpus.size / self.n_samples_seen_)
        self._adam = {"moments": trainer.weights.copy_moments(), "step": trainer.weights.step}
        return self

    def fit_transform(self, X: Any, y: Any = None, *, embeddings: ArrayLike | None = None) -> Any:
        """Fit, and encode the same documents. The parameters are those of `fit`."""
        return self.fit(X, embeddings=embeddings).transform(X, embeddings=embeddings)

    def transform(self, X: Any, *, embeddings: ArrayLike | None = None) -> Any:
        """Encode each document by one deterministic forward pass.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            Word counts.
        embeddings : array-like of shape (n_documents, n_dimensions), default=None
            For a model that was fitted with embeddings. It has also learned to read the words
            alone, and does so without them, or for a row of zeros.

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            Topic proportions whose rows sum to 1, or NVDM's latent means. An empty document gets
            the prior's mean.
        """
        check_is_fitted(self)
        counts = check_counts(X, self)
        corpus = self._read(counts, _check_embeddings(embeddings, counts))
        with single_threaded_blas(), Threads(self.n_jobs) as threads:
            return self._network().transform(self.weights_, corpus, threads)

    def weight_counts(self, X: Any) -> sparse.csr_array:
        """Return the counts that the network reads, and that `components_` describes.

        Documents whose words average less than one token, as in tf-idf, are scaled up to that.
        Then `word_weighting` applies, as in `LDATransformer.weight_counts`.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            Word counts.

        Returns
        -------
        sparse array of shape (n_documents, n_words)
            The weighted counts.
        """
        check_is_fitted(self)
        return self._read(check_counts(X, self)).counts.copy()

    def score(self, X: Any, y: Any = None) -> float:
        """Return the log-likelihood per word of half of each document, given its other half.

        The words are scored as they are in X, with any word weighting undone. Embeddings take no
        part, since they have seen both halves.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            Word counts.
        y : None
            Ignored.

        Returns
        -------
        float
            Minus the logarithm of `sktopic.metrics.perplexity`; higher is better.
        """
        return log_likelihood_per_word(self, X)

    def bound_perplexity(self, X: Any, *, n_draws: int = 5) -> float:
        """Return exp(-Σ bound / Σ tokens), the perplexity that the papers report.

        The encoder sees the words that are scored, and the KL divergence pays for that. This is
        an upper bound on the model's perplexity, and no match for that of document completion.

        Parameters
        ----------
        X : {array-like, sparse matrix} of shape (n_documents, n_words)
            Word counts.
        n_draws : int, default=5
            The latent draws per document. Their seed is fixed, and the divergence is exact.

        Returns
        -------
        float
            The perplexity; lower is better.
        """
        check_is_fitted(self)
        check_scalar(n_draws, "n_draws", Integral, min_val=1)
        counts = Corpus(check_counts(X, self)).non_empty().counts
        with single_threaded_blas():
            bound = self._network().bound_per_word(
                Weights(self.weights_),
                self._read(counts),
                counts,
                self._word_probabilities(),
                n_draws,
            )
        with np.errstate(over="ignore"):
            return float(np.exp(-bound))

    def _latent(self, architecture: dict[str, Any]) -> Latent:
        raise NotImplementedError

    def _architecture(self) -> dict[str, Any]:
        sizes = np.atleast_1d(self.hidden_layer_sizes)
        if sizes.ndim > 1 or (sizes.size and (sizes.dtype.kind not in "iu" or sizes.min() < 1)):
            raise ValueError(
                f"hidden_layer_sizes must be positive integers, got {self.hidden_layer_sizes!r}."
            )
        return {
            "n_components": int(self.n_components),
            "decoder": self.decoder,
            "word_weighting": self.word_weighting,
            "hidden_layer_sizes": sizes.tolist(),
        }

    def _network(self) -> Network:
        architecture = self.architecture_
        latent = self._latent(architecture)
        shape = latent.n_topics, self.n_features_in_
        decoder: Decoder = MixtureDecoder(*shape)
        if architecture["decoder"] == "embedding":
            decoder = EmbeddingDecoder(*shape, self._word_vectors)
        elif architecture["decoder"] == "product":
            decoder = ProductDecoder(*shape, latent.reach)
        return Network(architecture["hidden_layer_sizes"], latent, decoder)

    def _read(self, counts: sparse.csr_array, embeddings: np.ndarray | None = None) -> Corpus:
        """Put checked input in the form that the network was trained on."""
        if embeddings is not None:
            if self._embedding_centre is None:
                raise ValueError("This model was fitted without embeddings, so it cannot use any.")
            if embeddings.shape[1] != len(self._embedding_centre):
                raise ValueError(
                    f"embeddings has {embeddings.shape[1]} columns, but the model was fitted with "
                    f"{len(self._embedding_centre)}."
                )
            embeddings = directions(embeddings, self._embedding_centre)
        return Corpus(weigh(self._as_tokens(counts), self.word_weights_), embeddings)

    def _as_tokens(self, counts: sparse.csr_array) -> sparse.csr_array:
        return as_tokens(counts) if self._scales_fractions else counts

    def _prepare(
        self, counts: sparse.csr_array, embeddings: ArrayLike | None, resume: bool, is_part: bool
    ) -> Corpus:
        """Learn all that comes before training. A part of a stream adds to the earlier ones."""
        counts, units = Corpus(counts, _check_embeddings(embeddings, counts)).non_empty()
        architecture = self._architecture()
        if not resume:
            self.architecture_, self.n_steps_ = architecture, 0
            self._seed = int(check_random_state(self.random_state).randint(2**31 - 1))
            self._scales_fractions = True
            self._word_vectors = _check_word_vectors(self.word_vectors, counts.shape[1])
            self._embedding_centre = None if units is None else centre_of(units)
        for name, value in architecture.items():
            if value != self.architecture_[name]:
                raise ValueError(
                    f"Training cannot continue with {name}={value!r}: the model was fitted with "
                    f"{self.architecture_[name]!r}. Call fit with warm_start=False."
                )
        if units is None and self._embedding_centre is not None:
            raise ValueError("This model was fitted with embeddings, so training needs them.")
        self.n_samples_seen_: int = counts.shape[0] + (self.n_samples_seen_ if is_part else 0)
        _check_size(self._network(), min(self.batch_size, counts.shape[0]))

        if not is_part:
            self.word_weights_: np.ndarray | None = None
            self._word_counts: WordCounts | None = None
            # Each word's tokens before and after weighting.
            self._token_totals: np.ndarray | None = None
        if self.word_weighting is None:
            return self._read(counts, units)
        tokens, ones = self._as_tokens(counts), np.ones(counts.shape[0])
        self._word_counts = count_words(lambda count: count(tokens, ones), self._word_counts)
        self.word_weights_ = content_weights(self._word_counts)
        corpus = self._read(counts, units)
        totals = np.array([ones @ tokens, ones @ corpus.counts])
        self._token_totals = totals if self._token_totals is None else totals + self._token_totals
        return corpus

    @contextmanager
    def _trainer(self, corpus: Corpus, resume: bool) -> Iterator[Trainer]:
        network = self._network()
        rng = np.random.default_rng([self._seed, self.n_steps_])
        # The trainer turns an overflow into an error that names its cause.
        with single_threaded_blas(), Threads(self.n_jobs) as threads, np.errstate(all="ignore"):
            if resume:
                values = self.weights_
            else:
                topics = rough_topics(corpus, self.n_components, rng, threads)
                values = network.initial_weights(corpus, topics, rng)
            yield Trainer(
                network,
                Weights(values, **self._adam),
                self.n_steps_,
                int(self.batch_size),
                float(self.learning_rate_init),
                float(self.diversity),
                float(self.coherence),
                self._word_vectors,
                self.word_weights_,
                rng,
                threads,
            )

    def _keep(
        self,
        trainer: Trainer,
        history: History,
        corpus: Corpus,
        share_of_documents: float,
    ) -> None:
        network = trainer.network
        self.weights_: dict[str, np.ndarray] = history.weights
        self.components_ = network.decoder.topics(self.weights_)
        self.objective_history_ = np.array(history.training)
        self.validation_scores_ = np.array(history.validation) if history.validation else None
        self.n_iter_, self.n_steps_ = len(history.training), trainer.n_steps
        self.converged_ = history.converged
        if self._gives_proportions:
            corpus = corpus.spread(_PREVALENCE_DOCUMENTS)
            prevalence = network.transform(self.weights_, corpus, trainer.threads).mean(axis=0)
            if share_of_documents < 1:
                prevalence += (1 - share_of_documents) * (self.topic_prevalence_ - prevalence)
            self.topic_prevalence_: np.ndarray = prevalence

    def _word_distribution(self, proportions: np.ndarray) -> np.ndarray:
        decoder = self._network().decoder
        if isinstance(decoder, ProductDecoder):
            return decoder.word_distribution(self.weights_, proportions)
        return super()._word_distribution(proportions)

    def _word_probabilities(self) -> Probabilities:
        """Return the model of the user's tokens, in which the word weighting is undone."""
        factors = None
        if self._token_totals is not None:
            factors = np.divide(*(self._token_totals + _SMOOTHING))
        return self._network().decoder.probabilities(self.weights_, factors, self.n_jobs)

    def _upgraded(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        return migrate_neural(state, version)


def _check_vectors(values: ArrayLike, name: str, n_rows: int, row: str) -> np.ndarray:
    vectors = check_array(values, dtype=[np.float64, np.float32], input_name=name)
    if len(vectors) != n_rows:
        raise ValueError(f"{name} has {len(vectors):,} rows, but X has {n_rows:,} {row}s.")
    return unit_rows(vectors)


def _check_embeddings(values: ArrayLike | None, counts: sparse.csr_array) -> np.ndarray | None:
    return (
        None
        if values is None
        else _check_vectors(values, "embeddings", counts.shape[0], "document")
    )


def _check_word_vectors(values: ArrayLike | None, n_words: int) -> np.ndarray | None:
    if values is None:
        return None
    units = _check_vectors(values, "word_vectors", n_words, "word")
    return directions(units, centre_of(units))


def _hold_out(corpus: Corpus, fraction: float, seed: int) -> tuple[Corpus, Corpus]:
    """The seed lasts through warm starts, so they never train on what was held out before."""
    order = np.random.default_rng(seed).permutation(corpus.size)
    n_held_out = ceil(fraction * len(order))
    if n_held_out == len(order):
        raise ValueError(
            f"early_stopping with validation_fraction={fraction} leaves none of the "
            f"n_samples={len(order)} non-empty documents to train on."
        )
    return corpus.select(np.sort(order[n_held_out:])), corpus.select(np.sort(order[:n_held_out]))


def _check_size(network: Network, batch_size: int) -> None:
    n_topics, n_words = network.decoder.n_topics, network.decoder.n_words
    sizes = network.encoder.sizes
    # A weight has two moments, a gradient and copies; the topics also come in double precision.
    floats = 6 * sum(n_rows * padded(n_columns) for n_rows, n_columns in pairwise(sizes))
    floats += 14 * n_words * padded(n_topics + 1) + 12 * n_topics**2
    floats += batch_size * (64 * n_topics + 8 * sum(sizes[1:]))
    if isinstance(network.decoder, ProductDecoder):
        floats += n_words * padded(batch_size)
    if isinstance(network.decoder, EmbeddingDecoder):
        floats += 6 * n_words * LEARNED_DIMENSIONS
    check_memory(4 * floats, f"Training {n_topics:,} topics over {n_words:,} words")
