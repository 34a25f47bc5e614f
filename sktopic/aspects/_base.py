"""What the three aspect estimators share."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from functools import partial
from numbers import Integral
from typing import Any, Literal, Self, TypeVar

import numpy as np
from sklearn.base import TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted

from sktopic._base import Estimator, RowIndexMixin, TopicModel
from sktopic._blas import single_threaded_blas
from sktopic._dask import is_dask
from sktopic._sklearn import HasMethods, Interval, StrOptions
from sktopic._threads import Threads
from sktopic._topic_names import check_names, resolve_merge, resolve_renaming
from sktopic.aspects._analysis import Analysis, ModelState, analyze_block, concatenate_analyses
from sktopic.aspects._categories import check_categories
from sktopic.aspects._encoder import load_encoder
from sktopic.aspects._fit import Settings, fit_aspects
from sktopic.aspects._sampling import draw_sample
from sktopic.text.clauses import Block, batches, map_text_partitions

Array = np.ndarray
Result = TypeVar("Result")

GENERAL_TERM = "(general)"
MAX_COMPONENTS = 500


class BaseAspectModel(RowIndexMixin, TransformerMixin, Estimator):
    """An estimator that finds aspects in the clauses of texts."""

    topic_names_: list[str]
    _state: ModelState
    _term_counts: Array

    _parameter_constraints: dict[str, list[Any]] = {
        "n_components": [None, Interval(Integral, 1, MAX_COMPONENTS, closed="both")],
        "encoder": [None, str, os.PathLike, HasMethods("encode")],
        "categories": [None, Mapping, list, tuple],
        "higher_is_better": ["boolean", StrOptions({"auto"})],
        "n_jobs": TopicModel._parameter_constraints["n_jobs"],
        "random_state": ["random_state"],
    }

    def __init__(
        self,
        n_components: int | None = None,
        *,
        encoder: Any = None,
        categories: Mapping[str, Iterable[str]] | list[str] | None = None,
        higher_is_better: bool | Literal["auto"] = "auto",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.n_components = n_components
        self.encoder = encoder
        self.categories = categories
        self.higher_is_better = higher_is_better
        self.n_jobs = n_jobs
        self.random_state = random_state

    def analyze(self, X: Any) -> Analysis:
        """Find the clauses of some texts, their mentions, and what each adds to the output.

        Parameters
        ----------
        X : iterable of str or column
            The texts. Missing values are empty texts.

        Returns
        -------
        Analysis
            Arrays. :func:`~sktopic.inspection.find_mentions` gives the mentions as a table.
        """
        check_is_fitted(self)
        if is_dask(X):
            raise TypeError(
                "analyze takes texts in memory, but X is a Dask collection. Call it on each "
                "partition, for example through X.map_partitions."
            )
        return concatenate_analyses(_map_blocks(self._state, lambda part: part, self.n_jobs, X))

    def transform(self, X: Any) -> Any:
        """Return what each aspect adds to the model's output for each text.

        Parameters
        ----------
        X : iterable of str, column or Dask collection
            The texts. Missing values are empty texts.

        Returns
        -------
        ndarray of shape (n_texts, n_aspects + 1)
            The last column is the general term: the clauses that mention no aspect. For a Dask
            collection, a lazy Dask array.
        """
        return self._map_features(np.asarray, X)

    def rename(self, names: Mapping[int | str, str]) -> Self:
        """Give aspects new names.

        Parameters
        ----------
        names : dict
            From an aspect's index or present name to its new name.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        given = resolve_renaming(names, self.topic_names_)
        self.topic_names_ = check_names([given.get(*old) for old in enumerate(self.topic_names_)])
        return self

    def merge(self, topics: Iterable[int | str], name: str | None = None) -> Self:
        """Join aspects into one, whose mentions are the union of theirs. No prediction changes.

        It takes the lowest of their indices, and later aspects move up.

        Parameters
        ----------
        topics : list of int or str
            The indices or names of two or more aspects.
        name : str, default=None
            None takes the name of the first in `topics`.

        Returns
        -------
        self
        """
        check_is_fitted(self)
        merged = resolve_merge(topics, self.topic_names_)
        targets = np.arange(len(self.topic_names_))
        targets[merged] = min(merged)
        kept, targets = np.unique(targets, return_inverse=True)
        names = [self.topic_names_[topic] for topic in kept]
        names[min(merged)] = self.topic_names_[merged[0]] if name is None else name
        self.topic_names_ = check_names(names)
        detector = self._state.detector
        detector = replace(detector, component_topics=targets[detector.component_topics])
        self._state = replace(self._state, detector=detector, aspect_count=len(kept))
        self._term_counts = np.eye(len(kept), dtype=np.float32)[targets].T @ self._term_counts
        return self

    def get_feature_names_out(self, input_features: object = None) -> Array:
        """Return the names of the aspects, and then "(general)".

        Parameters
        ----------
        input_features : ignored
            Present for pipelines.

        Returns
        -------
        ndarray of shape (n_aspects + 1,)
            Strings, as objects.
        """
        check_is_fitted(self)
        return np.array([*self.topic_names_, GENERAL_TERM], dtype=object)

    @property
    def components_(self) -> Array:
        """The distribution of the subject terms in each aspect's mentions."""
        return self._term_counts / self._term_counts.sum(axis=1, keepdims=True).clip(1e-30)

    @property
    def vocabulary_(self) -> Array:
        """The term of each column of `components_`."""
        return np.array(list(self._state.vocabulary.columns), dtype=object)

    @property
    def coef_(self) -> Array:
        """Ones, since `transform` returns contributions."""
        return np.ones(self._state.aspect_count + 1)

    @property
    def intercept_(self) -> float:
        """The output for an empty text."""
        return float(self._state.compute_output(0.0))

    @property
    def higher_is_better_(self) -> bool:
        """Whether complaints lower the target."""
        return self._state.scorer.higher_is_better

    @property
    def unsupported_categories_(self) -> list[str]:
        """The categories that the training texts do not support."""
        supported = set(self._state.detector.component_topics.tolist())
        return [name for topic, name in enumerate(self.topic_names_) if topic not in supported]

    def _fit(
        self, X: Any, y: Any, encode_target: Callable[[Any], Array] | None, predicts_log_odds: bool
    ) -> Self:
        categories = check_categories(self.categories)
        if self.n_components is not None and self.n_components < len(categories):
            raise ValueError(
                f"n_components={self.n_components} is less than the {len(categories)} categories."
            )
        if encode_target is not None and y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but y is None.")
        sample = draw_sample(X, y, encode_target)
        direction = getattr(self, "higher_is_better", True)
        settings = Settings(
            self.n_components,
            load_encoder(self.encoder),
            categories,
            None if direction == "auto" else bool(direction),
            predicts_log_odds,
            int(check_random_state(self.random_state).randint(2**31 - 1)),
        )
        with single_threaded_blas(), Threads(self.n_jobs) as threads:
            result = fit_aspects(sample, settings, threads)
        self._state, self._term_counts = result.state, result.term_counts.astype(np.float32)
        self.topic_names_, self.n_samples_seen_ = result.names, len(sample.texts)
        return self

    def _map_features(self, function: Callable[[Array], Array], X: Any) -> Any:
        """Apply `function` to the features of each block of X, and join the results."""
        check_is_fitted(self)
        if is_dask(X):
            # Dask already runs a task on each core.
            return map_text_partitions(partial(_map_features, self._state, function, None), X)
        return _map_features(self._state, function, self.n_jobs, X)

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        return state | {"_state": self._state.to_dict()} if "_state" in state else state

    def __setstate__(self, state: dict[str, Any]) -> None:
        super().__setstate__(state)
        if "_state" in state:
            self._state = ModelState.from_dict(state["_state"])

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = True
        tags.input_tags.two_d_array = False
        tags.input_tags.allow_nan = True
        tags.transformer_tags.preserves_dtype = []
        return tags


def _map_features(
    state: ModelState, function: Callable[[Array], Array], n_jobs: int | None, X: Any
) -> Array:
    return np.concatenate(_map_blocks(state, lambda part: function(part.features), n_jobs, X))


def _map_blocks(
    state: ModelState, function: Callable[[Analysis], Result], n_jobs: int | None, X: Any
) -> list[Result]:
    """Analyse X a batch at a time, and keep only what `function` returns for each block."""

    def process_block(block: Block) -> Result:
        return function(analyze_block(state, block))

    results = []
    with Threads(n_jobs) as threads:
        for batch in batches(X):
            results += threads.map(process_block, batch.blocks(threads.size))
    return results or [process_block(([], np.zeros(0, np.int64)))]
