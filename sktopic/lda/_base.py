"""What every LDA estimator does: check the input, run a fit, store its results, and infer."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from sktopic._base import fitting
from sktopic._blas import single_threaded_blas
from sktopic._compat.lda import migrate_lda
from sktopic._completion import Probabilities, mixture_probabilities
from sktopic._dask import is_dask
from sktopic._simd import padded
from sktopic._sketch import merge_sketches, sketch
from sktopic._threads import Threads
from sktopic._validation import check_counts, check_memory, scale_counts
from sktopic._weighting import weigh
from sktopic.lda._data import dask_arrays
from sktopic.lda._data.checks import LabelCheck, check_documents
from sktopic.lda._data.corpus import Corpus, LocalCorpus
from sktopic.lda._data.documents import Documents
from sktopic.lda._data.labels import Labels
from sktopic.lda._fit import FitResult, fit_model
from sktopic.lda._model.dpp_prior import DPPPrior
from sktopic.lda._model.inference import Inference, transform
from sktopic.lda._model.loss import Loss
from sktopic.lda._model.m_step import to_components
from sktopic.lda._parameters import Parameters, check_doc_topic_prior
from sktopic.lda._settings import DISTILLED, JOINT, JOINT_WEIGHTED, UNSUPERVISED, FitSettings, Mode
from sktopic.lda._state import FitState

Array = np.ndarray

# The largest share of a topic that goes to words which training never saw.
_MAX_UNUSED_SHARE = 0.05
_PIPELINE_HINT = (
    " To vectorize X_unlabeled too, give the Pipeline transform_input=['X_unlabeled'], and call "
    "sklearn.set_config(enable_metadata_routing=True)."
)


class BaseLDA(Parameters):
    """Subclasses choose their labels, their loss and their prior for the topics."""

    _check_labels: ClassVar[LabelCheck | None] = None

    def transform(self, X: Any) -> Any:
        """Infer each document's topic proportions, from its words alone.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_documents, n_words)
            Word counts.

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            The posterior means γ/Σγ, whose rows sum to 1; a lazy Dask array for Dask input. Short
            documents are drawn towards the prior, and an empty one gets α/Σα.
        """
        return self._infer_proportions(X)

    def weight_counts(self, X: Any) -> sparse.csr_array:
        """Return the counts that inference sees.

        Counts are multiplied by `count_scale_`. Unless `word_weighting` is None, a count c of word
        v then becomes x = (1 + ln c) w_v, or c w_v if c < 1, and each document is multiplied by
        10 / √Σx. Here w is `word_weights_`.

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
        return weigh(
            scale_counts(check_counts(X, self), self.count_scale_), self.word_weights_
        ).copy()

    def get_document_frequencies(self) -> Array:
        """Return the fraction of the training documents that contain each word.

        Returns
        -------
        ndarray of shape (n_words,)
            By weight, and 0 for words that training never saw.
        """
        check_is_fitted(self)
        return self._expand_word_counts("documents") / self._state["size"]["weight"]

    def extend_vocabulary(self, n_words: int) -> Self:
        """Return a copy whose `partial_fit` and `transform` take further columns, for new words.

        Parameters
        ----------
        n_words : int
            The new number of columns. The first `n_features_in_` keep their words.

        Returns
        -------
        estimator
            It gives the new words probability 0 until it has learned them.
        """
        check_is_fitted(self)
        if n_words < self.n_features_in_:
            raise ValueError(f"n_words={n_words} is below n_features_in_={self.n_features_in_}.")
        extended, padding = copy.copy(self), (0, n_words - self.n_features_in_)
        extended.n_features_in_ = n_words
        extended.components_ = np.pad(self.components_, [(0, 0), padding])
        if self.word_weights_ is not None:
            extended.word_weights_ = np.pad(self.word_weights_, padding)
        extended.__dict__.pop("feature_names_in_", None)
        return extended

    def merge_topics(self, groups: Sequence[Sequence[int]]) -> Self:
        """Return a copy with one topic for each group of topics.

        Parameters
        ----------
        groups : list of lists of int
            A partition of the topics.

        Returns
        -------
        estimator
            Its `coef_` repeats the training predictions as closely as the summed proportions can.
            It transforms and predicts, but cannot go on learning.
        """
        check_is_fitted(self)
        n_topics = len(self.components_)
        if sorted(k for group in groups for k in group or [-1]) != list(range(n_topics)):
            raise ValueError(f"groups must hold each topic from 0 to {n_topics - 1} exactly once.")
        members = np.array([np.isin(range(n_topics), group) for group in groups], np.float64)
        merged = copy.copy(self)
        merged.topic_prevalence_ = members @ self.topic_prevalence_
        shares = members * self.topic_prevalence_ / merged.topic_prevalence_[:, None]
        merged.components_ = shares @ self.components_
        merged.doc_topic_prior_ = members @ self.doc_topic_prior_
        seeds = (self.topic_seeds_[list(group)] for group in groups)
        merged.topic_seeds_ = np.array([own[np.argmax(own >= 0)] for own in seeds])
        if moments := self._state["head_moments"]:
            squares, means = moments["squares"].mean(axis=0) @ members.T, self.coef_ @ shares.T
            inverse = np.linalg.pinv(members @ squares, 1e-8, hermitian=True)
            coef = means + (self.coef_ - means @ members) @ squares @ inverse
            merged.coef_ = coef - coef.mean(axis=-1, keepdims=True)
            merged.intercept_ = self.intercept_ + coef.mean(axis=-1)
            merged._state = self._state | {"head_moments": {"squares": (members @ squares)[None]}}
        return merged

    def _infer_proportions(self, X: Any) -> Any:
        check_is_fitted(self)
        if is_dask(X):
            return dask_arrays.map_rows(self, "_infer_proportions", X)
        counts = scale_counts(check_counts(X, self), self.count_scale_)
        inference = Inference(self.doc_topic_prior_, self.mean_change_tol, self.max_doc_update_iter)
        with Threads(self.n_jobs) as threads:
            return transform(counts, self.components_, self.word_weights_, inference, threads)

    def _fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        X_unlabeled: Any = None,
        *,
        streaming: bool = False,
        classes: Array | None = None,
    ) -> None:
        resume = (streaming or self.warm_start) and self.__sklearn_is_fitted__()
        with Threads(self.n_jobs) as threads, single_threaded_blas():
            corpus: Corpus
            if not (is_dask(X) or is_dask(X_unlabeled)):
                parts = self._check_input(X, y, sample_weight, X_unlabeled, reset=not resume)
                corpus = LocalCorpus(parts, threads)
            elif streaming:
                raise TypeError("partial_fit takes documents in memory. Pass a Dask array to fit.")
            else:
                corpus = dask_arrays.load_corpus(
                    self, X, y, sample_weight, X_unlabeled, reset=not resume
                )
            found = corpus.map_sum(_count_rows) or {"rows": 0}
            if not found["rows"] or (y is not None and not found["labelled"]):
                if streaming and resume:
                    return
                raise ValueError("X has no documents, or sample_weight is zero for every document.")

            labels = self._create_labels(corpus, classes, resume)
            settings = self._create_settings(self._resolve_n_topics(labels), streaming)
            self._check_memory(settings.n_topics, found["rows"] * isinstance(corpus, LocalCorpus))
            past = self._restore_state(settings) if resume else FitState()
            seed = check_random_state(self.random_state).randint(2**31 - 1)
            result = fit_model(corpus, labels, settings, past, np.random.default_rng(seed), threads)
            self._store_result(result)
            if labels is not None:
                seen = self.training_sketch_ if resume else None
                # Later columns are left out, since earlier documents were counted without them.
                width = self.n_features_in_ if seen is None else self.training_sketch_width_
                sketches = corpus.map_sum(_sketch_part, width)
                self.training_sketch_: Array | None = merge_sketches(seen, *sketches)
                self.training_sketch_width_: int = width
        if not streaming:
            self._warn_unless_converged(stacklevel=4)

    def _create_labels(self, corpus: Corpus, classes: Array | None, resume: bool) -> Labels | None:
        """Return the encoding of the labels in a corpus of `Documents`."""
        return None

    def _resolve_n_topics(self, labels: Labels | None) -> int:
        return int(self.n_components)

    def _get_mode(self) -> Mode:
        return UNSUPERVISED

    def _create_loss(self, pattern: Array, n_labels: float) -> Loss | None:
        """Return the initial loss. `pattern` has each signal's part in each topic's group."""
        return None

    def _create_dpp_prior(self, tokens_per_topic: float) -> DPPPrior:
        return DPPPrior()

    def _create_settings(self, n_topics: int, streaming: bool) -> FitSettings:
        mode = self._get_mode()
        resolved = {
            "n_topics": n_topics,
            "n_columns": self.n_features_in_,
            "is_weighted": self.word_weighting is not None,
            "mode": mode,
            "is_streaming": streaming,
            "is_online": streaming or self.learning_method == "online",
            "create_loss": self._create_loss,
            "create_dpp_prior": self._create_dpp_prior,
            "refit_head": mode is DISTILLED or getattr(self, "refit_head", False),
            "doc_topic_prior": check_doc_topic_prior(self.doc_topic_prior, n_topics),
            "total_samples": self.total_samples if streaming else None,
        }
        names = {field.name for field in fields(FitSettings)} - resolved.keys()
        return FitSettings(**resolved, **{name: getattr(self, name) for name in names})

    def _check_input(
        self, X: Any, y: Any, sample_weight: Any, X_unlabeled: Any, reset: bool
    ) -> list[Documents]:
        counts = check_counts(X, self, reset=reset)
        parts = check_documents(counts, y, sample_weight, type(self)._check_labels).split_parts()
        if X_unlabeled is not None and getattr(X_unlabeled, "shape", ())[:1] != (0,):
            try:
                unlabeled = check_counts(X_unlabeled, self)
            except ValueError as error:
                hint = _PIPELINE_HINT if "CountVectorizer" in str(error) else ""
                raise ValueError(f"In X_unlabeled: {error}{hint}") from error
            parts += check_documents(unlabeled, None, None, None).split_parts()
        return parts

    def _check_memory(self, n_topics: int, n_documents: int) -> None:
        n_words = self.n_features_in_
        n_bytes = padded(n_topics) * (28 * n_words + 12 * n_documents + 64 * n_topics)
        check_memory(n_bytes, f"{n_topics:,} topics of {n_words:,} words")

    def _restore_state(self, settings: FitSettings) -> FitState:
        state, n_topics = FitState.from_dict(self._state), len(self.components_)
        if not settings.n_topics == n_topics == len(self._state["layout"]["topic_groups"]):
            raise ValueError(
                f"The fitted model has {n_topics} topics and cannot continue with n_components="
                f"{settings.n_topics}, or after a merge. Fit a clone, or set warm_start=False."
            )
        if (settings.mode is DISTILLED) != bool(state.ridge):
            raise ValueError(
                f"The fitted model has supervision={'distilled' if state.ridge else 'joint'!r}, "
                "and cannot continue with the other. Set that value, or fit a clone."
            )
        return state if settings.is_streaming else state.clear_documents()

    def _store_result(self, result: FitResult) -> None:
        model, hyper, word_weights, _, head, state = result
        words, n_columns, n_topics = state.vocabulary.words, self.n_features_in_, len(model.prior)
        self._state: dict[str, Any] = state.to_dict()
        self.components_ = used = to_components(model.table, n_topics)
        if n_unused := n_columns - len(words):
            # Unused words get one probability in every topic, so that they sway no inference.
            share = min(hyper.word_prior * n_topics * n_unused / hyper.n_tokens, _MAX_UNUSED_SHARE)
            self.components_ = np.full((n_topics, n_columns), share / n_unused)
            self.components_[:, words] = (1 - share) * used
        self.word_weights_: Array | None = None
        if word_weights is not None:
            self.word_weights_ = np.zeros(n_columns)
            self.word_weights_[words] = word_weights
        self.count_scale_: float = state.vocabulary.count_scale or 1.0
        self.doc_topic_prior_: Array = (head or model).prior
        self.topic_word_prior_ = hyper.word_prior
        proportions = (head.moments if head else model.state.sums)["proportions"]
        self.topic_prevalence_: Array = proportions / proportions.sum()
        self.topic_seeds_: Array = self._state["layout"]["topic_seeds"]
        self.objective_history_ = np.array(model.history.objectives)
        self.n_iter_ = len(model.history)
        self.converged_ = model.history.converged
        self.n_samples_seen_ = int(state.size.n_rows)

    def _expand_word_counts(self, name: str) -> Array:
        vocabulary = self._state["vocabulary"]
        return np.bincount(
            vocabulary["words"], vocabulary["word_counts"][name], self.n_features_in_
        )

    def _word_probabilities(self) -> Probabilities:
        """Held-out tokens are not weighted, so each word gets its own frequency back."""
        if self.word_weights_ is None:
            return mixture_probabilities(self.components_)
        tokens = self._expand_word_counts("tokens") + 0.5
        weighted = self.topic_prevalence_ @ self.components_
        return mixture_probabilities(self.components_, tokens / weighted.clip(1e-300))

    def _upgraded(self, state: dict[str, Any], version: int) -> dict[str, Any]:
        return migrate_lda(state, version, isinstance(self, SupervisedLDA))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "doc_topic_prior_")


def _count_rows(part: Documents, threads: Threads) -> dict[str, int]:
    return {"rows": len(part), "labelled": 0 if part.y is None else len(part)}


def _sketch_part(part: Documents, threads: Threads, width: int) -> list[Array] | None:
    return None if part.y is None else [sketch(part.counts, width)]


@dataclass(eq=False, repr=False, kw_only=True)
class SupervisedLDA(BaseLDA):
    """What regressors and classifiers share: predictions are linear in the topic proportions."""

    supervision: str = "auto"
    refit_head: bool = True
    word_weighting: str | None = "damped"
    tol: float | None = None

    __metadata_request__fit = {"X_unlabeled": True}
    __metadata_request__partial_fit = {"X_unlabeled": True}

    @fitting
    def fit(self, X: Any, y: Any, sample_weight: Any = None, X_unlabeled: Any = None) -> Self:
        """Learn the topics and their weights in the prediction.

        Parameters
        ----------
        X : {array-like, sparse matrix, Dask array} of shape (n_documents, n_words)
            Word counts, which may be fractional.
        y : array-like of shape (n_documents,) or (n_documents, n_targets)
            The target of each document. A regressor also takes several, with NaN where one is
            missing.
        sample_weight : array-like of shape (n_documents,), default=None
            How many times each document counts.
        X_unlabeled : {array-like, sparse matrix, Dask array} of shape (n_more, n_words), \
default=None
            More documents, without targets, to learn the topics from.

        Returns
        -------
        self
        """
        self._fit(X, self._require_target(y), sample_weight, X_unlabeled)
        return self

    def _get_mode(self) -> Mode:
        if self.word_weighting is None:
            return DISTILLED if self.supervision == "distilled" else JOINT
        return JOINT_WEIGHTED if self.supervision == "joint" else DISTILLED

    def _require_target(self, y: Any) -> Any:
        if y is None:
            raise ValueError(
                f"{type(self).__name__} requires y to be passed, but the target y is None."
            )
        return y

    def _compute_scores(self, X: Any) -> Any:
        if is_dask(X):
            return dask_arrays.map_rows(self, "_compute_scores", X)
        proportions = self._infer_proportions(X)
        with single_threaded_blas():
            return proportions @ self.coef_.T + self.intercept_


@dataclass(eq=False, repr=False, kw_only=True)
class DPPPriorMixin:
    """Adds the DPP prior to an estimator."""

    diversity: float = 0.02
    diversity_scale: str = "relative"
    diversity_measure: str = "determinant"
    kernel_power: float = 0.5

    def _create_dpp_prior(self, tokens_per_topic: float) -> DPPPrior:
        unit = tokens_per_topic if self.diversity_scale == "relative" else 1.0
        self.diversity_ = float(self.diversity * unit)
        return DPPPrior(self.diversity_, float(self.kernel_power), self.diversity_measure)
